#include "reference/reruns.h"

#include "dialects/hl/signature.h"

#include <llvm/ADT/ScopeExit.h>

#include <future>

namespace tilec::reference {
namespace {

/// An evaluation on a thread and a snapshot of its own.
class Rerun {
public:
  Rerun(hl::KernelOp kernel, Snapshot arguments, const Sizes &sizes, Variation variation)
      : snapshot(std::move(arguments)),
        evaluator(snapshot.arguments, sizes, Mode::Compute, std::move(variation)),
        running(std::async(std::launch::async, [this, kernel] { evaluator.runKernel(kernel); })) {}

  /// Waits for it. Null if it met a fault that the exact evaluation may not have.
  const Evaluator *finished() try {
    running.get();
    return &evaluator;
  } catch (const Fault &) {
    return nullptr;
  }

private:
  Snapshot snapshot;
  Evaluator evaluator;
  std::shared_future<void> running;
};

} // namespace

SmallVector<hl::TensorOp> resultsOf(hl::KernelOp kernel) {
  return llvm::filter_to_vector(kernel.getOps<hl::TensorOp>(), [](hl::TensorOp tensor) {
    return tensor.getRole() == hl::Role::Output || tensor.getRole() == hl::Role::Inout;
  });
}

/// The name of a result in which the two differ, if there is one.
static std::optional<std::string> firstDifference(hl::KernelOp kernel, const Evaluator &exact,
                                                  const Evaluator &other) {
  for (hl::TensorOp tensor : resultsOf(kernel)) {
    const Memory &first = exact.memories.at(tensor), &second = other.memories.at(tensor);
    for (int64_t element = 0; element < first.size(); ++element)
      if (first.isWritten(element) &&
          bitsOf(first.dtype, first.peek(element)) != bitsOf(first.dtype, second.peek(element)))
        return first.name;
  }
  return std::nullopt;
}

/// Reading what is unwritten is no fault in itself, since a kernel may discard what it read.
static LogicalResult checkUnwrittenReads(hl::KernelOp kernel, const Evaluator &exact,
                                         function_ref<std::unique_ptr<Rerun>(Variation)> rerun) {
  for (auto [tensor, read] : exact.unwrittenReads) {
    // The extremes show in a minimum or a maximum. A small value goes first, since it shows in a
    // loop's length without making the loop endless.
    DType dtype = exact.memories.at(tensor).dtype;
    for (Number value : {dtypes[dtype].isFloat ? Number{.real = 100} : Number{.integer = 100},
                         identity(hl::Combiner::Min, dtype), identity(hl::Combiner::Max, dtype)}) {
      std::unique_ptr<Rerun> refilled = rerun({.refilled = tensor, .filling = value});
      const Evaluator *other = refilled->finished();
      std::optional<std::string> result = other ? firstDifference(kernel, exact, *other) : "";
      if (result)
        return emitError(read->getLoc())
               << "this reads '" << exact.memories.at(tensor).name << "' before it is written, and "
               << (other ? "'" + *result + "'" : "the kernel")
               << " depends on what it held; declare it hl::zeroed, or store to it first";
    }
  }
  return success();
}

float distanceAt(int64_t element, const Memory &first, const Memory &second) {
  Number a = first.peek(element), b = second.peek(element);
  auto distance = static_cast<float>(std::abs(valueOf(first.dtype, a) - valueOf(first.dtype, b)));
  return std::isfinite(distance) ? distance : 0;
}

static void recordDeviations(hl::KernelOp kernel, Evaluator &exact, const Evaluator &perturbed) {
  for (hl::TensorOp tensor : resultsOf(kernel)) {
    const Memory &first = exact.memories.at(tensor), &second = perturbed.memories.at(tensor);
    std::vector<float> &deviations = exact.evaluation.deviations[first.name];
    deviations.resize(first.size());
    for (auto [element, deviation] : llvm::enumerate(deviations))
      deviation = std::max(deviation, distanceAt(element, first, second));
  }
}

LogicalResult runWithReruns(hl::KernelOp kernel, Evaluator &exact,
                            std::span<const tilec_argument> arguments, const Sizes &sizes) {
  // The evaluators look types up in the context, which needs its locks for that.
  MLIRContext *context = kernel.getContext();
  llvm::scope_exit restore(
      [context, was = context->isMultithreadingEnabled()] { context->enableMultithreading(was); });
  context->enableMultithreading();

  const Signature signature = hl::signatureOf(kernel);
  const Snapshot before(signature, arguments);
  auto rerun = [&](Variation variation) {
    return std::make_unique<Rerun>(kernel, Snapshot(signature, before.arguments), sizes,
                                   std::move(variation));
  };
  std::vector<std::unique_ptr<Rerun>> perturbed;
  auto addPair = [&](uint64_t seed) {
    for (bool mirrored : {false, true})
      perturbed.push_back(rerun({.perturbation = Perturbation(seed, mirrored)}));
  };

  addPair(0);
  if (failed(exact.guarded([&] { exact.runKernel(kernel); })) ||
      failed(checkUnwrittenReads(kernel, exact, rerun)))
    return failure();
  // One pair samples each element's error once, which says too little of a result that has few.
  auto isSmall = [&](hl::TensorOp tensor) { return exact.memories.at(tensor).size() < 32; };
  if (llvm::any_of(resultsOf(kernel), isSmall))
    for (uint64_t seed : {1, 2, 3})
      addPair(seed);
  for (std::unique_ptr<Rerun> &each : perturbed)
    if (const Evaluator *finished = each->finished())
      recordDeviations(kernel, exact, *finished);
  return success();
}

} // namespace tilec::reference
