#include "passes/gpu/engines.h"

#include "passes/passes.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec {

Type operandTypeOf(hl::DotOp dot) {
  Type element = dot.getLhs().getType().getElementType();
  bool narrows = element.isF32() && dot.getPrecision() == hl::Precision::Bf16x3;
  return narrows ? BFloat16Type::get(dot.getContext()) : element;
}

static bool usesTensorCores(hl::DotOp dot) {
  RankedTensorType lhs = dot.getLhs().getType();
  return lhs.getDimSize(1) >= MmaEngine::sync().step(hl::elementBytes(operandTypeOf(dot))) &&
         !(lhs.getElementType().isF32() && dot.getPrecision() == hl::Precision::Ieee);
}

int64_t leastRegisters(hl::Engine engine, RankedTensorType acc, hlgpu::LaunchOp launch) {
  return hlgpu::rulesOf(engine).leastRegisters(acc.getNumElements() / launch.getThreads());
}

uint32_t columnsAtOnce(hlgpu::MmaOp mma) {
  MmaShape shape = mma.getMmaShape();
  int64_t entry = mma->getParentOfType<hlgpu::LaunchOp>().getRegisterBudget().entry;
  return std::min(shape.columnsAtOnce(hlgpu::layoutOf(mma)), shape.engine.mostColumns(entry));
}

static RankedTensorType transposedType(RankedTensorType matrix) {
  return matrix.clone({matrix.getDimSize(1), matrix.getDimSize(0)});
}

Value transposed(ImplicitLocOpBuilder &b, Value tile) {
  RankedTensorType type = transposedType(hl::tileTypeOf(tile));
  if (auto splat = tile.getDefiningOp<hl::SplatOp>())
    return hl::SplatOp::create(b, type, splat.getValue());
  return hl::TransposeOp::create(b, type, tile, ArrayRef<int64_t>{1, 0});
}

SmallVector<OpOperand *> usesThroughTransposes(Value tile) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : tile.getUses()) {
    if (auto transpose = dyn_cast<hl::TransposeOp>(use.getOwner()))
      uses.append(usesThroughTransposes(transpose));
    else
      uses.push_back(&use);
  }
  return uses;
}

/// Why `wgmma` or `tcgen05`, whichever the target has, cannot take it with this accumulator.
static std::optional<std::string> asyncObstacle(hl::DotOp dot, RankedTensorType acc,
                                                const Target &target) {
  const std::string &name = target.nativeMma;
  auto launch = dot->getParentOfType<hlgpu::LaunchOp>();
  if (name.empty() || !launch)
    return target.arch + " has neither wgmma nor tcgen05";
  hl::Engine engine = *hl::symbolizeEngine(name);
  MmaEngine::Minimum least = hlgpu::rulesOf(engine).minimum();
  if (acc.getDimSize(0) < least.rows || acc.getDimSize(1) < least.columns)
    return llvm::formatv("{0} needs at least {1} rows and {2} columns, and it has {3} and {4}",
                         name, least.rows, least.columns, acc.getDimSize(0), acc.getDimSize(1));
  if (isZeroInteger(dot.getExtent()))
    return "it has nothing to multiply";
  if (launch.getWarps() < least.warps)
    return llvm::formatv("{0} needs at least {1} warps", name, least.warps);
  int64_t needed = leastRegisters(engine, acc, launch), granted = launch.getRegisterBudget().rest;
  if (needed > granted)
    return llvm::formatv("{0} would need {1} registers, and each thread has {2}", name, needed,
                         granted);
  return std::nullopt;
}

EngineChoice chooseEngine(hl::DotOp dot, const Target &target) {
  using hl::Engine;
  if (!usesTensorCores(dot))
    return {Engine::Fma, "tensor cores cannot do ieee precision, or less than 32 bytes of depth"};
  std::optional<Engine> asked = hl::askedEngine(dot);
  if (asked == Engine::Sync)
    return {Engine::Sync, "as mma asks"};
  if (!asked && dot.getLhs().getType().getElementType().isF32())
    return {Engine::Sync, "the default for f32, whose operands pass through registers anyway"};
  if (std::optional<std::string> obstacle = asyncObstacle(dot, dot.getType(), target)) {
    // A row then lies across warps, which can cost more than it gains. So it must be asked for.
    if (asked && !asyncObstacle(dot, transposedType(dot.getType()), target))
      return {*hl::symbolizeEngine(target.nativeMma),
              "as mma asks, and transposed since " + *obstacle, true};
    return {Engine::Sync, *obstacle};
  }
  return {*hl::symbolizeEngine(target.nativeMma),
          asked ? "as mma asks" : "the default for narrow types"};
}

bool getsAsyncEngine(hl::DotOp dot, const Target &target) {
  return hlgpu::rulesOf(chooseEngine(dot, target).engine).isAsync();
}

} // namespace tilec
