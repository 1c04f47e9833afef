#include "layout/sorting.h"

#include <algorithm>

namespace tilec::layout {

Layout forSorting(uint32_t elements, uint32_t axis, uint32_t width, int warps) {
  uint32_t across = (elements - 1) & ~axis, run = width - 1, taken = 0;
  size_t threadBits = laneBits + std::countr_zero(static_cast<uint32_t>(warps));
  for (uint32_t bits : {across & ~run, axis & ~run, across & run, axis & run})
    for (uint32_t bit : bitsOf(bits))
      if (static_cast<size_t>(std::popcount(taken)) < threadBits)
        taken |= bit;
  // Lanes come first, and can exchange keys without shared memory.
  Layout layout{elements, bitsOf(taken & axis)};
  for (uint32_t bit : bitsOf(taken & across))
    layout.threads.push_back(bit);
  layout.threads.resize(threadBits);
  return layout;
}

namespace {

/// A step, with its bits numbered as they are before anything is halved.
struct Pairing {
  uint32_t distance, direction;
  bool halves;
};

} // namespace

static std::vector<Pairing> bitonicPairings(uint32_t axis, uint32_t count) {
  std::vector<uint32_t> bits = bitsOf(axis);
  size_t levels = bits.size(), kept = std::min<size_t>(std::countr_zero(count), levels);
  bits.push_back(0);
  std::vector<Pairing> pairings;
  for (size_t level = 0; level < levels; ++level) {
    if (level >= kept)
      pairings.push_back({bits[level], 0, /*halves=*/true});
    for (size_t i = std::min(level + 1, kept); i-- > 0;)
      pairings.push_back({bits[i], bits[level + 1], /*halves=*/false});
  }
  return pairings;
}

/// The bits of `mask`, from the one that is needed last, or never, to the one that is needed next.
static std::vector<uint32_t> byNextUse(uint32_t mask, std::span<const Pairing> ahead) {
  std::vector<uint32_t> bits = bitsOf(mask);
  std::ranges::sort(bits, std::greater(), [&](uint32_t bit) {
    return std::pair(std::ranges::find(ahead, bit, &Pairing::distance), bit);
  });
  return bits;
}

/// Gives warps the bits that are needed last, lanes the next, and leaves registers those that are
/// needed soon. Warps hold copies rather than have fewer than `leastInWarp` bits to themselves.
static void redistribute(std::vector<uint32_t> &threads, uint32_t present, size_t leastInWarp,
                         std::span<const Pairing> ahead) {
  std::vector<uint32_t> bits = byNextUse(present, ahead);
  size_t spare = bits.size() - std::min(bits.size(), leastInWarp);
  size_t forWarps = std::min(threads.size() - laneBits, spare);
  size_t forLanes = std::min<size_t>(laneBits, bits.size() - forWarps);
  std::ranges::fill(threads, 0);
  std::reverse_copy(bits.begin(), bits.begin() + forWarps, threads.begin() + laneBits);
  std::reverse_copy(bits.begin() + forWarps, bits.begin() + forWarps + forLanes, threads.begin());
}

SortingNetwork::SortingNetwork(const Layout &source, uint32_t axis, uint32_t count)
    : renaming(bitsOf(source.elements - 1)) {
  uint32_t next = axis & -axis;
  for (uint32_t holders : {source.registerMask(), source.laneMask(), source.warpMask()})
    for (uint32_t bit : bitsOf(holders & axis)) {
      renaming[std::countr_zero(bit)] = next;
      next <<= 1;
    }

  // With two runs of `count` in a warp, each halving needs only one trip through shared memory.
  // That is worth some copies, up to eight keys for each lane.
  size_t leastInWarp = std::clamp(std::countr_zero(count) + 1, laneBits, laneBits + 3);
  Layout layout = source.mapped(renaming);
  uint32_t present = source.elements - 1;
  std::vector<Pairing> pairings = bitonicPairings(axis, count);
  for (std::span<const Pairing> ahead = pairings; !ahead.empty();) {
    auto [distance, direction, halves] = ahead.front();
    if (layout.warpMask() & distance)
      redistribute(layout.threads, present, leastInWarp, ahead);
    steps.push_back({layout.without(~present & (source.elements - 1)), extract(distance, present),
                     extract(direction, present), halves});
    ahead = ahead.subspan(1);
    if (!halves)
      continue;
    // Two lanes that compared keys would go on to repeat each other. They split the rest instead.
    present &= ~distance;
    std::vector<uint32_t> inRegisters = byNextUse(layout.registerMask() & present, ahead);
    std::ranges::replace(layout.threads, distance, inRegisters.empty() ? 0 : inRegisters.front());
  }
  result = layout.without(~present & (source.elements - 1));
}

} // namespace tilec::layout
