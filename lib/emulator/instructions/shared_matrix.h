// An MMA operand in shared memory, as a wgmma or tcgen05 matrix descriptor lays it out.
#pragma once

#include "emulator/instructions/matrix_product.h"
#include "emulator/tensor_map.h"
#include "emulator/warp.h"

namespace tilec::emulator {

/// Rows are indexed by M for A and by N for B; the other index is K.
class SharedMatrix {
public:
  enum Generation { Hopper, Blackwell };
  /// Faults on a malformed descriptor. `rowsContiguous` is the ISA's "MN-major".
  SharedMatrix(uint64_t descriptor, Generation generation, FloatFormat format, bool rowsContiguous);

  /// Puts element (firstRow + r, k) at out[r * rowStride + k * kStride].
  void read(Warp &warp, unsigned firstRow, unsigned rows, float *out, size_t rowStride,
            size_t kStride) const;

private:
  uint32_t offsetOf(unsigned row, unsigned k) const;

  uint32_t start;
  uint32_t leadingOffset;
  uint32_t strideOffset;
  Swizzle swizzle;
  FloatFormat format;
  bool rowsContiguous;
};

} // namespace tilec::emulator
