#include "layout/conversion.h"

#include <algorithm>

namespace tilec::layout {

/// Whether each thread bit that picks data in `from` picks the same data in `to`.
static bool staysPut(std::span<const uint32_t> from, std::span<const uint32_t> to) {
  return std::ranges::equal(from, to, [](uint32_t a, uint32_t b) { return a == 0 || a == b; });
}

/// In a matrix, the two halves of a word and lane bits 0 and 1 pick the column, and the rest the
/// row.
static bool columnsBecomeRows(const Layout &from, const Layout &to) {
  return (to.threads[2] & from.registerMask()) && from.threads[0] && from.threads[1] &&
         from.threads[0] == to.threads[3] && from.threads[1] == to.threads[4];
}

Conversion::Conversion(const Layout &from, const Layout &to, int elementBytes)
    : kind(Kind::Shared), choiceMask(from.registerMask() & ~to.registerMask()) {
  // Each choice doubles the shuffles, so past a few the wide accesses of shared memory win, even
  // with their barrier.
  constexpr uint32_t mostShuffles = 16;
  uint32_t shuffles = to.registerCount() << std::popcount(choiceMask);
  if (staysPut(from.threads, to.threads))
    kind = Kind::Rename;
  else if (elementBytes == 2 && std::ranges::equal(from.warps(), to.warps()) &&
           columnsBecomeRows(from, to) && columnsBecomeRows(to, from))
    kind = Kind::Transpose;
  else if (staysPut(from.warps(), to.warps()) && (!choiceMask || shuffles <= mostShuffles))
    kind = Kind::Shuffle;
}

} // namespace tilec::layout
