// Bitonic sorting networks, and the layouts that make their steps cheap.
//
// A step pairs the positions that differ in one bit, its distance, and orders each pair in a
// direction that another bit gives. Sorting 8 keys takes these steps, where 0 is always ascending:
//
//   distance    1    2  1    4  2  1
//   direction   2    4  4    0  0  0
//
// The first three leave one half ascending and the other descending. To find only the least 4, the
// fourth step keeps the lesser of each pair, and the last two sort what is left. More keys are
// halved again and again in that way, so the least k of n cost about n log(k)^2, not n log(n)^2.
//
// A step costs least if its distance picks a register, and more if it picks a lane. It cannot pick
// a warp, so the keys get another layout first.
#pragma once

#include "layout/layout.h"

namespace tilec::layout {

/// A layout in which threads share a line along the bits `axis` only as far as they must, and each
/// holds runs of `width` neighbours if the tile is large enough.
Layout forSorting(uint32_t elements, uint32_t axis, uint32_t width, int warps);

struct SortingNetwork {
  /// Finds the least `count` keys, in order, of each line along the bits `axis`.
  SortingNetwork(const Layout &source, uint32_t axis, uint32_t count);

  struct Step {
    /// The layout that the keys must have.
    Layout layout;
    uint32_t distance, direction;
    /// Whether only the lesser of each pair is kept, so that positions lose the bit `distance`.
    bool halves;
  };

  /// Where each bit of a position goes before the first step. Keys may start in any order, so the
  /// distances that most steps have become those that pick registers.
  std::vector<uint32_t> renaming;
  std::vector<Step> steps;
  /// The layout that the last step leaves.
  Layout result;
};

} // namespace tilec::layout
