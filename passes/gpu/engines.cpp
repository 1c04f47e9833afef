#include "passes/gpu/engines.h"

#include "passes/passes.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec {

Type termType(hl::DotOp dot) {
  Type element = dot.getLhs().getType().getElementType();
  bool narrows = element.isF32() && dot.getPrecision() == hl::Precision::Bf16x3;
  return narrows ? BFloat16Type::get(dot.getContext()) : element;
}

bool usesTensorCores(hl::DotOp dot) {
  RankedTensorType lhs = dot.getLhs().getType();
  layout::MmaShape shape{1, 1, 1, hl::elementBytes(termType(dot)), layout::MmaUnit::Sync};
  return lhs.getDimSize(1) >= shape.step() &&
         !(lhs.getElementType().isF32() && dot.getPrecision() == hl::Precision::Ieee);
}

int64_t registersForWgmma(RankedTensorType acc, hlgpu::LaunchOp launch) {
  constexpr int64_t leastShare = 8, forTheRest = 32;
  return std::max(acc.getNumElements() / launch.getThreads(), leastShare) + forTheRest;
}

std::optional<std::string> nativeObstacle(hl::DotOp dot, const Target &target) {
  const std::string &engine = target.nativeMma;
  auto launch = dot->getParentOfType<hlgpu::LaunchOp>();
  if (engine.empty() || !launch)
    return target.arch + " has neither wgmma nor tcgen05";
  RankedTensorType acc = dot.getType();
  if (acc.getDimSize(0) < 64 || acc.getDimSize(1) < 16)
    return llvm::formatv("{0} needs at least 64 rows and 16 columns, and it has {1} and {2}",
                         engine, acc.getDimSize(0), acc.getDimSize(1));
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

bool goesNative(hl::DotOp dot, const Target &target) {
  auto asked = dot->getAttrOfType<StringAttr>(attr::engine);
  return (asked ? asked != "sync" : prefersNativeEngine(dot)) && usesTensorCores(dot) &&
         !nativeObstacle(dot, target);
}

} // namespace tilec
