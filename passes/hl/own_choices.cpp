#include "passes/hl/binding.h"

#include "base/error.h"
#include "base/text.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec {

template <typename Map>
static void requireKnown(const Map &given, const std::vector<std::string> &names,
                         const std::string &key) {
  for (const auto &[name, value] : given)
    if (!llvm::is_contained(names, name))
      throw Error(llvm::formatv("config key '{0}' names '{1}', but the kernel's are {2}", key, name,
                                names.empty() ? "none" : commaSeparated(names)));
}

std::string launchName(hl::LoopOp grid) {
  auto grids = grid->getBlock()->getOps<hl::LoopOp>();
  return grid.getName() ? grid.getName()->str()
                        : std::to_string(std::distance(grids.begin(), llvm::find(grids, grid)));
}

void checkNames(hl::KernelOp kernel, const Config &config) {
  std::vector<std::string> tunables, launches, sizes;
  for (auto op : kernel.getOps<hl::TunableOp>()) {
    auto given = config.tunables.find(tunables.emplace_back(op.getName()));
    if (given == config.tunables.end())
      continue;
    const auto &[name, value] = *given;
    if (!llvm::is_contained(op.getChoices(), value))
      throw Error("the tunable '" + name + "' cannot be " + std::to_string(value) +
                  ": its choices are " + bracketed(op.getChoices().vec()));
    if (IntegerAttr traced = op.getTracedAttr(); traced && traced.getInt() != value)
      throw Error("the tunable '" + name + "' cannot be " + std::to_string(value) +
                  ": this IR was traced for " + std::to_string(traced.getInt()));
  }
  for (auto loop : kernel.getOps<hl::LoopOp>())
    launches.push_back(launchName(loop));
  for (auto size : kernel.getOps<hl::SizeOp>())
    sizes.emplace_back(size.getName());
  requireKnown(config.tunables, tunables, "tunables");
  requireKnown(config.launches, launches, "launches");
  requireKnown(config.typicalSizes, sizes, "typical_sizes");
}

void bindTunables(hl::KernelOp kernel, const Config &config) {
  for (auto op : llvm::make_early_inc_range(kernel.getOps<hl::TunableOp>())) {
    OpBuilder builder(op);
    op.replaceAllUsesWith(
        hl::constantI64(builder, op.getLoc(), config.tunables.at(op.getName().str())));
    op.erase();
  }
}

void settleBlocks(hl::KernelOp kernel, Config &config) {
  // A loop's own blocks are made just before it, or inside it.
  SmallVector<size_t> own;
  kernel.walk([&](Operation *op) {
    if (auto block = dyn_cast<hl::BlockOp>(op)) {
      config.blockSizes.resize(std::max<size_t>(config.blockSizes.size(), block.getIndex() + 1));
      int64_t &size = config.blockSizes[block.getIndex()], asked = size;
      if (!block.getLeast())
        return own.push_back(block.getIndex());
      if (asked)
        size =
            std::clamp<int64_t>(size, *block.getLeast(), *getConstantIntValue(block.getLength()));
      if (size != asked)
        emitRemark(op->getLoc()) << "this block size is " << size << ", not " << asked
                                 << ", which is outside its bounds";
    }
    auto loop = dyn_cast<hl::LoopOp>(op);
    if (!loop || !loop.isGrid())
      return;
    if (auto found = config.launches.find(launchName(loop)); found != config.launches.end()) {
      Config launch = Config::parse(found->second);
      if (launch.blockSizes.size() > own.size())
        emitRemark(op->getLoc()) << "this launch is given " << launch.blockSizes.size()
                                 << " block_sizes, but has a use for " << own.size()
                                 << "; the rest are ignored";
      for (auto [index, size] : llvm::zip(own, std::exchange(launch.blockSizes, {})))
        if (size)
          config.blockSizes[index] = size;
      found->second = launch.json();
    }
    own.clear();
  });
}

Config configFor(hl::LoopOp loop, const Config &config) {
  while (!loop.isGrid())
    loop = loop->getParentOfType<hl::LoopOp>();
  return config.forLaunch(launchName(loop));
}

} // namespace tilec
