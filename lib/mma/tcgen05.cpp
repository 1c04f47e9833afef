// Blackwell's `tcgen05.mma`, which accumulates in tensor memory. Its layouts are those in which
// warps move an accumulator there and back.
#include "mma/tcgen05.h"

#include "mma/tensor_cores.h"

#include <algorithm>

namespace tilec {

namespace {

class Tcgen05 : public WarpgroupEngine {
  bool accumulatesInTensorMemory() const override { return true; }
  Minimum minimum() const override { return {.rows = 64, .columns = 16, .warps = 4}; }

  int64_t rate(MmaFormat format) const override { return format.elementsIn(8192); }
  uint32_t rowsAtOnce(const MmaShape &shape) const override { return shape.m >= 128 ? 128 : 64; }
  uint32_t columnsAtOnce(const MmaShape &shape, const Layout &) const override {
    return std::min(shape.n, widestInstruction);
  }
};

} // namespace

/// The instruction's kind for a format, and the format's code among those of that kind.
static std::pair<std::string_view, uint32_t> encodingOf(MmaFormat format) {
  if (format == MmaFormat::tf32())
    return {"tf32", 2};
  if (format == MmaFormat::f16() || format == MmaFormat::bf16())
    return {"f16", format == MmaFormat::bf16()};
  return {"f8f6f4", format == MmaFormat::e5m2()};
}

std::string_view tcgen05Kind(const MmaShape &shape) { return encodingOf(shape.operands).first; }

// Bits 4, 7 and 10 start the formats of the accumulator and the two operands, bits 15 and 16 say
// that an operand is not K-major, and N / 8 and M / 16 start at bits 17 and 24.
uint32_t tcgen05Descriptor(const MmaShape &shape, bool isLhsKMajor, bool isRhsKMajor,
                           uint32_t ctas) {
  uint32_t acc = shape.acc == MmaFormat::f32(), operand = encodingOf(shape.operands).second;
  return acc << 4 | operand << 7 | operand << 10 | !isLhsKMajor << 15 | !isRhsKMajor << 16 |
         shape.columnsAtOnce({}) / 8 << 17 | ctas * shape.rowsAtOnce() / 16 << 24;
}

const MmaEngine &MmaEngine::tcgen05() {
  static const Tcgen05 engine;
  return engine;
}

} // namespace tilec
