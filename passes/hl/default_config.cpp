#include "passes/hl/binding.h"

#include "model/search.h"
#include "passes/hl/sketching.h"

namespace tilec {

model::Sketch sketchFor(hl::KernelOp kernel, Config &config) {
  checkNames(kernel, config);
  giveEachLoopItsEntries(kernel, config);
  settleBlocks(kernel, config);

  OwningOpRef<hl::KernelOp> copy = kernel.clone();
  if (config.dotPrecision)
    copy->walk([&](hl::DotOp dot) {
      dot.setPrecision(dot.getPrecision().value_or(*hl::symbolizePrecision(*config.dotPrecision)));
    });
  // The search is to choose the clusters, so the sketch is rolled as if no launch had one.
  Config rolling;
  rolling.reductionLoops = config.reductionLoops;
  // The kernel itself is planned later, and gets the remarks then.
  planRolling(*copy, rolling, /*makesRemarks=*/false);
  return sketchOf(*copy);
}

void completeConfig(Config &config, hl::KernelOp kernel, const Target &target) {
  model::Sketch sketch = sketchFor(kernel, config);
  model::Search search(sketch, target, config);
  search.best(search.likelySizes(config.typicalSizes)).complete(config, sketch, target);
  config.typicalSizes.clear();
  config.dotPrecision = config.dotPrecision.value_or("tf32x3");
  llvm::replace(config.l2Groupings, 0, 1);

  // The last axis is usually the contiguous one, so neighbouring CTAs should differ in it.
  size_t next = 0;
  kernel.walk<WalkOrder::PreOrder>([&](hl::LoopOp loop) {
    int64_t axes = loop.getCounts().size();
    if (axes < 2)
      return;
    if (config.loopOrders.size() <= next)
      config.loopOrders.emplace_back();
    if (config.loopOrders[next].empty())
      for (int64_t i = 0; i < axes; ++i)
        config.loopOrders[next].push_back(loop.isGrid() ? axes - 1 - i : i);
    ++next;
  });
}

} // namespace tilec
