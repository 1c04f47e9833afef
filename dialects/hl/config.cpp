#include "dialects/hl/config.h"

#include "base/error.h"

#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

namespace tilec::hl {

using EmitError = function_ref<InFlightDiagnostic()>;

LogicalResult TargetAttr::verify(EmitError emitError, StringRef arch) {
  try {
    Target::named(arch.str());
    return success();
  } catch (const Error &error) {
    return emitError() << Twine(error.what());
  }
}

static LogicalResult verifyPositive(EmitError emitError,
                                    ArrayRef<std::pair<StringRef, int64_t>> fields) {
  for (auto [name, value] : fields)
    if (value < 1)
      return emitError() << name << " must be at least 1, not " << value;
  return success();
}

LogicalResult LaunchConfigAttr::verify(EmitError emitError, int64_t warps,
                                       std::optional<int64_t> maxRegisters, int64_t occupancy,
                                       PidType, int64_t smMultiplier, DenseI64ArrayAttr order,
                                       int64_t l2Grouping, int64_t ctas, BoolAttr) {
  if (warps > 32 || !llvm::isPowerOf2_64(warps) || warps < 1)
    return emitError() << "warps must be a power of two from 1 to 32, not " << warps;
  if (order && !isPermutationVector(order.asArrayRef()))
    return emitError() << "order must be a permutation of 0, 1, ...";
  if (l2Grouping > 1 && (!order || order.size() < 2))
    return emitError() << "l2_grouping needs an order of at least two axes";
  return verifyPositive(emitError, {{"max_registers", maxRegisters.value_or(1)},
                                    {"occupancy", occupancy},
                                    {"sm_multiplier", smMultiplier},
                                    {"l2_grouping", l2Grouping},
                                    {"ctas", ctas}});
}

LogicalResult LoopConfigAttr::verify(EmitError emitError, int64_t stages, int64_t unroll, BoolAttr,
                                     BoolAttr, bool) {
  return verifyPositive(emitError, {{"stages", stages}, {"unroll", unroll}});
}

LogicalResult DotConfigAttr::verify(EmitError emitError, Engine mma) {
  if (mma == Engine::Fma)
    return emitError() << "a config cannot ask for fma; a dot gets that from its precision";
  return success();
}

LogicalResult RolledAxisAttr::verify(EmitError emitError, int64_t length, int64_t piece) {
  if (piece < 1 || piece >= length)
    return emitError() << "piece must be at least 1 and less than " << length << ", not " << piece;
  return success();
}

template <typename Element>
static bool isListOf(Attribute value) {
  auto list = dyn_cast<ArrayAttr>(value);
  return list && llvm::all_of(list, llvm::IsaPred<Element>);
}

LogicalResult HLDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef key = attribute.getName();
  Attribute value = attribute.getValue();
  auto require = [&](bool holds, StringRef rule) -> LogicalResult {
    return holds ? success() : op->emitOpError("attribute '") << key << "' must be " << rule;
  };
  auto loop = dyn_cast<LoopOp>(op);
  bool isGrid = loop && loop.isGrid();
  if (key == LaunchConfigAttr::key) {
    auto config = dyn_cast<LaunchConfigAttr>(value);
    if (config && isGrid && config.getOrder() &&
        config.getOrder().size() != std::ssize(loop.getCounts()))
      return op->emitOpError("has ")
             << loop.getCounts().size() << " axes, but an order of " << config.getOrder().size();
    return require(config && isGrid, "a #hl.launch_config on an outermost hl.loop");
  }
  if (key == loopConfigsKey)
    return require(loop && isListOf<LoopConfigAttr>(value) &&
                       cast<ArrayAttr>(value).size() == (isGrid ? 1 : loop.getCounts().size()),
                   "a list of #hl.loop_config on an hl.loop: one for an outermost loop, and one "
                   "for each axis of any other");
  if (key == rolledAxesKey)
    return require(isGrid && isListOf<RolledAxisAttr>(value),
                   "a list of #hl.rolled_axis on an outermost hl.loop");
  if (key == LoopConfigAttr::key)
    return require(isa<LoopConfigAttr>(value) && isa<scf::ForOp>(op),
                   "a #hl.loop_config on an scf.for");
  if (key == independentKey)
    return require(isa<UnitAttr>(value) && isa<scf::ForOp>(op), "a unit on an scf.for");
  if (key == AccessConfigAttr::key)
    return require(isa<AccessConfigAttr>(value) && isa<Access>(op),
                   "a #hl.access_config on an access to a tensor");
  if (key == SubtileConfigAttr::key)
    return require(isa<SubtileConfigAttr>(value) && isa<Access>(op),
                   "a #hl.subtile_config on an access to a tensor");
  if (key == DotConfigAttr::key)
    return require(isa<DotConfigAttr>(value) && isa<DotOp>(op), "a #hl.dot_config on an hl.dot");
  return op->emitOpError("has the attribute '") << key << "', which hl does not define";
}

const Target &targetOf(Operation *op) {
  auto kernel = isa<KernelOp>(op) ? cast<KernelOp>(op) : op->getParentOfType<KernelOp>();
  return Target::named(kernel.getTarget()->getArch().str());
}

LaunchConfigAttr launchConfigOf(LoopOp grid) {
  if (auto config = configOf<LaunchConfigAttr>(grid))
    return config;
  return LaunchConfigAttr::get(grid.getContext(), /*warps=*/4, /*max_registers=*/std::nullopt,
                               /*occupancy=*/1, PidType::Flat, /*sm_multiplier=*/1, /*order=*/{},
                               /*l2_grouping=*/1, /*ctas=*/1, /*cluster_reductions=*/{});
}

int64_t numStagesOf(Operation *op) {
  auto config = configOf<LoopConfigAttr>(op);
  return config ? config.getStages() : 1;
}

bool asksForStages(Operation *op) {
  return numStagesOf(op) > 1 && !configOf<LoopConfigAttr>(op).getDefaultStages();
}

std::optional<bool> flagOf(Operation *op, LoopFlag flag) {
  auto config = configOf<LoopConfigAttr>(op);
  BoolAttr value = config ? (config.*flag)() : nullptr;
  return value ? std::optional(value.getValue()) : std::nullopt;
}

std::optional<bool> flagAround(Operation *op, LoopFlag flag) {
  for (; op; op = op->getParentOp())
    if (std::optional<bool> value = flagOf(op, flag))
      return value;
  return std::nullopt;
}

std::optional<bool> asksForTma(Operation *access) {
  auto config = configOf<AccessConfigAttr>(access);
  return config ? std::optional(config.getIndexing() == Indexing::TensorDescriptor) : std::nullopt;
}

std::optional<Engine> askedEngine(DotOp dot) {
  auto config = configOf<DotConfigAttr>(dot);
  return config ? std::optional(config.getMma()) : std::nullopt;
}

} // namespace tilec::hl
