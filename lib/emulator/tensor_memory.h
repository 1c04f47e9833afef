// Blackwell's tensor memory: 128 lanes by 512 columns of 32-bit cells.
#pragma once

#include "emulator/checked_memory.h"

namespace tilec::emulator {

class TensorMemory {
public:
  static constexpr unsigned laneCount = 128;
  /// Every instruction touches a column in runs of this many lanes, so a run is the unit here.
  static constexpr unsigned runLanes = 16;
  using Run = std::array<uint32_t, runLanes>;

  /// The cells of a matrix. One of 64 rows leaves half of the lanes to another.
  struct Region {
    uint32_t firstLane, firstColumn, rows, columns;

    bool operator==(const Region &) const = default;
    bool overlaps(const Region &other) const;
  };

  /// What decides whether the hardware runs two tcgen05.mmas in order.
  struct Product {
    Region accumulator;
    uint32_t m, k;
    std::string_view kind;

    bool operator==(const Product &) const = default;
  };

  TensorMemory(const Kernel &kernel, unsigned rank);

  void reset();
  /// Gives the first column. `entropy` picks among the free places, since hardware promises none.
  uint32_t allocate(const Access &access, uint64_t columns, uint64_t entropy);
  void deallocate(const Access &access, uint64_t address, uint64_t columns);
  /// Faults unless every access to some columns happens before `access`.
  void checkIdle(const Access &access, uint32_t first, uint32_t columns) const;
  void relinquish() { mayAllocate = 0; }
  /// The instruction that made an allocation that is still live.
  std::optional<Stamp> leak() const;

  /// Faults if `product` shares cells with an unfinished one that the hardware does not order
  /// before it, which is any that differs from it.
  void start(const Access &access, const Product &product);
  /// Faults if the warp has an unfinished product whose accumulator overlaps `region`.
  void checkNoProduct(const Access &access, const Region &region) const;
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
