#include "emulator/tensor_memory.h"

#include <algorithm>
#include <cstring>

namespace tilec::emulator {
namespace {

constexpr uint32_t columnCount = 512;
constexpr uint32_t columnBytes = TensorMemory::laneCount * sizeof(uint32_t);

std::string nameOfCell(uint32_t offset) {
  return concat("tensor memory at lane ", offset % columnBytes / sizeof(uint32_t), ", column ",
                offset / columnBytes);
}

} // namespace

bool TensorMemory::Region::overlaps(const Region &other) const {
  bool sharesLanes = firstLane == other.firstLane || std::max(rows, other.rows) == laneCount;
  return sharesLanes && firstColumn < other.firstColumn + other.columns &&
         other.firstColumn < firstColumn + columns;
}

TensorMemory::TensorMemory(const Kernel &kernel, unsigned rank)
    : kernel(kernel), cells(kernel, rank, sizeof(Run), nameOfCell) {}

void TensorMemory::reset() {
  allocations.clear();
  started.clear();
  mayAllocate = columnCount;
}

bool TensorMemory::isAllocated(uint32_t column) const {
  return std::ranges::any_of(
      allocations, [&](const Allocation &each) { return column - each.first < each.columns; });
}

uint32_t TensorMemory::allocate(const Access &access, uint64_t columns, uint64_t entropy) {
  if (!std::has_single_bit(columns) || columns < 32 || columns > columnCount)
    fail("tensor memory comes in powers of two from 32 to 512 columns, not ", columns);
  if (mayAllocate == 0)
    fail("tensor memory is allocated after tcgen05.relinquish_alloc_permit");
  if (columns > mayAllocate)
    fail("an allocation of ", columns, " columns follows a smaller one of ", mayAllocate);
  mayAllocate = columns;
  cells.reserve(columnCount * columnBytes);
  // Sizes never grow, so a place whose first column is free is free throughout.
  for (uint32_t i = 0, places = columnCount / columns; i < places; ++i) {
    uint32_t first = (entropy % places + i) % places * columns;
    if (isAllocated(first))
      continue;
    allocations.push_back({first, uint32_t(columns), access.stamp});
    cells.forget(first * columnBytes, columns * columnBytes);
    return first;
  }
  fail("deadlock: the CTA itself holds so much tensor memory that ", columns,
       " more columns are not free");
}

void TensorMemory::deallocate(const Access &access, uint64_t address, uint64_t columns) {
  auto found = std::ranges::find(allocations, address, &Allocation::first);
  if (found == allocations.end() || found->columns != columns)
    fail("no allocation of ", columns, " columns of tensor memory begins at ", hex(address));
  checkIdle(access, found->first, found->columns);
  allocations.erase(found);
}

void TensorMemory::checkIdle(const Access &access, uint32_t first, uint32_t columns) const {
  cells.checkIdle(access, first * columnBytes, columns * columnBytes);
}

std::optional<Stamp> TensorMemory::leak() const {
  return allocations.empty() ? std::nullopt : std::optional(allocations.front().stamp);
}

uint32_t TensorMemory::locate(uint32_t firstLane, uint32_t column) const {
  if (firstLane >= laneCount || !isAllocated(column))
    fail("out-of-bounds access to tensor memory: lane ", firstLane, ", column ", column,
         " is not allocated");
  if (firstLane % runLanes != 0)
    fail("misaligned access to tensor memory: lane ", firstLane, " is not a multiple of 16");
  return column * columnBytes + firstLane * sizeof(uint32_t);
}

void TensorMemory::start(const Access &access, const Product &product) {
  // A race with another warp's product is found in the cells, as any other race is.
  std::erase_if(started, [&](const auto &each) {
    return each.second.agent == access.stamp.agent &&
           (each.first == product || access.knows(each.second));
  });
  auto shapeOf = [](const Product &each) {
    return concat("m", each.m, "n", each.accumulator.columns, "k", each.k);
  };
  for (const auto &[earlier, stamp] : started)
    if (stamp.agent == access.stamp.agent && earlier.accumulator.overlaps(product.accumulator))
      fail("race on an accumulator in tensor memory: this ", shapeOf(product),
           " product is not ordered after the ", shapeOf(earlier), " one by ",
           describe(stamp, kernel, access.rank()),
           ", since their shapes, kinds or addresses differ; it needs ",
           remedy(stamp, access.rank()));
  started.emplace_back(product, access.stamp);
}

void TensorMemory::checkNoProduct(const Access &access, const Region &region) const {
  for (const auto &[product, stamp] : started)
    if (stamp.agent == access.stamp.agent && stamp.time > access.known.clock[stamp.agent] &&
        product.accumulator.overlaps(region))
      fail("race on tensor memory at column ",
           std::max(region.firstColumn, product.accumulator.firstColumn),
           ": this access is not ordered after the write by ",
           explain(stamp, kernel, access.rank()));
}

TensorMemory::Run TensorMemory::read(const Access &access, uint32_t firstLane, uint32_t column) {
  Run run;
  std::memcpy(run.data(), cells.read(access, locate(firstLane, column), sizeof(Run)), sizeof(Run));
  return run;
}

void TensorMemory::write(const Access &access, uint32_t firstLane, uint32_t column,
                         const Run &run) {
  cells.write(access, locate(firstLane, column), sizeof(Run), run.data());
}

} // namespace tilec::emulator
