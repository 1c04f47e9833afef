// What TMA can do, and the tensor maps that it needs for it.
#pragma once

#include "config/target.h"
#include "passes/analysis/facts.h"

namespace tilec {

/// TMA takes 32-bit coordinates. Below this size, one that is clamped to it is still out of range
/// at both ends of a tile.
inline constexpr int64_t maxTmaSize = int64_t{1} << 30;

/// Why TMA cannot make a padded load or store in a launch, or would make it wrongly.
std::optional<std::string> tmaObstacle(hl::Access access, const Target &target, Facts &facts);

/// Whether each axis of the tile is whole, or else ends at the tensor's edge. TMA stops nowhere
/// else, so any other load needs a mask afterwards.
bool stopsAtTheEdge(hl::Access access, Facts &facts);

/// How TMA sees a tensor. A tile that is larger than the box takes several copies.
struct TensorBox {
  /// Of an `hlgpu.push` or `hlgpu.store_async`, once its buffer has a span.
  explicit TensorBox(hl::Access access);
  bool operator==(const TensorBox &) const = default;

  Value tensor;
  /// For each dimension of the tensor.
  SmallVector<int> sizes;
  int span;
};

/// The different ones, in the order in which the launch takes their tensor maps.
SmallVector<TensorBox> tensorBoxesOf(hlgpu::LaunchOp launch);

} // namespace tilec
