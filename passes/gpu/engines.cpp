#include "passes/gpu/engines.h"

#include "passes/passes.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec {

/// The registers that a thread needs around a `wgmma`.
constexpr int64_t besideTheSums = 32;

Type termType(hl::DotOp dot) {
  Type element = dot.getLhs().getType().getElementType();
  bool narrows = element.isF32() && dot.getPrecision() == hl::Precision::Bf16x3;
  return narrows ? BFloat16Type::get(dot.getContext()) : element;
}

static bool usesTensorCores(hl::DotOp dot) {
  RankedTensorType lhs = dot.getLhs().getType();
  layout::MmaShape shape{1, 1, 1, hl::elementBytes(termType(dot)), layout::MmaUnit::Sync};
  return lhs.getDimSize(1) >= shape.step() &&
         !(lhs.getElementType().isF32() && dot.getPrecision() == hl::Precision::Ieee);
}

int64_t registersForWgmma(RankedTensorType acc, hlgpu::LaunchOp launch) {
  constexpr int64_t leastShare = 8;
  return std::max(acc.getNumElements() / launch.getThreads(), leastShare) + besideTheSums;
}

uint32_t columnsAtOnce(hlgpu::MmaOp mma) {
  uint32_t columns = mma.getMmaShape().columnsAtOnce(hlgpu::layoutOf(mma));
  if (mma.getEngine() != hl::Engine::Wgmma)
    return columns;
  // ptxas fails if one instruction would not fit in the registers that the kernel starts with.
  int64_t entry = mma->getParentOfType<hlgpu::LaunchOp>().getRegisterBudget().entry;
  return std::min(columns,
                  std::bit_floor<uint32_t>(2 * std::max<int64_t>(entry - besideTheSums, 8)));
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
static std::optional<std::string> nativeObstacle(hl::DotOp dot, RankedTensorType acc,
                                                 const Target &target) {
  const std::string &engine = target.nativeMma;
  auto launch = dot->getParentOfType<hlgpu::LaunchOp>();
  if (engine.empty() || !launch)
    return target.arch + " has neither wgmma nor tcgen05";
  auto unit = static_cast<layout::MmaUnit>(*hl::symbolizeEngine(engine));
  int64_t columns = layout::MmaShape{1, 1, 1, 1, unit}.leastColumns();
  if (acc.getDimSize(0) < 64 || acc.getDimSize(1) < columns)
    return llvm::formatv("{0} needs at least 64 rows and {1} columns, and it has {2} and {3}",
                         engine, columns, acc.getDimSize(0), acc.getDimSize(1));
  if (isZeroInteger(dot.getExtent()))
    return "it has nothing to multiply";
  if (launch.getWarps() < 4)
    return engine + " needs at least 4 warps";
  int64_t needed = registersForWgmma(acc, launch), granted = launch.getRegisterBudget().rest;
  if (engine == "wgmma" && needed > granted)
    return llvm::formatv("wgmma would need {0} registers, and each thread has {1}", needed,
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
  if (std::optional<std::string> obstacle = nativeObstacle(dot, dot.getType(), target)) {
    // A row then lies across warps, which can cost more than it gains. So it must be asked for.
    if (asked && !nativeObstacle(dot, transposedType(dot.getType()), target))
      return {*hl::symbolizeEngine(target.nativeMma),
              "as mma asks, and transposed since " + *obstacle, true};
    return {Engine::Sync, *obstacle};
  }
  return {*hl::symbolizeEngine(target.nativeMma),
          asked ? "as mma asks" : "the default for narrow types"};
}

bool goesNative(hl::DotOp dot, const Target &target) {
  return chooseEngine(dot, target).engine > hl::Engine::Sync;
}

} // namespace tilec
