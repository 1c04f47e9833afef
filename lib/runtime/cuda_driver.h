// The part of the CUDA driver API that the runtime uses, bound at run time so that tilec builds
// and runs where there is no driver.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tilec::cuda {

/// A context, module, function, stream, event, graph or device pointer: all are 64 bits wide.
using Handle = void *;

inline constexpr int attributeSmCount = 16;
inline constexpr int attributeMajor = 75;
inline constexpr int attributeMinor = 76;
inline constexpr int attributePageableAccess = 88;
inline constexpr int attributeSharedBytesOptIn = 97;
inline constexpr int pointerMemoryType = 2;
inline constexpr int pointerDeviceAddress = 3;
inline constexpr int promoteToL2By128 = 2;
inline constexpr int functionMaxDynamicSharedBytes = 8;
inline constexpr unsigned streamNonBlocking = 1;
inline constexpr int captureThreadLocal = 1;

struct LaunchAttribute {
  static constexpr int clusterShape = 4;
  /// With a value of 1, the grid may start before the kernel before it has ended.
  static constexpr int programmaticSerialization = 6;

  int id;
  alignas(8) std::array<int, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  Handle stream;
  const LaunchAttribute *attributes = nullptr;
  unsigned attributeCount = 0;
};

/// Throws Error if there is no driver, or it lacks the function.
void *findFunction(const char *name);
/// Throws Error: "ACTION failed: the driver's description (CUDA_ERROR_NAME)", and then `advice`.
[[noreturn]] void fail(std::string_view action, int status, std::string_view advice = {});
/// The CUDA version of the driver: 12030 for 12.3. Throws Error if there is none, or it is too old.
int supportedVersion();
std::string spellVersion(int version);

template <typename... Arguments>
class Function {
public:
  Function(const char *name)
      : name(name), unchecked(reinterpret_cast<int (*)(Arguments...)>(findFunction(name))) {}

  /// Throws Error if the call fails.
  void operator()(Arguments... arguments) const {
    if (const int status = unchecked(arguments...))
      fail(name, status);
  }

  const char *name;
  int (*unchecked)(Arguments...);
};

struct Driver {
  /// Throws Error if there is no driver, or it is too old.
  static const Driver &get();

  Function<unsigned> init{"cuInit"};
  Function<int *> deviceCount{"cuDeviceGetCount"};
  Function<int *, int> deviceGet{"cuDeviceGet"};
  Function<char *, int, int> deviceGetName{"cuDeviceGetName"};
  Function<int *, int, int> deviceGetAttribute{"cuDeviceGetAttribute"};
  Function<Handle *, int> primaryContextRetain{"cuDevicePrimaryCtxRetain"};
  Function<Handle *> contextGetCurrent{"cuCtxGetCurrent"};
  Function<int *> contextGetDevice{"cuCtxGetDevice"};
  Function<Handle, uint64_t *> contextGetId{"cuCtxGetId"};
  Function<Handle> contextPush{"cuCtxPushCurrent_v2"};
  Function<Handle *> contextPop{"cuCtxPopCurrent_v2"};
  Function<> contextSynchronize{"cuCtxSynchronize"};

  Function<Handle *, const void *> moduleLoadData{"cuModuleLoadData"};
  Function<Handle> moduleUnload{"cuModuleUnload"};
  Function<Handle *, Handle, const char *> moduleGetFunction{"cuModuleGetFunction"};
  Function<Handle, int, int> functionSetAttribute{"cuFuncSetAttribute"};
  Function<int *, Handle, const LaunchConfig *> residentClusters{"cuOccupancyMaxActiveClusters"};
  Function<const LaunchConfig *, Handle, void **, void **> launchKernel{"cuLaunchKernelEx"};
  Function<void *, int, uint32_t, void *, const uint64_t *, const uint64_t *, const uint32_t *,
           const uint32_t *, int, int, int, int>
      encodeTiled{"cuTensorMapEncodeTiled"};

  Function<Handle *, size_t> memoryAllocate{"cuMemAlloc_v2"};
  Function<Handle> memoryFree{"cuMemFree_v2"};
  Function<Handle, const void *, size_t> copyToDevice{"cuMemcpyHtoD_v2"};
  Function<void *, const void *, size_t> copyToHost{"cuMemcpyDtoH_v2"};
  Function<Handle, unsigned, size_t, Handle> fillWords{"cuMemsetD32Async"};
  Function<Handle, uint8_t, size_t, Handle> fillBytes{"cuMemsetD8Async"};
  Function<Handle, size_t, uint8_t, size_t, size_t, Handle> fillRows{"cuMemsetD2D8Async"};
  Function<void *, int, Handle> pointerGetAttribute{"cuPointerGetAttribute"};

  Function<Handle *, unsigned> streamCreate{"cuStreamCreate"};
  Function<Handle> streamDestroy{"cuStreamDestroy_v2"};
  Function<Handle, int *> isCapturing{"cuStreamIsCapturing"};
  Function<Handle, int> beginCapture{"cuStreamBeginCapture_v2"};
  Function<Handle, Handle *> endCapture{"cuStreamEndCapture"};
  Function<Handle> graphDestroy{"cuGraphDestroy"};
  Function<Handle *, Handle, uint64_t> graphInstantiate{"cuGraphInstantiateWithFlags"};
  Function<Handle> executableDestroy{"cuGraphExecDestroy"};
  Function<Handle, Handle> graphLaunch{"cuGraphLaunch"};
  Function<Handle *, unsigned> eventCreate{"cuEventCreate"};
  Function<Handle> eventDestroy{"cuEventDestroy_v2"};
  Function<Handle, Handle> eventRecord{"cuEventRecord"};
  Function<Handle> eventSynchronize{"cuEventSynchronize"};
  Function<float *, Handle, Handle> eventElapsedTime{"cuEventElapsedTime"};
};

/// Makes a context current for a scope, and leaves the thread as it found it.
class ContextScope {
public:
  explicit ContextScope(Handle context) {
    Handle current = nullptr;
    driver.contextGetCurrent(&current);
    pushed = current != context;
    if (pushed)
      driver.contextPush(context);
  }
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;
  ~ContextScope() {
    Handle popped = nullptr;
    if (pushed)
      driver.contextPop.unchecked(&popped);
  }

private:
  const Driver &driver = Driver::get();
  bool pushed;
};

/// Takes ownership of a handle of the current context.
std::shared_ptr<void> own(Handle handle, const Function<Handle> &destroy);

} // namespace tilec::cuda
