#include "emulator/tensor_memory.h"

#include <algorithm>
#include <cstring>

namespace tilec::emulator {
namespace {

constexpr uint32_t laneCount = 128;
constexpr uint32_t columnCount = 512;
constexpr uint32_t columnBytes = laneCount * sizeof(uint32_t);

std::string nameOfCell(uint32_t offset) {
  return concat("tensor memory at lane ", offset % columnBytes / sizeof(uint32_t), ", column ",
                offset / columnBytes);
}

} // namespace

TensorMemory::TensorMemory(const Kernel &kernel)
    : kernel(kernel), cells(kernel, sizeof(Run), nameOfCell) {}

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
  cells.checkIdle(access, found->first * columnBytes, found->columns * columnBytes);
  allocations.erase(found);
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
  for (const auto &[earlier, stamp] : started) {
    bool sharesLanes =
        earlier.firstLane == product.firstLane || std::max(earlier.m, product.m) == laneCount;
    if (stamp.agent == access.stamp.agent && sharesLanes &&
        earlier.firstColumn < product.firstColumn + product.n &&
        product.firstColumn < earlier.firstColumn + earlier.n)
      fail("race on an accumulator in tensor memory: this m", product.m, "n", product.n, "k",
           product.k, " product is not ordered after the m", earlier.m, "n", earlier.n, "k",
           earlier.k, " one by ", describe(stamp, kernel),
           ", since their shapes, kinds or addresses differ; it needs ", remedy(stamp));
  }
  started.emplace_back(product, access.stamp);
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
