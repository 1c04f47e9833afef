#include "runtime/gpu_timer.h"

#include "runtime/cuda_driver.h"

#include <algorithm>
#include <array>

namespace tilec::cuda {
namespace {

constexpr size_t flushBytes = size_t{256} << 20;
/// A graph has as many pairs as take this long, within a limit.
constexpr double graphMicroseconds = 8000;
constexpr int mostPairs = 50;
constexpr int replays = 9;

using Owned = std::shared_ptr<void>;

template <typename Argument>
Owned create(const Function<Handle *, Argument> &make, std::type_identity_t<Argument> argument,
             const Function<Handle> &destroy) {
  Handle handle = nullptr;
  make(&handle, argument);
  return own(handle, destroy);
}

/// An executable graph of that many steps.
Owned capture(Handle stream, int count, const std::function<void()> &step) {
  const Driver &driver = Driver::get();
  Handle graph = nullptr;
  driver.beginCapture(stream, captureThreadLocal);
  try {
    for (int i = 0; i < count; ++i)
      step();
  } catch (...) {
    // A capture left open would make the thread's later allocations fail.
    if (driver.endCapture.unchecked(stream, &graph) == 0)
      driver.graphDestroy.unchecked(graph);
    throw;
  }
  driver.endCapture(stream, &graph);
  const Owned ownedGraph = own(graph, driver.graphDestroy);
  Handle executable = nullptr;
  driver.graphInstantiate(&executable, graph, 0);
  return own(executable, driver.executableDestroy);
}

} // namespace

double timeWithColdCache(const std::function<void(void *stream)> &enqueue) {
  const Driver &driver = Driver::get();
  // The timing stream does not wait for others, and an upload may still be in flight.
  driver.contextSynchronize();
  const Owned buffer = create(driver.memoryAllocate, flushBytes, driver.memoryFree);
  const Owned stream = create(driver.streamCreate, streamNonBlocking, driver.streamDestroy);
  const Owned start = create(driver.eventCreate, 0, driver.eventDestroy);
  const Owned stop = create(driver.eventCreate, 0, driver.eventDestroy);

  const auto flush = [&] { driver.fillWords(buffer.get(), 0, flushBytes / 4, stream.get()); };
  const auto pair = [&] {
    flush();
    enqueue(stream.get());
  };
  const auto replayMicroseconds = [&](const Owned &graph) {
    driver.eventRecord(start.get(), stream.get());
    driver.graphLaunch(graph.get(), stream.get());
    driver.eventRecord(stop.get(), stream.get());
    driver.eventSynchronize(stop.get());
    float milliseconds = 0;
    driver.eventElapsedTime(&milliseconds, start.get(), stop.get());
    return milliseconds * 1000.0;
  };

  const double once = replayMicroseconds(capture(stream.get(), 1, pair));
  const int count =
      static_cast<int>(std::clamp<double>(graphMicroseconds / std::max(once, 1.0), 1, mostPairs));
  const Owned flushes = capture(stream.get(), count, flush),
              pairs = capture(stream.get(), count, pair);
  // A graph's first replay also uploads it.
  replayMicroseconds(flushes);
  replayMicroseconds(pairs);
  // The two graphs alternate, so that a drifting clock affects both alike.
  std::array<double, replays> differences{};
  for (double &difference : differences) {
    difference = replayMicroseconds(pairs);
    difference -= replayMicroseconds(flushes);
  }
  std::ranges::sort(differences);
  return differences[replays / 2] / count;
}

} // namespace tilec::cuda
