// What the engines that run on tensor cores have in common.
#pragma once

#include "mma/engine.h"

namespace tilec {

/// A warp's fragment covers 16 x 8 of the accumulator and 32 bytes of k. In all three operands,
/// lane bits 2-4 pick the row (the column, for the right operand), and lane bits 0-1 pick a run
/// along the other axis: of two elements in the accumulator, and of four bytes in the others. A
/// tile that is smaller than a fragment is repeated to fill it.
class TensorCoreEngine : public MmaEngine {
public:
  uint32_t step(MmaFormat format) const override { return format.elementsIn(32); }
  MmaFormat operandFormat(std::string_view dtype) const override {
    return dtype == "f32" ? MmaFormat::tf32() : MmaEngine::operandFormat(dtype);
  }
  Layout lhs(const MmaShape &shape, const Layout &acc) const override;
  Layout rhs(const MmaShape &shape, const Layout &acc) const override;

protected:
  /// `distance` along an axis, as a step in the tile; 0 if the axis is too short for it.
  static uint32_t along(uint32_t distance, uint32_t size, uint32_t stride) {
    return distance < size ? distance * stride : 0;
  }
  static std::vector<uint32_t> accumulatorLanes(const MmaShape &shape);
};

/// The four warps of a warpgroup each hold a quarter of an instruction's rows.
class WarpgroupEngine : public TensorCoreEngine {
public:
  bool isAsync() const override { return true; }
  /// Only 16-bit operands can be transposed as they are read.
  bool readsSharedOperand(bool isKMajor, MmaFormat format) const override {
    return isKMajor || format.bits == 16;
  }
  Layout accumulator(const MmaShape &shape, int warps, bool rowsFirst) const override;
  bool acceptsAccumulator(const MmaShape &shape, const Layout &acc) const override;

protected:
  static constexpr uint32_t widestInstruction = 256;
};

} // namespace tilec
