// Hopper's `wgmma`, in which a warpgroup accumulates 64 rows in its registers.
#include "mma/tensor_cores.h"

#include <algorithm>

namespace tilec {

namespace {

/// The registers that a thread needs besides the accumulator.
constexpr int64_t spareRegisters = 32;

class Wgmma : public WarpgroupEngine {
  Minimum minimum() const override { return {.rows = 64, .columns = 8, .warps = 4}; }

  /// With fewer, ptxas could not keep the accumulator in place.
  int64_t leastRegisters(int64_t elements) const override {
    return std::max<int64_t>(elements, 8) + spareRegisters;
  }

  /// It keeps only 14 bits of such a sum.
  std::optional<int64_t> mostFp8Products() const override { return 128; }

  int64_t rate(MmaFormat format) const override { return format.elementsIn(4096); }
  uint32_t rowsAtOnce(const MmaShape &) const override { return 64; }

  /// An instruction ends at the tile's edge, or where the next warpgroup's columns begin.
  uint32_t columnsAtOnce(const MmaShape &shape, const Layout &acc) const override {
    return 1U << std::countr_zero(shape.n | widestInstruction | acc.warpMask());
  }

  /// ptxas fails if one instruction's accumulator, of which a thread holds one element for every
  /// two columns, does not fit.
  uint32_t mostColumns(int64_t registers) const override {
    return std::bit_floor<uint32_t>(2 * std::max<int64_t>(registers - spareRegisters, 8));
  }
};

} // namespace

const MmaEngine &MmaEngine::wgmma() {
  static const Wgmma engine;
  return engine;
}

} // namespace tilec
