include "dialects/hlgpu/compute_ops.td"
include "dialects/hlgpu/launch_ops.td"
include "dialects/hlgpu/shared_ops.td"
