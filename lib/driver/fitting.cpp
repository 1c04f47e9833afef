#include "driver/fitting.h"

#include "passes/gpu/mma_rules.h"
#include "passes/pipeline.h"

#include <mlir/IR/IRMapping.h>

namespace tilec {

SmallVector<Shortage> shortagesOf(hl::KernelOp kernel) {
  return llvm::map_to_vector(kernel.getOps<hlgpu::LaunchOp>(),
                             [](hlgpu::LaunchOp launch) { return shortageOf(launch); });
}

/// How much of what is short a planned dot or access stands to free.
static int64_t demandOf(Operation *op, Shortage shortage) {
  if (hlgpu::isAsync(hlgpu::transportOf(op)) && shortage == Shortage::SharedMemory)
    return hl::tileBytes(cast<hl::Access>(op).getTileType());
  auto dot = dyn_cast<hl::DotOp>(op);
  if (!dot || !getsAsyncEngine(dot) || shortage == Shortage::None)
    return 0;
  if (shortage != Shortage::SharedMemory)
    return hl::tileBytes(dot.getType()) + hl::tileBytes(dot.getLhs().getType());
  bool isDoubled = operandTypeOf(dot).isF32() && dot.getPrecision() != hl::Precision::Tf32;
  return hl::tileBytes(dot.getRhs().getType()) << isDoubled;
}

static StringRef reasonFor(Shortage shortage) {
  switch (shortage) {
  case Shortage::SharedMemory:
    return "there is no room in shared memory for its buffer";
  case Shortage::TensorMemory:
    return "there is no room in tensor memory for its accumulator";
  default:
    return "ptxas found too few registers for anything else";
  }
}

bool giveUpMostDemanding(ModuleOp expanded, ArrayRef<Shortage> shortages, int count) {
  if (llvm::all_of(shortages, [](Shortage each) { return each == Shortage::None; }))
    return false;
  // Planning only marks ops, so each op of the plan still has its original.
  IRMapping mapping;
  OwningOpRef<Operation *> planned = expanded->clone(mapping);
  PassManager passes(expanded.getContext());
  addStages(passes, Stage::Expanded, Stage::Planned);
  if (failed(passes.run(*planned)))
    return false;

  bool gaveUp = false;
  auto kernel = cast<hl::KernelOp>(expanded.getBody()->front());
  for (auto [launch, shortage] : llvm::zip(kernel.getOps<hlgpu::LaunchOp>(), shortages)) {
    // An access is given up before a dot of its size, which is the greater loss.
    SmallVector<std::pair<std::pair<int64_t, bool>, Operation *>> candidates;
    launch.walk([&](Operation *op) {
      if (int64_t demand = demandOf(mapping.lookup(op), shortage))
        candidates.push_back({{-demand, isa<hl::DotOp>(op)}, op});
    });
    llvm::stable_sort(candidates, llvm::less_first());
    if (shortage != Shortage::Registers)
      candidates.truncate(std::min<size_t>(candidates.size(), count));
    for (Operation *op : llvm::make_second_range(candidates))
      hl::setConfig(op, hlgpu::VetoAttr::get(op->getContext(), reasonFor(shortage)));
    gaveUp |= !candidates.empty();
  }
  return gaveUp;
}

} // namespace tilec
