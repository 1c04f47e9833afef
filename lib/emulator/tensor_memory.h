// Blackwell's tensor memory: 128 lanes by 512 columns of 32-bit cells.
#pragma once

#include "emulator/checked_memory.h"

namespace tilec::emulator {

class TensorMemory {
public:
  /// Every instruction touches a column in runs of this many lanes, so a run is the unit here.
  static constexpr unsigned runLanes = 16;
  using Run = std::array<uint32_t, runLanes>;

  /// The accumulator and the shape of a tcgen05.mma. Its K tells the kinds apart too.
  struct Product {
    bool operator==(const Product &) const = default;
    uint32_t firstLane, firstColumn, m, n, k;
  };

  explicit TensorMemory(const Kernel &kernel);

  void reset();
  /// Gives the first column. `entropy` picks among the free places, since hardware promises none.
  uint32_t allocate(const Access &access, uint64_t columns, uint64_t entropy);
  void deallocate(const Access &access, uint64_t address, uint64_t columns);
  void relinquish() { mayAllocate = 0; }
  /// The instruction that made an allocation that is still live.
  std::optional<Stamp> leak() const;

  /// Faults if `product` shares cells with an unfinished one that the hardware does not order
  /// before it, which is any that differs from it.
  void start(const Access &access, const Product &product);
  Run read(const Access &access, uint32_t firstLane, uint32_t column);
  void write(const Access &access, uint32_t firstLane, uint32_t column, const Run &run);

private:
  struct Allocation {
    uint32_t first;
    uint32_t columns;
    Stamp stamp;
  };

  bool isAllocated(uint32_t column) const;
  uint32_t locate(uint32_t firstLane, uint32_t column) const;

  const Kernel &kernel;
  CheckedMemory cells;
  std::vector<Allocation> allocations;
  /// The latest of each different product that may not have finished.
  std::vector<std::pair<Product, Stamp>> started;
  /// The most columns that the next allocation may ask for.
  uint32_t mayAllocate = 0;
};

} // namespace tilec::emulator
