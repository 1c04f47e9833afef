// What TMA can do, and the tensor maps that it needs for it.
#pragma once

#include "config/target.h"
#include "passes/analysis/facts.h"

namespace tilec {

/// TMA takes 32-bit coordinates. Below this size, one that is clamped to it is still out of range
/// at both ends of a tile.
inline constexpr int64_t maxTmaSize = int64_t{1} << 30;
/// In elements. TMA takes strides below 2^40 bytes.
inline constexpr int64_t maxTmaStride = int64_t{1} << 36;
inline constexpr size_t maxTmaRank = 5;
/// The rows of a TensorBox's window, and the stride in bytes at which that many rows span 2^64.
inline constexpr int64_t windowRows = int64_t{1} << 30, wrappingStride = int64_t{1} << 34;

/// Why TMA cannot make a padded access in a launch, or would make it wrongly.
std::optional<std::string> tmaObstacle(hl::Access access, const Target &target, Facts &facts);

/// The axes of the tile that may be neither whole nor end at the tensor's edge.
SmallVector<size_t> raggedAxes(hl::Access access, Facts &facts);

/// Whether TMA can stop where the tile does. A load for which it cannot needs a mask afterwards.
bool canStopInTime(hl::Access access, Facts &facts);

/// The extents to give TMA, with constants made before `access`: all are whole but one at which TMA
/// both must and can stop.
SmallVector<Value> tmaExtents(hl::Access access, Facts &facts);

/// Whether no two iterations of `loop` reach the same element through `access`.
bool isApartInEachIteration(hl::Access access, scf::ForOp loop);

/// How TMA sees a tensor. A tile that is larger than the box takes several copies.
///
/// TMA stops only at the edge of a dimension. So for a tile that may end anywhere, the map replaces
/// that dimension with a window of 2^30 rows, and a tile of n rows starts n before the window's
/// edge. Two more dimensions, outermost, bring the address back to the tile. With a stride of s
/// bytes from row to row, and a tile that ends at row `end`:
///
///   dimension   stride     coordinate
///   rewind      2^34 - s   2^30
///   end         s          end
///   window      s          2^30 - n
///
/// That makes 2^64 + (end - n) s, and addresses wrap at 2^64. Moving the map's base back would save
/// a dimension, but TMA can fault on a base that is not mapped, even if it reads nothing there.
struct TensorBox {
  /// Of an `hlgpu.push` or `hlgpu.store_async`, once its buffer has a swizzle width.
  explicit TensorBox(hl::Access access);
  bool operator==(const TensorBox &) const = default;

  Value tensor;
  /// For each dimension of the tensor.
  SmallVector<int> sizes;
  int swizzleWidth;

  struct Window {
    bool operator==(const Window &) const = default;
    int64_t axis, dim, length;
    /// Where the map has no room for two more dimensions, it leaves out these, along which the tile
    /// does not run. The dimension `end` then has a stride of 16 bytes, and takes their offsets
    /// too.
    SmallVector<int64_t> folded;
  };
  std::optional<Window> window;
};

/// The different ones, in the order in which the launch takes their tensor maps.
SmallVector<TensorBox> tensorBoxesOf(hlgpu::LaunchOp launch);

} // namespace tilec
