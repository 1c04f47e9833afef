// Blackwell's `tcgen05.mma`, which accumulates in tensor memory. Its layouts are those in which
// warps move an accumulator there and back.
#include "mma/tcgen05.h"

#include "mma/tensor_cores.h"

#include <algorithm>

namespace tilec {

namespace {

class Tcgen05 : public WarpgroupEngine {
  bool accumulatesInTensorMemory() const override { return true; }
  bool takesScales(uint32_t rows) const override { return rows >= 128; }
  Minimum minimum() const override { return {.rows = 64, .columns = 16, .warps = 4}; }

  int64_t rate(MmaFormat format) const override { return format.elementsIn(8192); }
  uint32_t rowsAtOnce(const MmaShape &shape) const override { return shape.m >= 128 ? 128 : 64; }
  uint32_t columnsAtOnce(const MmaShape &shape, const Layout &) const override {
    return std::min(shape.n, widestInstruction);
  }
};

} // namespace

std::string_view tcgen05Kind(const MmaShape &shape) {
  if (shape.scales && shape.operands != MmaFormat::e2m1x2())
    return "mxf8f6f4.block_scale.block32";
  if (shape.scales)
    return shape.scales == MmaFormat::ue8m0() ? "mxf4.block_scale.block32"
                                              : "mxf4nvf4.block_scale.block16";
  if (shape.acc == MmaFormat::s32())
    return "i8";
  return shape.operands.bits == 32 ? "tf32" : shape.operands.bits == 16 ? "f16" : "f8f6f4";
}

/// An operand's format, among those of its kind.
static uint32_t codeOf(MmaFormat format) {
  if (format == MmaFormat::tf32())
    return 2;
  return format == MmaFormat::bf16() || format == MmaFormat::e5m2() || format == MmaFormat::s8() ||
         format == MmaFormat::e2m1x2();
}

/// The number of the scale that serves element `k`.
static uint32_t scaleAt(const MmaShape &shape, uint32_t k) {
  uint32_t number = shape.operands == MmaFormat::e2m1x2() ? 2 * k : k;
  return number / (shape.scales == MmaFormat::ue8m0() ? 32 : 16);
}

// Bits 7 and 10 start the formats of the two operands, bits 15 and 16 say that one is not K-major,
// and N / 8 and M / 16 start at bits 17 and 24. Bit 4 starts the accumulator's format or, with
// scales, the first byte to use of each cell of the right ones. Bit 29 does that for the left ones.
uint32_t tcgen05Descriptor(const MmaShape &shape, bool isLhsKMajor, bool isRhsKMajor, uint32_t k,
                           uint32_t ctas) {
  uint32_t common = codeOf(shape.operands) << 7 | codeOf(shape.rhsOperands) << 10 |
                    !isLhsKMajor << 15 | !isRhsKMajor << 16 | shape.columnsAtOnce({}) / 8 << 17 |
                    ctas * shape.rowsAtOnce() / 16 << 24;
  if (!shape.scales)
    return common | (shape.acc == MmaFormat::s32() ? 2 : 1) << 4;
  uint32_t byte = scaleAt(shape, k) % Tcgen05Scales::perCell;
  return common | byte << 4 | (shape.scales == MmaFormat::ue8m0()) << 23 | byte << 29;
}

uint32_t Tcgen05Scales::columnOf(const MmaShape &shape, uint32_t indices, uint32_t index,
                                 uint32_t k) {
  return (scaleAt(shape, k) / perCell * std::max(indices, leastIndices) + index) / lanes;
}

const MmaEngine &MmaEngine::tcgen05() {
  static const Tcgen05 engine;
  return engine;
}

} // namespace tilec
