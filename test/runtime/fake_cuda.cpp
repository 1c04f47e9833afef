#include "fake_cuda.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>

FakeCuda fakeCuda;

namespace {

constexpr int invalidValue = 1, invalidContext = 201, notFound = 500, captureUnsupported = 900;

/// Every handle but memory. `value` is a graph's duration, an event's time or a module's opted-in
/// shared memory.
struct Object {
  double value = 0;
};

std::atomic<double> now = 0, captured = 0;

int needContext() { return fakeCuda.contexts.empty() ? invalidContext : 0; }

int create(Object **handle, double value = 0) {
  *handle = new Object{value};
  ++fakeCuda.liveHandles;
  return needContext();
}

int destroy(Object *handle) {
  delete handle;
  --fakeCuda.liveHandles;
  return needContext();
}

int work(double microseconds) {
  (fakeCuda.isCapturing ? captured : now) += microseconds;
  return needContext();
}

template <typename Value>
int answer(Value *result, Value value) {
  *result = value;
  return 0;
}

int copy(void *to, const void *from, size_t bytes) {
  if (bytes > 0)
    std::memcpy(to, from, bytes);
  return needContext();
}

} // namespace

extern "C" {

int cuInit(unsigned) { return fakeCuda.initStatus; }
int cuGetErrorString(int, const char **text) { return answer(text, "fake failure"); }
int cuGetErrorName(int status, const char **text) {
  static std::string name;
  name = "FAKE_" + std::to_string(status);
  return answer(text, name.c_str());
}

int cuDriverGetVersion(int *version) { return answer(version, fakeCuda.driverVersion); }
int cuDeviceGetCount(int *count) { return answer(count, 2); }
int cuDeviceGet(int *device, int ordinal) { return answer(device, ordinal); }
int cuDeviceGetName(char *name, int length, int device) {
  std::strncpy(name, device == 0 ? "Fake GPU 0" : "Fake GPU 1", length);
  return 0;
}
int cuDeviceGetAttribute(int *value, int attribute, int) {
  if (attribute == 75 || attribute == 76)
    return answer(value, attribute == 75 ? fakeCuda.major : fakeCuda.minor);
  if (attribute == 97)
    return answer(value, fakeCuda.sharedBytes);
  if (attribute == 88)
    return answer<int>(value, fakeCuda.reachesHostMemory);
  return attribute == 16 ? answer(value, 132) : invalidValue;
}

int cuDevicePrimaryCtxRetain(void **context, int) {
  ++fakeCuda.primaryRetains;
  return answer<void *>(context, &fakeCuda);
}
int cuCtxGetCurrent(void **context) {
  return answer(context, fakeCuda.contexts.empty() ? nullptr : fakeCuda.contexts.back());
}
/// An application's own context is on the second card.
int cuCtxGetDevice(int *device) {
  return answer(device, int{fakeCuda.contexts.back() != &fakeCuda});
}
int cuCtxGetId(void *, uint64_t *id) {
  return needContext()
             ? invalidContext
             : answer<uint64_t>(id, reinterpret_cast<uintptr_t>(fakeCuda.contexts.back()));
}
int cuCtxPushCurrent_v2(void *context) {
  fakeCuda.contexts.push_back(context);
  return 0;
}
int cuCtxPopCurrent_v2(void **context) {
  *context = fakeCuda.contexts.back();
  fakeCuda.contexts.pop_back();
  return 0;
}
int cuCtxSynchronize() {
  return fakeCuda.isCapturing ? captureUnsupported : fakeCuda.synchronizeStatus;
}

int cuModuleLoadData(Object **module, const void *) {
  return fakeCuda.loadStatus ? fakeCuda.loadStatus : create(module, 48 * 1024);
}
int cuModuleUnload(Object *module) { return destroy(module); }
int cuModuleGetFunction(Object **function, Object *module, const char *name) {
  // The second is what the compiler calls the launch of a kernel `scale`.
  const bool exists = std::strcmp(name, "scale") == 0 || std::strcmp(name, "scale_0") == 0;
  return exists ? answer(function, module) : notFound;
}
int cuFuncSetAttribute(Object *function, int attribute, int bytes) {
  return attribute == 8 && bytes <= fakeCuda.sharedBytes ? answer<double>(&function->value, bytes)
                                                         : invalidValue;
}
struct LaunchConfig {
  unsigned x, y, z, threads, threadsY, threadsZ, sharedBytes;
  void *stream;
  /// Each is an id, four bytes of padding and 64 of value.
  const int *attributes;
  unsigned attributeCount;
};
/// Clusters can cover only 128 of the multiprocessors.
int cuOccupancyMaxActiveClusters(int *clusters, Object *, const LaunchConfig *config) {
  if (config->attributeCount != 1 || config->attributes[0] != 4)
    return invalidValue;
  return answer(clusters, 128 / config->attributes[2]);
}
int cuLaunchKernelEx(const LaunchConfig *config, Object *function, void **parameters, void **) {
  if (config->sharedBytes > function->value)
    return invalidValue;
  const bool overlaps =
      config->attributeCount == 1 && config->attributes[0] == 6 && config->attributes[2] == 1;
  fakeCuda.onLaunch({{config->x, config->y, config->z},
                     config->threads,
                     config->sharedBytes,
                     config->stream,
                     parameters,
                     overlaps});
  return work(fakeCuda.kernelMicroseconds);
}
int cuTensorMapEncodeTiled(uint64_t *map, int element, uint32_t rank, void *base,
                           const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
                           const uint32_t *, int, int swizzle, int promotion, int) {
  if (reinterpret_cast<uintptr_t>(map) % 64 || (rank > 1 && strides[0] % 16))
    return invalidValue;
  std::fill_n(map, 16, UINT64_MAX);
  map[0] = fakeCuda.tensorMaps.size();
  fakeCuda.tensorMaps.push_back({element,
                                 swizzle,
                                 promotion,
                                 base,
                                 {extents, extents + rank},
                                 {strides, strides + rank - 1},
                                 {box, box + rank}});
  return needContext();
}

int cuPointerGetAttribute(void *, int attribute, void *pointer) {
  if (pointer == fakeCuda.onHost || (pointer == fakeCuda.onOtherCard && attribute == 3))
    return invalidValue;
  return needContext();
}
int cuMemsetD2D8Async(char *start, size_t pitch, uint8_t value, size_t bytes, size_t rows, void *) {
  for (size_t row = 0; row < rows; ++row)
    std::memset(start + row * pitch, value, bytes);
  return needContext();
}
int cuMemsetD8Async(char *start, uint8_t value, size_t bytes, void *stream) {
  return cuMemsetD2D8Async(start, bytes, value, bytes, 1, stream);
}
int cuMemAlloc_v2(void **memory, size_t bytes) {
  if (fakeCuda.isCapturing || bytes == 0)
    return invalidValue;
  *memory = std::malloc(bytes);
  ++fakeCuda.liveHandles;
  return needContext();
}
int cuMemFree_v2(void *memory) {
  std::free(memory);
  --fakeCuda.liveHandles;
  return needContext();
}
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) { return copy(to, from, bytes); }
int cuMemsetD32Async(void *, unsigned, size_t words, void *) {
  return work(static_cast<double>(words) * 4 / 3e6);
}

int cuStreamCreate(Object **stream, unsigned) { return create(stream); }
int cuStreamDestroy_v2(Object *stream) { return destroy(stream); }
int cuStreamIsCapturing(Object *, int *status) { return answer<int>(status, fakeCuda.isCapturing); }
int cuStreamBeginCapture_v2(Object *, int) {
  captured = 0;
  return answer(&fakeCuda.isCapturing, true);
}
int cuStreamEndCapture(Object *, Object **graph) {
  fakeCuda.isCapturing = false;
  return create(graph, captured);
}
int cuGraphDestroy(Object *graph) { return destroy(graph); }
int cuGraphInstantiateWithFlags(Object **executable, Object *graph, uint64_t) {
  return create(executable, graph->value);
}
int cuGraphExecDestroy(Object *executable) { return destroy(executable); }
int cuGraphLaunch(Object *executable, Object *) { return work(executable->value); }
int cuEventCreate(Object **event, unsigned) { return create(event); }
int cuEventDestroy_v2(Object *event) { return destroy(event); }
int cuEventRecord(Object *event, Object *) { return answer<double>(&event->value, now); }
int cuEventSynchronize(Object *) { return needContext(); }
int cuEventElapsedTime(float *milliseconds, Object *start, Object *stop) {
  return answer(milliseconds, static_cast<float>((stop->value - start->value) / 1000));
}

} // extern "C"
