// The host's time for a launch through the C API, beside a bare cuLaunchKernelEx of the same cubin,
// and then what many launches leave behind. It takes the folder that seven.cpp is compiled into.
#include "base/error.h"
#include "base/file.h"
#include "runtime/cuda_driver.h"
#include "runtime/device.h"
#include "tilec/dlpack.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <future>
#include <malloc.h>

namespace tilec {
namespace {

using cuda::Handle;

constexpr int tensors = 7;
/// Few enough that the driver's queue never fills, which would time the GPU instead.
constexpr int launchesPerBatch = 200;
constexpr int batches = 201;
constexpr int threads = 8, launchesPerThread = 12500;

void require(tilec_status status) {
  if (status != TILEC_OK)
    throw Error(tilec_last_error());
}

/// A stream and a set of arguments, in the current context.
struct Work {
  Work() {
    driver.streamCreate(&stream, cuda::streamNonBlocking);
    for (int i = 0; i < tensors; ++i) {
      driver.memoryAllocate(&data[i], sizeof(float) * shape[2] * shape[3]);
      arguments[i] = {data[i], TILEC_F32, 4, shape.data(), nullptr};
      dlpack[i] = {data[i], {kDLCUDA, 0}, 4, {kDLFloat, 32, 1}, shape.data(), strides.data(), 0};
      parameters.push_back(static_cast<void *>(&data[i]));
    }
    for (int64_t &size : shape)
      parameters.push_back(&size);
  }

  const cuda::Driver &driver = cuda::Driver::get();
  Handle stream = nullptr;
  std::array<int64_t, 4> shape{1, 1, 4, 32}, strides{128, 128, 32, 1};
  std::array<Handle, tensors> data;
  std::array<tilec_argument, tensors> arguments;
  std::array<DLTensor, tensors> dlpack;
  std::vector<void *> parameters;
};

void timeLaunches(const std::filesystem::path &folder, const tilec_kernel *kernel) {
  const cuda::Driver &driver = cuda::Driver::get();
  const Manifest manifest = Manifest::find(folder, "");
  const Launch &launch = manifest.variants.at(0).launches.at(0);
  Handle module = nullptr, function = nullptr;
  driver.moduleLoadData(
      &module, readFile(folder / (manifest.fileStem(manifest.variants[0]) + ".cubin")).data());
  driver.moduleGetFunction(&function, module, launch.entry.c_str());

  Work work;
  struct Way {
    const char *name;
    std::function<void()> launch;
    std::vector<double> microseconds = {};
  };
  std::array<Way, 3> ways{{
      {"cuLaunchKernelEx",
       [&] {
         const cuda::LaunchConfig config{{1, 1, 1},
                                         {static_cast<unsigned>(launch.threads), 1, 1},
                                         static_cast<unsigned>(launch.sharedBytes),
                                         work.stream};
         driver.launchKernel(&config, function, work.parameters.data(), nullptr);
       }},
      {"tilec_launch",
       [&] { require(tilec_launch(kernel, work.arguments.data(), tensors, work.stream)); }},
      {"tilec_launch_dlpack",
       [&] {
         require(tilec_launch_dlpack(kernel, work.dlpack.data(), tensors, nullptr, 0, work.stream));
       }},
  }};
  // They take turns, so that a drifting clock affects all alike.
  for (int batch = 0; batch < batches; ++batch)
    for (Way &way : ways) {
      driver.contextSynchronize();
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < launchesPerBatch; ++i)
        way.launch();
      const std::chrono::duration<double, std::micro> taken =
          std::chrono::steady_clock::now() - start;
      way.microseconds.push_back(taken.count() / launchesPerBatch);
    }
  for (Way &way : ways) {
    std::ranges::sort(way.microseconds);
    const double median = way.microseconds[batches / 2];
    std::printf("%-36s %6.2f us  (%+.2f)\n", way.name, median,
                median - ways[0].microseconds[batches / 2]);
  }
}

void measureGrowth(const tilec_kernel *kernel) {
  const cuda::Driver &driver = cuda::Driver::get();
  const cuda::Function<size_t *, size_t *> memoryInfo("cuMemGetInfo_v2");
  const std::array<Work, threads> works;
  const auto inUseAfterLaunches = [&] {
    std::array<std::future<void>, threads> running;
    for (int i = 0; i < threads; ++i)
      running[i] = std::async(std::launch::async, [&, &work = works[i]] {
        for (int count = 0; count < launchesPerThread; ++count)
          require(tilec_launch(kernel, work.arguments.data(), tensors, work.stream));
      });
    for (std::future<void> &each : running)
      each.get();
    driver.contextSynchronize();
    size_t free = 0, total = 0;
    memoryInfo(&free, &total);
    return std::pair<long, long>(mallinfo2().uordblks + mallinfo2().hblkhd, total - free);
  };
  // In the first round the driver makes what it keeps for each thread and stream.
  const auto before = inUseAfterLaunches(), after = inUseAfterLaunches();
  std::printf("%d launches from %d threads: the heap grew by %ld bytes, the GPU's by %ld\n",
              threads * launchesPerThread, threads, after.first - before.first,
              after.second - before.second);
}

} // namespace
} // namespace tilec

int main(int argc, char **argv) try {
  using namespace tilec;
  if (argc != 2)
    throw Error("give the folder that seven.cpp is compiled into");
  tilec_kernel *kernel = nullptr;
  require(tilec_load(argv[1], nullptr, nullptr, TILEC_GPU, &kernel));
  cuda::Handle context = nullptr;
  cuda::Driver::get().primaryContextRetain(&context, 0);
  const cuda::ContextScope scope(context);
  timeLaunches(argv[1], kernel);
  measureGrowth(kernel);
  tilec_unload(kernel);
} catch (const std::exception &error) {
  std::fprintf(stderr, "launch_cost: error: %s\n", error.what());
  return 1;
}
