#include "layout/conversion.h"

#include <algorithm>

namespace tilec::layout {

/// Whether each thread bit that picks data in `from` picks the same data in `to`.
static bool staysPut(std::span<const uint32_t> from, std::span<const uint32_t> to) {
  return std::ranges::equal(from, to, [](uint32_t a, uint32_t b) { return a == 0 || a == b; });
}

Conversion::Conversion(const Layout &from, const Layout &to)
    : kind(Kind::Shared), choiceMask(from.registerMask() & ~to.registerMask()) {
  // Each choice doubles the shuffles, so past a few the wide accesses of shared memory win, even
  // with their barrier.
  constexpr uint32_t mostShuffles = 16;
  uint32_t shuffles = to.registerCount() << std::popcount(choiceMask);
  if (staysPut(from.threads, to.threads))
    kind = Kind::Rename;
  else if (staysPut(from.warps(), to.warps()) && (!choiceMask || shuffles <= mostShuffles))
    kind = Kind::Shuffle;
}

} // namespace tilec::layout
