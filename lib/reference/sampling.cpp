#include "reference/sampling.h"

#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "dialects/hl/signature.h"
#include "reference/reruns.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/Threading.h>

#include <future>
#include <mutex>
#include <numeric>

namespace tilec::reference {

using Clock = std::chrono::steady_clock;
/// For each launch, the tiles that ran to their end.
using Tiles = std::map<Operation *, std::vector<int64_t>>;

/// After the first time no tile starts, and after the second none goes on.
constexpr std::chrono::duration<double> startingTime(1), finishingTime(4);

/// Every other tile is from the grid's start, where the next launch's first tiles find what they
/// read. The rest are spread over it, from its last tile, which is the ragged one.
static int64_t tileAt(int64_t step, int64_t tiles) {
  auto stride = static_cast<int64_t>(0.618 * static_cast<double>(tiles)) + 1;
  while (std::gcd(stride, tiles) > 1)
    ++stride;
  return step % 2 == 0 ? step / 2 : tiles - 1 - static_cast<__int128>(step / 2) * stride % tiles;
}

namespace {

/// Runs some tiles of one launch.
class LaunchSampler {
public:
  /// With `mirrored`, it perturbs the tiles that `ran` already lists.
  LaunchSampler(Evaluator &evaluator, hl::LoopOp grid, std::vector<int64_t> &ran,
                std::optional<bool> mirrored)
      : evaluator(evaluator), grid(grid), ran(ran), mirrored(mirrored),
        tiles(evaluator.tilesOf(grid)), isSerial(hl::contains<hl::AtomicOp>(grid)) {}

  LogicalResult run(double shareOfTime);

private:
  std::optional<int64_t> take();
  LogicalResult work();

  Evaluator &evaluator;
  hl::LoopOp grid;
  std::vector<int64_t> &ran;
  std::optional<bool> mirrored;
  int64_t tiles;
  /// Tiles that meet through atomics run one at a time, and in order.
  bool isSerial;
  Clock::time_point lastStart, lastEnd;

  std::mutex mutex;
  int64_t step = 0, finished = 0;
  llvm::DenseSet<int64_t> taken;
};

} // namespace

std::optional<int64_t> LaunchSampler::take() {
  std::lock_guard lock(mutex);
  if (mirrored)
    return step < std::ssize(ran) ? std::optional(ran[step++]) : std::nullopt;
  while (std::cmp_less(taken.size(), tiles) && (taken.empty() || Clock::now() < lastStart))
    if (int64_t tile = isSerial ? step++ : tileAt(step++, tiles); taken.insert(tile).second)
      return tile;
  return std::nullopt;
}

LogicalResult LaunchSampler::work() {
  Evaluator own = evaluator;
  while (std::optional<int64_t> tile = take()) {
    std::optional<Perturbation> perturbation;
    if (mirrored)
      perturbation = Perturbation(*tile, *mirrored);
    bool ended = false;
    if (failed(own.guarded([&] {
          try {
            ended = own.runTile(grid, *tile, perturbation,
                                mirrored ? Clock::time_point::max() : lastEnd);
          } catch (const Fault &) {
            // A rerun's rounding errors are not the kernel's fault.
            if (!mirrored)
              throw;
          }
        })))
      return failure();
    if (!ended && isSerial)
      break;
    std::lock_guard lock(mutex);
    finished += ended;
    if (ended && !mirrored)
      ran.push_back(*tile);
  }
  return success();
}

LogicalResult LaunchSampler::run(double shareOfTime) {
  auto after = [&](auto time) {
    return Clock::now() + std::chrono::duration_cast<Clock::duration>(time * shareOfTime);
  };
  lastStart = after(startingTime);
  lastEnd = after(finishingTime);
  std::vector<std::future<bool>> workers(
      isSerial ? 1 : llvm::hardware_concurrency().compute_thread_count());
  for (std::future<bool> &worker : workers)
    worker = std::async(std::launch::async, [this] { return succeeded(work()); });
  bool isOk = true;
  for (std::future<bool> &worker : workers)
    isOk &= worker.get();

  for (auto &[tensor, memory] : evaluator.memories) {
    auto touches = [&](hl::Access access) { return hl::argumentOf(access.getTensor()) == tensor; };
    if (!hl::contains<hl::Access>(
            grid, [&](hl::Access each) { return touches(each) && hl::writes(each); }))
      continue;
    // Under ordered atomics, a later tile may store again to what it has read.
    bool isShared =
        hl::hasOrderedAtomics(grid) && hl::contains<hl::Access>(grid, [&](hl::Access each) {
          return touches(each) && each->getNumResults();
        });
    memory.endLaunch(finished == tiles, /*keepsStores=*/!isShared);
  }
  return success(isOk);
}

static LogicalResult runSample(hl::KernelOp kernel, Evaluator &evaluator, Tiles &ran,
                               std::optional<bool> mirrored) {
  const double launches = llvm::range_size(kernel.getOps<hl::LoopOp>());
  for (Operation &op : *kernel.getBody()) {
    auto grid = dyn_cast<hl::LoopOp>(op);
    if (failed(grid ? LaunchSampler(evaluator, grid, ran[grid], mirrored).run(1 / launches)
                    : evaluator.guarded([&] { evaluator.run(&op); })))
      return failure();
  }
  return success();
}

FailureOr<Evaluation> evaluateSample(hl::KernelOp kernel, std::span<const tilec_argument> arguments,
                                     const Sizes &sizes) {
  // The evaluators look types up in the context, which needs its locks for that.
  MLIRContext *context = kernel.getContext();
  llvm::scope_exit restore(
      [context, was = context->isMultithreadingEnabled()] { context->enableMultithreading(was); });
  context->enableMultithreading();

  const Signature signature = hl::signatureOf(kernel);
  const Snapshot before(signature, arguments);
  Evaluator exact(arguments, sizes, Mode::Sample, Variation());
  Tiles ran;
  if (failed(runSample(kernel, exact, ran, std::nullopt)))
    return failure();
  Evaluation evaluation;
  for (hl::TensorOp tensor : resultsOf(kernel)) {
    const Memory &memory = exact.memories.at(tensor);
    std::vector<int64_t> &known = evaluation.sampled[memory.name];
    for (int64_t element = 0; element < memory.size(); ++element)
      if (memory.isKnown(element))
        known.push_back(element);
    evaluation.deviations[memory.name].resize(known.size());
  }

  for (bool mirrored : {false, true}) {
    const Snapshot snapshot(signature, before.arguments);
    Evaluator perturbed(snapshot.arguments, sizes, Mode::Sample, Variation());
    if (failed(runSample(kernel, perturbed, ran, mirrored)))
      return failure();
    for (hl::TensorOp tensor : resultsOf(kernel)) {
      const Memory &first = exact.memories.at(tensor), &second = perturbed.memories.at(tensor);
      for (auto [element, deviation] :
           llvm::zip(evaluation.sampled[first.name], evaluation.deviations[first.name]))
        if (second.isKnown(element))
          deviation = std::max(deviation, distanceAt(element, first, second));
    }
  }
  return evaluation;
}

} // namespace tilec::reference
