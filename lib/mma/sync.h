// The layouts in which `mma.sync` takes block scales, given the accumulator's.
#pragma once

#include "mma/engine.h"

namespace tilec {

/// Of the m x `count` scales of the left operand. The first two lanes of a quad each supply one of
/// its two rows.
layout::Layout syncLhsScales(MmaShape shape, uint32_t count, const layout::Layout &acc);

/// Of the `count` x n scales of the right operand. Every lane of a quad holds those of its column.
layout::Layout syncRhsScales(MmaShape shape, uint32_t count, const layout::Layout &acc);

} // namespace tilec
