// Layouts: which thread holds which element of a tile.
//
// Every size is a power of two, so an element's row-major position is a string of bits, some for
// each axis. In a 4x64 tile, bits 0-5 are the column and bits 6-7 the row. A layout is a linear map
// over GF(2) from the bits of (register, lane, warp) to those. For two warps:
//
//   lane bit    0  1   2   3   4     warp bit  0     register bit  0  1
//   moves by    4  8  16  32  64             128                   1  2
//
// Lane 17 (bits 0 and 4) of warp 1 thus starts at 4 ^ 64 ^ 128 = 196, which is row 3, column 4, and
// its four registers are that element and the next three. Each step is a single bit of its own, or
// 0 where threads hold copies. Registers take the bits that threads leave, in increasing order, so
// the threads' steps are the whole of a layout.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace tilec::layout {

inline constexpr int laneBits = 5;

/// A matrix times a vector: the XOR of the columns whose bits are set in `input`.
uint32_t multiply(std::span<const uint32_t> columns, uint32_t input);
/// How many of the columns are linearly independent.
int rank(std::vector<uint32_t> columns);

/// The set bits of `mask`, each alone, lowest first.
std::vector<uint32_t> bitsOf(uint32_t mask);
/// The bits of `value` under `mask`, packed together.
uint32_t extract(uint32_t value, uint32_t mask);
/// The low bits of `value`, spread out under `mask`: the inverse of `extract`.
uint32_t deposit(uint32_t value, uint32_t mask);

/// The bits of a position that belong to `axis`.
uint32_t axisMask(std::span<const int64_t> shape, size_t axis);
/// Where each bit of a position goes when the axes are put in `order`.
std::vector<uint32_t> transposition(std::span<const int64_t> shape, std::span<const int64_t> order);

struct Layout {
  /// Each thread holds runs of `width` neighbours, and consecutive threads consecutive runs.
  static Layout blocked(uint32_t elements, uint32_t width, int warps);

  std::span<const uint32_t> lanes() const { return std::span(threads).first(laneBits); }
  std::span<const uint32_t> warps() const { return std::span(threads).subspan(laneBits); }

  uint32_t laneMask() const { return multiply(lanes(), ~0U); }
  uint32_t warpMask() const { return multiply(warps(), ~0U); }
  uint32_t registerMask() const { return (elements - 1) & ~multiply(threads, ~0U); }
  /// The bits of the thread number that only pick a copy.
  uint32_t copyMask() const;

  uint32_t registerCount() const { return 1U << std::popcount(registerMask()); }
  /// Thread 0's position for a register.
  uint32_t position(uint32_t reg) const { return deposit(reg, registerMask()); }
  /// The register in which a thread that holds `position` has it.
  uint32_t registerAt(uint32_t position) const { return extract(position, registerMask()); }
  /// How many neighbours in a row each thread holds.
  uint32_t runLength() const { return 1U << std::countr_one(registerMask()); }

  /// The layout of the tile that lacks the position bits in `mask`: what a reduction along them
  /// gives, and what a broadcast along them takes.
  Layout without(uint32_t mask) const;
  /// The same elements in the same threads, with position bit `i` renamed to `columns[i]`.
  Layout mapped(std::span<const uint32_t> columns) const;

  auto operator<=>(const Layout &) const = default;

  uint32_t elements = 1;
  /// The step for each bit of the thread number: five for the lane, and then the warp's.
  std::vector<uint32_t> threads;
};

} // namespace tilec::layout
