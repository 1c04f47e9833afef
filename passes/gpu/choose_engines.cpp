#include "dialects/hl/transposes.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"
#include "passes/reasons.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec {

#define GEN_PASS_DEF_CHOOSEENGINES
#include "passes/passes.h.inc"

using hl::Engine;

/// Why tensor cores cannot take the dot, if it has operands of that type.
static std::optional<std::string> tensorCoreObstacle(hl::DotOp dot, Type operand) {
  if (operand.isF32() && dot.getPrecision() == hl::Precision::Ieee)
    return "tensor cores cannot do ieee precision";
  if (operand.isF64())
    return "tilec multiplies no f64 on tensor cores";
  const MmaEngine &engine = MmaEngine::sync();
  int64_t step = engine.step(hlgpu::mmaFormatOf(operand, engine));
  if (int64_t depth = hl::columnsOf(dot.getLhs().getType()); depth < step)
    return llvm::formatv("tensor cores contract at least {0} elements, and it has {1}", step,
                         depth);
  return std::nullopt;
}

/// Why `wgmma` or `tcgen05`, whichever the target has, cannot take it with this accumulator.
static std::optional<std::string> asyncObstacle(hl::DotOp dot, RankedTensorType acc) {
  const Target &target = hl::targetOf(dot);
  const std::string &name = target.asyncMma;
  hlgpu::RoleOp role = hlgpu::roleOf(dot);
  if (name.empty() || !role)
    return target.arch + " has neither wgmma nor tcgen05";
  if (acc.getElementType().isInteger() && !target.hasAsyncIntegerMma)
    return target.arch + " has no " + name + " of integers";
  if (auto veto = hl::configOf<hlgpu::VetoAttr>(dot))
    return veto.getReason().str();
  if (std::optional<std::string> obstacle = tensorCoreObstacle(dot, operandTypeOf(dot)))
    return obstacle;
  if (acc.getRank() > 2)
    return llvm::formatv("{0} takes one matrix at a time, and it has a batch of {1}", name,
                         ShapedType::getNumElements(hl::batchOf(acc)));
  const MmaEngine &engine = hlgpu::rulesOf(*hl::symbolizeEngine(name));
  MmaEngine::Minimum least = engine.minimum();
  if (acc.getDimSize(0) < least.rows || acc.getDimSize(1) < least.columns)
    return llvm::formatv("{0} needs at least {1} rows and {2} columns, and it has {3} and {4}",
                         name, least.rows, least.columns, acc.getDimSize(0), acc.getDimSize(1));
  if (isZeroInteger(dot.getExtent()))
    return "it has nothing to multiply";
  if (role.getWarps() < least.warps)
    return llvm::formatv("{0} needs at least {1} warps", name, least.warps);
  int64_t needed = leastRegisters(engine, acc, role), granted = role.getRegisterBudget();
  if (needed > granted)
    return llvm::formatv("{0} would need {1} registers, and each thread has {2}", name, needed,
                         granted);
  return std::nullopt;
}

static void choose(hl::DotOp dot, const Target &target) {
  auto settle = [&](Engine engine, bool isTransposed = false) {
    hl::setConfig(dot, hlgpu::EngineChoiceAttr::get(dot.getContext(), engine, isTransposed));
  };
  std::optional<Engine> asked = hl::askedEngine(dot);
  // `mma.sync` takes fp8 operands as f16.
  Type operand = operandTypeOf(dot);
  if (std::optional<std::string> obstacle = tensorCoreObstacle(
          dot, hl::isFp8(operand) ? Float16Type::get(dot.getContext()) : operand)) {
    reportShortfall(dot, asked.has_value(), "dot", "uses FMA", *obstacle);
    return settle(Engine::Fma);
  }
  if (asked == Engine::Sync || (!asked && dot.getLhs().getType().getElementType().isF32())) {
    giveReason(dot, asked ? "as mma asks"
                          : "mma.sync is the default for f32, whose operands pass through "
                            "registers to be rounded or split");
    return settle(Engine::Sync);
  }

  std::optional<std::string> obstacle = asyncObstacle(dot, dot.getType());
  // Transposed, a row lies across warps, which can cost more than it gains. So it is no default.
  bool canTranspose = obstacle && dot.getType().getRank() == 2 &&
                      !asyncObstacle(dot, hl::transposedType(dot.getType()));
  if (obstacle && !(asked && canTranspose)) {
    reportShortfall(dot, asked || hl::configOf<hlgpu::VetoAttr>(dot), "dot", "uses mma.sync",
                    *obstacle + (canTranspose ? "; if mma asks, it is transposed to fit" : ""));
    return settle(Engine::Sync);
  }
  Engine engine = *hl::symbolizeEngine(target.asyncMma);
  if (asked && asked != engine)
    reportShortfall(dot, true, "dot", "uses " + target.asyncMma,
                    target.arch + " has no " + stringifyEngine(*asked));
  else
    giveReason(dot, asked ? "as mma asks" : "the default for 16-bit and 8-bit operands");
  if (obstacle)
    giveReason(dot, "it is transposed: " + *obstacle);
  settle(engine, obstacle.has_value());
}

namespace {
struct ChooseEngines : impl::ChooseEnginesBase<ChooseEngines> {
  void runOnKernel() override {
    getOperation().walk([&](hl::DotOp dot) {
      choose(dot, getTarget());
      if (std::optional<StringRef> obstacle = dot.isScaled() ? scalingObstacle(dot) : std::nullopt)
        giveReason(dot, "its operands are scaled first, into bf16: " + *obstacle);
    });
  }
};
} // namespace

} // namespace tilec
