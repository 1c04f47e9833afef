// Loads a folder written by `tilec compile` and launches its kernel. Plain C.
//
//   tilec_kernel *kernel;
//   if (tilec_load("out", "matmul", NULL, TILEC_GPU, &kernel) ||
//       tilec_launch(kernel, arguments, 3, stream))
//     puts(tilec_last_error());
#ifndef TILEC_RUNTIME_H
#define TILEC_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { TILEC_OK = 0, TILEC_ERROR = 1 } tilec_status;

typedef enum {
  /// The calling thread's current CUDA context, or else the primary context of device 0.
  TILEC_GPU = 0,
  /// Executes the kernel's PTX on the CPU. Tensors are in host memory, and a launch blocks.
  TILEC_EMULATOR = 1,
} tilec_device;

typedef enum {
  TILEC_F32 = 0,
  TILEC_F16 = 1,
  TILEC_BF16 = 2,
  TILEC_I32 = 3,
  TILEC_I64 = 4,
  TILEC_BOOL = 5,
  TILEC_I8 = 6,
  TILEC_U8 = 7,
  /// The 8-bit floats. E4M3 has no infinities, as PyTorch's float8_e4m3fn.
  TILEC_E4M3 = 8,
  TILEC_E5M2 = 9,
  TILEC_I16 = 10,
  TILEC_U16 = 11,
  TILEC_U32 = 12,
  TILEC_U64 = 13,
  TILEC_F64 = 14,
  /// A power of two, as PyTorch's float8_e8m0fnu.
  TILEC_E8M0 = 15,
  /// No argument has this dtype. A tensor of 4-bit floats is passed as TILEC_U8, two to a byte.
  TILEC_E2M1 = 16,
} tilec_dtype;

/// A tensor in the device's memory or, for an `hl::scalar`, one value in host memory with rank 0.
typedef struct {
  void *data;
  tilec_dtype dtype;
  int32_t rank;
  const int64_t *shape;
  /// In elements. NULL means dense and row-major.
  const int64_t *strides;
} tilec_argument;

typedef struct tilec_kernel tilec_kernel;

/// Loads every variant of a kernel that `device` can run. `name` may be NULL if the folder holds
/// one kernel. `select` is NULL or narrows the variants by their `hl::option`s and target, as in
/// "dtype=f16,arch=sm_90a".
tilec_status tilec_load(const char *folder, const char *name, const char *select,
                        tilec_device device, tilec_kernel **kernel);

/// Checks the arguments, which are in the order the kernel declares them, picks the most specific
/// variant that accepts them and queues it on `stream` (a CUstream; NULL is the default stream).
/// It neither allocates device memory nor synchronises, so a CUDA graph can capture it.
tilec_status tilec_launch(const tilec_kernel *kernel, const tilec_argument *arguments,
                          int32_t count, void *stream);

/// The bytes of workspace that a launch on arguments of these shapes needs for the kernel's
/// `hl::scratch` tensors: 0 if it has none. The arguments' data is not looked at.
tilec_status tilec_workspace_size(const tilec_kernel *kernel, const tilec_argument *arguments,
                                  int32_t count, size_t *bytes);

/// `tilec_launch` for a kernel that needs workspace: device memory aligned to 16 bytes, whose
/// contents do not matter. Launches that may run at once need one each.
tilec_status tilec_launch_with_workspace(const tilec_kernel *kernel,
                                         const tilec_argument *arguments, int32_t count,
                                         void *workspace, size_t workspace_bytes, void *stream);

void tilec_unload(tilec_kernel *kernel);

/// Why this thread's latest failing call failed.
const char *tilec_last_error(void);

// The rest is for the code that tilec generates.

typedef struct {
  const char *name;
  const unsigned char *bytes;
  size_t size;
} tilec_file;

/// A compiled folder inside a program. The first file is the manifest; `state` starts as NULL.
typedef struct {
  const tilec_file *files;
  size_t count;
  void *state;
} tilec_embedded;

/// The kernel on `device`, which for TILEC_GPU means in the calling thread's current context. It
/// is loaded there on the first call, and stays loaded.
tilec_status tilec_get_embedded(tilec_embedded *embedded, tilec_device device,
                                const tilec_kernel **kernel);

/// Applies a manifest's operator of two operands. Where that fails it gives 0, and leaves it to the
/// launch to say why.
int64_t tilec_arithmetic(const char *name, int64_t left, int64_t right);

#ifdef __cplusplus
}
#endif

#endif // TILEC_RUNTIME_H
