// How a `tcgen05.mma` instruction is told its formats and shape.
#pragma once

#include "mma/engine.h"

namespace tilec {

/// What follows `.kind::` in the instruction's name.
std::string_view tcgen05Kind(const MmaShape &shape);

/// The instruction descriptor, for one CTA or for a pair of them that each have this shape.
uint32_t tcgen05Descriptor(const MmaShape &shape, bool isLhsKMajor, bool isRhsKMajor,
                           uint32_t ctas = 1);

} // namespace tilec
