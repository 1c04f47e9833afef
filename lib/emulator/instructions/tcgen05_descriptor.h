// The kinds of tcgen05.mma, and the 32-bit descriptor that gives one its shape and types.
#pragma once

#include "emulator/instructions/matrix_product.h"

namespace tilec::emulator {

struct InstructionDescriptor {
  /// `kind` is the modifier: "kind::f16". Faults on a malformed descriptor.
  InstructionDescriptor(uint32_t bits, std::string_view kind, unsigned ctas,
                        const std::optional<BlockScaling> &scaling);

  /// Those of a CTA pair are for both CTAs together.
  unsigned m, n;
  Type aType, bType;
  bool negates, aTransposed, bTransposed;
  bool saturates = false;
  /// For a block-scaled product: the scales' type, and the first byte to use in each cell.
  bool scalesAreUe8m0 = false;
  unsigned aScaleByte = 0, bScaleByte = 0;
};

} // namespace tilec::emulator
