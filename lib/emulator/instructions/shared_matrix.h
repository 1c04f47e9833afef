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
  SharedMatrix(Warp &warp, uint64_t descriptor, Generation generation, Type type,
               bool rowsContiguous);

  /// The matrix at the same place in the CTA of rank `other`.
  SharedMatrix in(unsigned other) const;
  /// Puts element (firstRow + r, k) at out[r * rowStride + k * kStride].
  void read(unsigned firstRow, unsigned rows, float *out, size_t rowStride, size_t kStride) const;
  /// The 16 bytes that begin with element (row, k). No swizzle breaks them up.
  const uint32_t *piece(const Access &access, unsigned row, unsigned k) const;

private:
  uint32_t offsetOf(unsigned row, unsigned k) const;

  Warp &warp;
  unsigned rank;
  uint32_t start;
  uint32_t leadingOffset;
  uint32_t strideOffset;
  Swizzle swizzle;
  Type type;
  bool rowsContiguous;
};

} // namespace tilec::emulator
