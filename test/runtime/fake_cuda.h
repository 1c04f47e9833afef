// The controls of a stand-in for libcuda.so.1. Its memory is the host's, and its kernels only take
// time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

struct FakeCuda {
  struct Launch {
    std::array<unsigned, 3> grid;
    unsigned threads;
    unsigned sharedBytes;
    void *stream;
    void **parameters;
    bool overlaps;
  };

  struct TensorMap {
    int element, swizzle, promotion;
    void *base;
    std::vector<uint64_t> extents, strides, box;
  };

  int driverVersion = 13000;
  /// Plain host memory, and memory on another card. All else is the context's own.
  const void *onHost = nullptr;
  const void *onOtherCard = nullptr;
  bool reachesHostMemory = false;
  /// Each is encoded as its index here, and then words of all ones.
  std::vector<TensorMap> tensorMaps;

  int major = 9;
  int minor = 0;
  int sharedBytes = 227 * 1024;
  /// What cuInit, cuModuleLoadData and cuCtxSynchronize return.
  int initStatus = 0;
  int loadStatus = 0;
  int synchronizeStatus = 0;
  double kernelMicroseconds = 0;
  std::function<void(const Launch &)> onLaunch = [](const Launch &) {};

  /// The thread's stack of contexts. Calls that need a context fail if it is empty.
  std::vector<void *> contexts;
  int primaryRetains = 0;
  /// Modules, allocations, streams, events and graphs that have not been destroyed.
  int liveHandles = 0;
  bool isCapturing = false;
};

extern FakeCuda fakeCuda;
