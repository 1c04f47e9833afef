// Questions about dots and MMAs that several passes ask.
#pragma once

#include "dialects/hl/config.h"
#include "dialects/hlgpu/dialect.h"

namespace tilec {

/// The type in which tensor cores would multiply its operands, once any scales are applied.
inline Type operandTypeOf(hl::DotOp dot) {
  Type element = dot.getLhs().getType().getElementType();
  bool narrows = element.isF32() && dot.getPrecision() == hl::Precision::Bf16x3;
  return narrows || dot.isScaled() ? BFloat16Type::get(dot.getContext()) : element;
}

/// Whether `wgmma` or `tcgen05` has been chosen for it.
inline bool getsAsyncEngine(hl::DotOp dot) {
  auto choice = hl::configOf<hlgpu::EngineChoiceAttr>(dot);
  return choice && hlgpu::rulesOf(choice.getEngine()).isAsync();
}

/// Why the engine that has been chosen for a dot cannot apply its block scales.
inline std::optional<StringRef> scalingObstacle(hl::DotOp dot) {
  auto choice = hl::configOf<hlgpu::EngineChoiceAttr>(dot);
  const MmaEngine &engine = hlgpu::rulesOf(choice ? choice.getEngine() : hl::Engine::Fma);
  RankedTensorType lhs = dot.getLhs().getType();
  // The targets that know e2m1 have scaled MMAs too, in tcgen05 if they have that.
  const Target &target = hl::targetOf(dot);
  if (!engine.takesScales(lhs.getDimSize(0)) || choice.getTransposed() ||
      !(engine.isAsync() || (target.hasFp4Casts && target.asyncMma.empty())))
    return "only tcgen05 takes scales, from 128 rows on, and mma.sync on sm_120f";
  if (lhs.getDimSize(1) < engine.step(MmaFormat::e2m1x2()))
    return "tensor cores contract at least 64 elements of e2m1";
  return std::nullopt;
}

inline bool isWgmma(Operation *op) {
  auto mma = dyn_cast<hlgpu::MmaOp>(op);
  return mma && mma.getEngine() == hl::Engine::Wgmma;
}

/// The registers that each thread of `role` must have for an MMA with this accumulator.
inline int64_t leastRegisters(const MmaEngine &engine, RankedTensorType acc, hlgpu::RoleOp role) {
  return engine.leastRegisters(acc.getNumElements() / role.getThreads());
}

/// The columns of one instruction of an MMA that has its layout.
inline uint32_t columnsAtOnce(hlgpu::AnyMma mma) {
  MmaShape shape = mma.getMmaShape();
  int64_t registers = mma->getParentOfType<hlgpu::LaunchOp>().getEntryRegisters();
  layout::Layout acc = mma->getNumResults() ? hlgpu::layoutOf(mma->getResult(0)) : layout::Layout();
  return std::min(shape.columnsAtOnce(acc), shape.engine.mostColumns(registers));
}

} // namespace tilec
