// How a `tcgen05.mma` instruction is told its formats and shape.
#pragma once

#include "mma/engine.h"

namespace tilec {

/// What follows `.kind::` in the instruction's name.
std::string_view tcgen05Kind(const MmaShape &shape);

/// The instruction descriptor, for the step from `k` of one CTA, or of a pair that each have this
/// shape.
uint32_t tcgen05Descriptor(const MmaShape &shape, bool isLhsKMajor, bool isRhsKMajor,
                           uint32_t k = 0, uint32_t ctas = 1);

/// Where an operand's block scales lie in tensor memory. An "index" is a row of the left operand or
/// a column of the right one.
///
/// A cell holds four scales that follow one another along k, and each quarter of the lanes has its
/// own copy of all the cells. With 256 indices, scale 6 of index 70 is byte 6 % 4 in lane 70 % 32
/// of column 10: the first four scales of all indices take 256 / 32 columns, and 70 / 32 is 2.
struct Tcgen05Scales {
  static constexpr uint32_t perCell = 4, lanes = 32, copies = 4;
  /// Fewer indices take the room of this many.
  static constexpr uint32_t leastIndices = 128;

  /// The column at which the instruction for `index`, and the step from `k`, finds its scales.
  static uint32_t columnOf(const MmaShape &shape, uint32_t indices, uint32_t index, uint32_t k);
};

} // namespace tilec
