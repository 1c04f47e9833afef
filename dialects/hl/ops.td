include "dialects/hl/kernel_ops.td"
include "dialects/hl/memory_ops.td"
include "dialects/hl/pointwise_ops.td"
include "dialects/hl/tile_ops.td"
