#include "layout/shared.h"

#include <algorithm>
#include <limits>

namespace tilec::layout {

using Bits = std::vector<uint32_t>;

constexpr int chunkBytes = 16;
constexpr int cycleBytes = 128;

static int chunkBits(int elementBytes) {
  return std::countr_zero<uint32_t>(chunkBytes / elementBytes);
}

/// The position bits that `ldmatrix` needs inside a chunk, then those that pick its eight rows.
/// Empty if the layout does not have the shape of its result.
static Bits matrixBits(const Layout &layout, int elementBytes, bool transposed, uint32_t pair) {
  const Bits &lane = layout.threads;
  if (elementBytes == 4 && !transposed)
    return {lane[0], lane[1], lane[2], lane[3], lane[4]};
  if (elementBytes == 1 && !transposed && (pair & layout.registerMask()) &&
      (pair >> 1 & layout.registerMask()))
    return {pair >> 1, pair, lane[0], lane[1], lane[2], lane[3], lane[4]};
  if (elementBytes != 2 || !(pair & layout.registerMask()))
    return {};
  return transposed ? Bits{lane[2], lane[3], lane[4], pair, lane[0], lane[1]}
                    : Bits{pair, lane[0], lane[1], lane[2], lane[3], lane[4]};
}

/// The register bit that picks a half of each word of a fragment: the one just below lane bit 0's.
static uint32_t pairBit(const Layout &layout) { return layout.threads[0] >> 1; }

/// Whether `bits` are, in order, the lowest bits of the position in memory.
static bool startsChunk(std::span<const uint32_t> bits, const Swizzle &swizzle) {
  for (size_t i = 0; i < bits.size(); ++i)
    if (multiply(swizzle, bits[i]) != 1U << i)
      return false;
  return true;
}

/// The steps between the addresses that are served in one cycle, at best.
static std::span<const uint32_t> cycleSteps(const SharedAccess &access, int elementBytes) {
  int bytes = access.kind == SharedAccess::Kind::Vector
                  ? std::max(elementBytes << access.registerBits.size(), 4)
                  : chunkBytes;
  return std::span(access.addressSteps).first(std::countr_zero<uint32_t>(cycleBytes / bytes));
}

static bool useMatrix(SharedAccess &access, const SharedUse &use, const Swizzle &swizzle,
                      int elementBytes, bool transposed) {
  const Layout &layout = use.layout;
  Bits bits = matrixBits(layout, elementBytes, transposed, pairBit(layout));
  size_t inChunk = chunkBits(elementBytes);
  if (bits.empty() || !startsChunk(std::span(bits).first(inChunk), swizzle))
    return false;
  Bits registerBits;
  for (int bytes = elementBytes; bytes < 4; bytes *= 2)
    registerBits.push_back(pairBit(layout) * bytes / 2);
  // Up to two more register bits pick among four matrices, whose rows lanes 8 to 31 address.
  Bits matrices = bitsOf(layout.registerMask() & ~multiply(registerBits, ~0U));
  // An operand's words must be neighbouring registers. If they arrive so, none has to be moved.
  for (uint32_t first : {layout.threads[1] << 1, use.isLeftOperand ? layout.threads[4] << 1 : 0})
    if (auto found = std::ranges::find(matrices, first); found != matrices.end())
      std::rotate(matrices.begin(), found, found + 1);
  matrices.resize(std::min<size_t>(matrices.size(), 2));
  registerBits.insert(registerBits.end(), matrices.begin(), matrices.end());
  if (registerBits.size() <= access.registerBits.size())
    return false;

  access.kind = transposed ? SharedAccess::Kind::TransposedMatrix : SharedAccess::Kind::Matrix;
  access.registerBits = registerBits;
  matrices.resize(2);
  std::ranges::copy(matrices,
                    std::copy(bits.begin() + inChunk, bits.end(), access.addressSteps.begin()));
  return true;
}

SharedAccess::SharedAccess(const SharedUse &use, const Swizzle &swizzle, int elementBytes)
    : addressSteps(use.layout.threads) {
  const Layout &layout = use.layout;
  // A copy's vector must also be one in global memory.
  uint32_t available =
      use.kind == SharedUse::Kind::Copy ? layout.runLength() - 1 : layout.registerMask();
  for (int i = 0; i < chunkBits(elementBytes); ++i) {
    auto column = std::ranges::find(swizzle, 1U << i);
    if (column == swizzle.end() || !(available >> (column - swizzle.begin()) & 1))
      break;
    registerBits.push_back(1U << (column - swizzle.begin()));
  }
  if ((use.kind == SharedUse::Kind::Read || use.kind == SharedUse::Kind::MatrixWrite) &&
      !useMatrix(*this, use, swizzle, elementBytes, false))
    useMatrix(*this, use, swizzle, elementBytes, true);

  // Addresses conflict when they differ in their word but not in their bank.
  Bits words, banks;
  for (uint32_t step : cycleSteps(*this, elementBytes)) {
    words.push_back(multiply(swizzle, step) * elementBytes / 4);
    banks.push_back(words.back() % (cycleBytes / 4));
  }
  instructions = layout.registerCount() >> registerBits.size();
  int cyclesEach = std::max((elementBytes << registerBits.size()) / 4, 1);
  cycles = instructions * cyclesEach << (rank(words) - rank(banks));
}

/// The bits of a position: `first`, and then the others from the lowest.
static Bits completed(Bits first, uint32_t elements) {
  for (uint32_t bit : bitsOf((elements - 1) & ~multiply(first, ~0U)))
    first.push_back(bit);
  return first;
}

static Swizzle inOrder(const Bits &order) {
  Swizzle swizzle(order.size());
  for (size_t i = 0; i < order.size(); ++i)
    swizzle[std::countr_zero(order[i])] = 1U << i;
  return swizzle;
}

/// The swizzle whose chunks hold `first` and then the lowest other bits, with banks chosen
/// greedily. Two uses can always both be served, since two proper subspaces never cover a space.
static Swizzle swizzleStartingWith(const Bits &first, std::span<const SharedUse> uses,
                                   int elementBytes) {
  Bits order = completed(first, uses.front().layout.elements);
  Swizzle swizzle = inOrder(order);

  std::vector<SharedAccess> accesses;
  for (const SharedUse &use : uses)
    accesses.emplace_back(use, swizzle, elementBytes);
  int shift = chunkBits(elementBytes);
  constexpr uint32_t banks = cycleBytes / chunkBytes;
  // Counts the different banks in each use's cycle. A bit not yet visited adds none.
  auto spread = [&] {
    int total = 0;
    for (const SharedAccess &access : accesses) {
      Bits columns;
      for (uint32_t step : cycleSteps(access, elementBytes))
        columns.push_back((multiply(swizzle, step) >> shift) % banks);
      total += rank(columns);
    }
    return total;
  };
  for (size_t i = shift + std::countr_zero(banks); i < order.size(); ++i) {
    uint32_t &column = swizzle[std::countr_zero(order[i])];
    uint32_t best = column;
    int bestSpread = spread();
    for (uint32_t bank = 1; bank < banks; ++bank) {
      column = 1U << i | bank << shift;
      if (int candidate = spread(); candidate > bestSpread) {
        best = column;
        bestSpread = candidate;
      }
    }
    column = best;
  }
  return swizzle;
}

/// The order in which each instruction of `layout` covers one run of memory, lane after lane.
static Swizzle inOrderOfLanes(const Layout &layout, int elementBytes) {
  Bits first = bitsOf(layout.registerMask());
  first.resize(std::min<size_t>(first.size(), chunkBits(elementBytes)));
  std::ranges::remove_copy(layout.lanes(), std::back_inserter(first), 0);
  return inOrder(completed(first, layout.elements));
}

Swizzle chooseSwizzle(std::span<const SharedUse> uses, int elementBytes) {
  // Another CTA's memory is reached as global memory is, where scattered lanes cost far more than
  // the writer's bank conflicts.
  if (auto remote = std::ranges::find(uses, SharedUse::Kind::RemoteRead, &SharedUse::kind);
      remote != uses.end())
    return inOrderOfLanes(remote->layout, elementBytes);

  // Row-major chunks are always tried, and are the only kind that a copy can fill.
  std::vector<Bits> candidates{{}};
  auto isCopy = [](const SharedUse &use) { return use.kind == SharedUse::Kind::Copy; };
  if (std::ranges::none_of(uses, isCopy)) {
    uint32_t common = ~0U;
    for (const SharedUse &use : uses) {
      common &= use.layout.registerMask();
      candidates.push_back(bitsOf(use.layout.registerMask()));
      for (bool transposed : {false, true})
        candidates.push_back(matrixBits(use.layout, elementBytes, transposed, pairBit(use.layout)));
    }
    candidates.push_back(bitsOf(common));
  }

  Swizzle best;
  int bestCost = std::numeric_limits<int>::max();
  for (Bits &first : candidates) {
    first.resize(std::min<size_t>(first.size(), chunkBits(elementBytes)));
    std::erase(first, 0);
    Swizzle swizzle = swizzleStartingWith(first, uses, elementBytes);
    int cost = 0;
    for (const SharedUse &use : uses) {
      SharedAccess access(use, swizzle, elementBytes);
      cost += access.cycles + access.instructions;
    }
    if (cost < bestCost) {
      best = swizzle;
      bestCost = cost;
    }
  }
  return best;
}

} // namespace tilec::layout
