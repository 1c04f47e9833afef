// Launches on DLPack tensors. Apart from runtime.h, so that only its users need DLPack's header.
#ifndef TILEC_DLPACK_H
#define TILEC_DLPACK_H

#include <dlpack/dlpack.h>
#include <tilec/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/// `tilec_launch_with_workspace`, which also checks that each tensor is on the kernel's device. An
/// `hl::scalar` is a tensor of rank 0 on the CPU. `workspace` may be NULL if none is needed.
tilec_status tilec_launch_dlpack(const tilec_kernel *kernel, const DLTensor *tensors, int32_t count,
                                 void *workspace, size_t workspace_bytes, void *stream);

/// `tilec_workspace_size`, for the same tensors.
tilec_status tilec_workspace_size_dlpack(const tilec_kernel *kernel, const DLTensor *tensors,
                                         int32_t count, size_t *bytes);

#ifdef __cplusplus
}
#endif

#endif // TILEC_DLPACK_H
