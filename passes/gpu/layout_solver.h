#pragma once

#include "layout/sorting.h"
#include "passes/analysis/facts.h"

#include <llvm/ADT/EquivalenceClasses.h>

namespace tilec {

using layout::Layout;

/// Decides the layouts of a role's tiles, without changing it. It cannot fail: where two
/// decisions disagree, there will be a conversion.
class LayoutSolver {
public:
  explicit LayoutSolver(hlgpu::RoleOp role);

  /// Whether the tile is better recomputed in each layout that needs it than converted.
  bool isCheap(Value tile) const { return cheap.contains(tile); }
  /// Whether `op` reads a tensor that atomics change, so that two reads of it may differ.
  bool isVolatile(Operation *op) const;
  /// Each warp has all of a small tile beside large ones, and so moves it about with no barrier.
  bool fitsInWarp(int64_t elements) const {
    return elements <= 128 && 16 * elements <= largestTile;
  }
  /// The layout that a tile is kept in. For a cheap one, the layout that suits it on its own.
  Layout layoutOf(Value tile);
  /// The layout in which `op` produces its result, or a store or sort takes its value. It differs
  /// from `layoutOf` where that would not work, or would waste bandwidth.
  Layout workingLayout(Operation *op);

  /// The layout in which the threads of `role` write and read a buffer in tensor memory.
  static Layout tensorMemoryLayout(Value buffer, hlgpu::RoleOp role);
  /// The layout that a pointwise or shape op needs of an operand, to give `result`.
  static Layout operandLayout(Operation *op, const Layout &result);
  /// The steps of a sort that takes its keys in that layout.
  static layout::SortingNetwork networkOf(hlgpu::SortOp sort, const Layout &keys);

private:
  int warpsNeeding(Value operand);
  bool makesCheap(Operation *op);
  std::optional<Layout> asBroadcast(Value tile);
  void tie(Value a, Value b);
  std::optional<Layout> decided(Value tile);
  void seed(Value tile, const Layout &layout);
  void seedFromMmas();
  void seedFromSort(hlgpu::SortOp sort);
  Layout preferred(Value tile);
  Layout forSorting(hlgpu::SortOp sort);
  bool reducesRowsInItsLoop(Value tile);
  SmallVector<hl::Access> accessesOf(Value tile);
  Layout coalesced(RankedTensorType type, ArrayRef<hl::Access> accesses);
  bool isEfficient(hl::Access access, const Layout &layout);
  Layout accumulator(hlgpu::MmaOp mma);

  hlgpu::RoleOp role;
  Facts facts;
  int64_t largestTile = 1;
  bool chainsMmas = false;
  DenseSet<Value> cheap;
  /// The arguments that the role has atomics on.
  DenseSet<Operation *> updated;
  llvm::EquivalenceClasses<Value> groups;
  /// By each group's leader.
  DenseMap<Value, Layout> layouts;
};

} // namespace tilec
