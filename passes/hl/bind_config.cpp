#include "base/error.h"
#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "passes/hl/binding.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_BINDCONFIG
#include "passes/passes.h.inc"

template <typename T>
static T entry(const std::vector<T> &list, size_t index, const T &fallback) {
  return index < list.size() && list[index] != T() ? list[index] : fallback;
}

static RankedTensorType boundType(RankedTensorType tile, const Config &config) {
  SmallVector<hl::Axis> axes = hl::axesOf(tile);
  for (hl::Axis &axis : axes)
    if (axis.isTuned())
      axis = {config.blockSizes[axis.block]};
  return hl::tileType(axes, tile.getElementType());
}

static LogicalResult checkTileSizes(hl::KernelOp kernel, const Config &config) {
  WalkResult result = kernel.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    for (Value tile : llvm::make_filter_range(op->getResults(), hl::isTile)) {
      uint64_t elements = 1;
      for (int64_t size : boundType(hl::tileTypeOf(tile), config).getShape())
        elements = llvm::SaturatingMultiply<uint64_t>(elements, size);
      if (elements > hl::maxTileElements)
        return emitError(tile.getLoc()) << "with these block_sizes, this tile has " << elements
                                        << " elements, and the limit is " << hl::maxTileElements;
    }
    return success();
  });
  return failure(result.wasInterrupted());
}

static void bindBlocks(hl::KernelOp kernel, Config &config) {
  size_t count = 0;
  kernel.walk([&](Operation *op) {
    OpBuilder builder(op);
    if (auto size = dyn_cast<hl::SizeOp>(op); size && size.getValue()) {
      size.replaceAllUsesWith(hl::constantI64(builder, op->getLoc(), *size.getValue()));
    } else if (auto block = dyn_cast<hl::BlockOp>(op)) {
      count = std::max<size_t>(count, block.getIndex() + 1);
      block.replaceAllUsesWith(
          hl::constantI64(builder, op->getLoc(), config.blockSizes[block.getIndex()]));
      block.erase();
    }
  });
  trim(config.blockSizes, count, "block_sizes", kernel.getLoc());

  DenseMap<Type, Type> types;
  auto bind = [&](Value value) {
    auto tile = dyn_cast<RankedTensorType>(value.getType());
    if (tile && !types.contains(tile))
      types[tile] = markBlocks(kernel, tile, boundType(tile, config));
    if (tile)
      value.setType(types[tile]);
  };
  kernel.walk([&](Operation *op) {
    llvm::for_each(op->getResults(), bind);
    if (auto loop = dyn_cast<hl::LoopOp>(op))
      llvm::for_each(loop.getCarried(), bind);
  });
}

/// The nearest to `maxnreg` that a launch can have. Empty if the config sets no limit.
static std::optional<int64_t> grantRegisters(hl::LoopOp loop, const Config &config) {
  if (!config.maxnreg)
    return std::nullopt;
  constexpr int64_t registerFile = 65536;
  int64_t asked = std::min<int64_t>(*config.maxnreg, 255);
  int64_t granted = std::min(asked, registerFile / (32 * *config.numWarps));
  if (granted < asked)
    emitRemark(loop.getLoc()) << "maxnreg is " << granted << ", not " << asked << ": that is all "
                              << "there is for each thread of " << *config.numWarps << " warps";
  // ptxas fails, rather than spills, if one matrix instruction's operands do not fit.
  constexpr int64_t leastForDots = 32;
  if (granted < leastForDots && hl::contains<hl::DotOp>(loop)) {
    granted = leastForDots;
    emitRemark(loop.getLoc()) << "maxnreg is " << granted << ", not " << asked
                              << ": a dot needs that many";
  }
  return granted;
}

/// Null where the list leaves the choice to the compiler.
static BoolAttr flagAt(Builder &builder, ArrayRef<std::optional<bool>> flags, size_t index) {
  return index < flags.size() && flags[index] ? builder.getBoolAttr(*flags[index]) : nullptr;
}

static LogicalResult bindLoops(hl::KernelOp kernel, Config &config, const Config &given) {
  Builder builder(kernel);
  size_t ranges = 0, orders = 0;
  WalkResult result =
      kernel.walk<WalkOrder::PreOrder>([&](hl::LoopOp loop) -> WalkResult {
        if (loop.getUntuned())
          return success();
        Config launch = configFor(loop, config);
        size_t axes = loop.getCounts().size();
        if (loop.isGrid() && !launch.pidType->starts_with("persistent") &&
            entry<int64_t>(config.rangeNumStages, ranges, 0) > 1)
          emitRemark(loop.getLoc())
              << "range_num_stages has no effect on a grid that is not persistent";
        // Where the cost model has chosen everything, its stages count as asked for.
        SmallVector<Attribute> loopConfigs;
        for (size_t i = 0; i < (loop.isGrid() ? 1 : axes); ++i, ++ranges)
          loopConfigs.push_back(builder.getAttr<hl::LoopConfigAttr>(
              entry(config.rangeNumStages, ranges, *launch.numStages),
              entry<int64_t>(config.rangeUnrollFactors, ranges, 1),
              flagAt(builder, config.rangeWarpSpecializes, ranges),
              flagAt(builder, config.rangeMultiBuffers, ranges),
              !entry<int64_t>(config.rangeNumStages, ranges, 0) &&
                  !configFor(loop, given).numStages && given.hasRequests()));
        loop->setAttr(hl::loopConfigsKey, builder.getArrayAttr(loopConfigs));

        DenseI64ArrayAttr order;
        int64_t grouping = 1;
        if (axes > 1) {
          grouping = entry<int64_t>(config.l2Groupings, orders, 1);
          order = builder.getDenseI64ArrayAttr(config.loopOrders[orders++]);
          if (order.size() != static_cast<int64_t>(axes))
            return emitError(loop.getLoc()) << "loop_orders gives this loop an order of "
                                            << order.size() << " axes, but it has " << axes;
        }
        if (loop.isGrid())
          hl::setConfig(
              loop, builder.getAttr<hl::LaunchConfigAttr>(
                        *launch.numWarps, grantRegisters(loop, launch),
                        launch.occupancy.value_or(1), *hl::symbolizePidType(*launch.pidType),
                        launch.numSmMultiplier.value_or(1), order, grouping,
                        launch.numCtas.value_or(1), flagAt(builder, launch.clusterReductions, 0)));
        else if (order && (!llvm::is_sorted(order.asArrayRef()) || grouping > 1))
          emitRemark(loop.getLoc())
              << "loop_orders and l2_groupings do not apply to this loop: it is "
                 "sequential, so another order could change its result";
        return success();
      });
  if (result.wasInterrupted())
    return failure();
  trim(config.rangeNumStages, ranges, "range_num_stages", kernel.getLoc());
  trim(config.rangeUnrollFactors, ranges, "range_unroll_factors", kernel.getLoc());
  trim(config.rangeWarpSpecializes, ranges, "range_warp_specializes", kernel.getLoc());
  trim(config.rangeMultiBuffers, ranges, "range_multi_buffers", kernel.getLoc());
  trim(config.loopOrders, orders, "loop_orders", kernel.getLoc());
  trim(config.l2Groupings, orders, "l2_groupings", kernel.getLoc());
  return success();
}

/// Gives each of `accesses`, which are in source order, its value of a key.
static LogicalResult bindEach(hl::KernelOp kernel, ArrayRef<hl::Access> accesses, StringRef key,
                              PerAccess &values, function_ref<void(hl::Access, StringRef)> bind) {
  std::map<std::string, std::string> unused = values.byTensor;
  for (size_t number = 0; hl::Access access : accesses) {
    std::string tensor = hl::argumentOf(access.getTensor()).getName().str();
    if (std::string value = values.of(number++, tensor); !value.empty())
      bind(access, value);
    unused.erase(tensor);
  }
  trim(values.inOrder, accesses.size(), key, kernel.getLoc());
  if (!unused.empty())
    return emitError(kernel.getLoc()) << key << " names '" << unused.begin()->first
                                      << "', but applies to no tensor of that name";
  return success();
}

static LogicalResult bindAccesses(hl::KernelOp kernel, Config &config) {
  SmallVector<hl::Access> accesses, loads, atomics;
  kernel.walk([&](hl::Access access) {
    (isa<hl::AtomicOp>(*access) ? atomics : accesses).push_back(access);
  });
  // Within a statement, the IR may have loads in another order than the source.
  llvm::copy_if(accesses, std::back_inserter(loads), llvm::IsaPred<hl::LoadOp>);
  llvm::stable_sort(loads, [](Operation *a, Operation *b) {
    return cast<hl::LoadOp>(a).getNumber() < cast<hl::LoadOp>(b).getNumber();
  });
  for (size_t next = 0; hl::Access &access : accesses) {
    if (isa<hl::LoadOp>(*access)) {
      access = loads[next++];
      cast<hl::LoadOp>(*access).removeNumberAttr();
    }
  }
  auto evict = [](hl::Access load, StringRef policy) {
    cast<hl::LoadOp>(*load).setEviction(hl::symbolizeEviction(policy));
  };
  auto index = [](hl::Access access, StringRef mode) {
    hl::Indexing indexing =
        mode == "tensor_descriptor" ? hl::Indexing::TensorDescriptor : hl::Indexing::Pointer;
    hl::setConfig(access, hl::AccessConfigAttr::get(access.getContext(), indexing));
  };
  return success(
      succeeded(bindEach(kernel, loads, "load_eviction_policies", config.eviction, evict)) &&
      succeeded(bindEach(kernel, accesses, "indexing", config.indexing, index)) &&
      succeeded(bindEach(kernel, atomics, "atomic_indexing", config.atomicIndexing, index)));
}

/// An epilogue is the writing of a matrix by a launch that has dots.
static void bindSubtiles(hl::KernelOp kernel, const Config &config) {
  for (auto grid : kernel.getOps<hl::LoopOp>()) {
    int64_t count = configFor(grid, config).epilogueSubtile.value_or(1);
    if (count == 1 || !hl::contains<hl::DotOp>(grid))
      continue;
    grid.walk([&](hl::Access access) {
      if (hl::writes(access) && access.getTileType().getRank() > 1)
        hl::setConfig(access, hl::SubtileConfigAttr::get(kernel.getContext(), count));
    });
  }
}

namespace {
struct BindConfig : impl::BindConfigBase<BindConfig> {
  using Base::Base;

  void runOnKernel() override {
    hl::KernelOp kernel = getOperation();
    Config given, bound;
    OwningOpRef<hl::KernelOp> rolled;
    try {
      kernel.setTargetAttr(hl::TargetAttr::get(&getContext(), Target::named(arch).arch));
      bound = given = Config::parse(config);
      completeConfig(bound, kernel, getTarget());
      bindTunables(kernel, bound);
      planRolling(kernel, bound);
      rolled = rolledCopy(kernel);
    } catch (const Error &error) {
      emitError(kernel.getLoc(), error.what());
      return signalPassFailure();
    }
    for (const std::string &key : bound.ignored)
      emitRemark(kernel.getLoc()) << "config key '" << key << "' is accepted, but has no effect";
    if (failed(checkTileSizes(*rolled, bound)))
      return signalPassFailure();
    bindBlocks(kernel, bound);
    if (failed(bindLoops(kernel, bound, given)) || failed(bindAccesses(kernel, bound)))
      return signalPassFailure();
    bindSubtiles(kernel, bound);
    kernel.walk([&](hl::DotOp dot) {
      if (!dot.getPrecision())
        dot.setPrecision(hl::symbolizePrecision(*bound.dotPrecision));
      auto loop = dot->getParentOfType<hl::LoopOp>();
      if (std::string mma = (loop ? configFor(loop, bound) : bound).mma.value_or("auto");
          mma != "auto")
        hl::setConfig(dot, hl::DotConfigAttr::get(&getContext(), *hl::symbolizeEngine(mma)));
    });
    kernel.walk([&](hl::ExpectOp expect) { expect.setOnGpu(bound.expectOnGpu == true); });
    kernel.setConfig(bound.json());
  }
};
} // namespace

} // namespace tilec
