#pragma once

#include "reference/evaluator.h"
#include "reference/inline_ptx.h"
#include "reference/memory.h"
#include "reference/perturbation.h"

#include <llvm/ADT/MapVector.h>

#include <chrono>

namespace tilec::reference {

/// How a rerun departs from the exact evaluation. It prints nothing, and looks for no race.
struct Variation {
  std::optional<Perturbation> perturbation = {};
  /// A tensor that starts with `filling` in every element.
  Operation *refilled = nullptr;
  Number filling = {};
};

/// Runs ops one at a time, keeping each value as a tile.
class Evaluator {
public:
  Evaluator(std::span<const tilec_argument> arguments, const Sizes &sizes, Mode mode,
            std::optional<Variation> variation = {})
      : arguments(arguments), sizes(sizes), computes(mode != Mode::CountOnly),
        samples(mode == Mode::Sample), variation(std::move(variation)) {}

  /// Runs `action`, and turns a fault into an error at the op that was being evaluated.
  LogicalResult guarded(function_ref<void()> action);
  void runKernel(hl::KernelOp kernel);
  void run(Operation *op);
  int64_t tilesOf(hl::LoopOp grid) const;
  /// Says whether the tile ran to its end. It stops at the deadline, and at an element that a tile
  /// which has not run might have written.
  bool runTile(hl::LoopOp grid, int64_t tile, std::optional<Perturbation> perturbation,
               std::chrono::steady_clock::time_point deadline);
  /// Evaluates just what a scalar needs.
  Number demand(Value value);

  Evaluation evaluation;
  Progress progress;
  /// Copies of an evaluator share these.
  std::shared_ptr<std::map<Operation *, Memory>> storage =
      std::make_shared<std::map<Operation *, Memory>>();
  std::map<Operation *, Memory> &memories = *storage;
  /// For each tensor that was read before it was written, the first op to do so.
  llvm::MapVector<Operation *, Operation *> unwrittenReads;

private:
  Perturbation *perturbation() {
    return variation && variation->perturbation ? &*variation->perturbation : nullptr;
  }
  /// Narrows an op's exact result to its dtype, with an added error if this run is perturbed.
  Number round(DType dtype, Number exact) {
    return perturbation() && dtypes[dtype].isFloat
               ? Number{.real = perturbation()->round(dtype, exact.real)}
               : narrowed(dtype, exact);
  }
  const Tile &tile(Value value) const { return tiles.find(value)->second; }
  int64_t integer(Value value) const { return tile(value).data[0].integer; }
  Shape integers(ValueRange values) const;
  /// The extents as a shape, each within its axis's size.
  Shape clipped(ValueRange extents, ArrayRef<int64_t> sizes) const;
  Tile zeros(const Shape &shape) const;
  /// The tile whose element at each point is the source's under `strides`.
  Tile gather(const Tile &source, const Shape &shape, ArrayRef<int64_t> strides) const;
  Tile crop(Value value, const Shape &shape) const;
  /// The elements of `like` that all of `values` have.
  Shape sharedShape(Value like, ValueRange values) const;

  // evaluator.cpp
  void declare(hl::TensorOp tensor);
  Tile compute(Operation *op);
  Tile pointwise(Operation *op);
  void inlinePtx(hl::InlinePtxOp op);
  void print(hl::PrintOp op);
  void expect(hl::ExpectOp op);
  void loop(hl::LoopOp op);

  // accesses.cpp
  Box boxOf(hl::Access access) const;
  void update(hl::AtomicOp op, const Box &box, Memory &memory, Tile &olds);
  void access(hl::Access op);

  // shapes.cpp
  Tile reshape(hl::ReshapeOp op);
  Tile broadcast(hl::BroadcastOp op);
  Tile slice(hl::SliceOp op);
  Tile take(hl::TakeOp op);
  Tile mask(hl::MaskOp op);
  Tile reduce(hl::ReduceOp op);
  /// For `hl.fold` too.
  void scan(Operation *op, ValueRange sources, size_t axis, Value extent, bool reverse);
  Tile applyScales(hl::DotOp op, const Tile &operand, size_t axis) const;
  Tile dot(hl::DotOp op);
  void sort(hl::SortOp op);
  Tile histogram(hl::HistogramOp op);

  std::span<const tilec_argument> arguments;
  const Sizes &sizes;
  bool computes, samples;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// While it samples, the elements that the current tile has stored.
  std::vector<std::pair<Memory *, int64_t>> stores;
  std::optional<Variation> variation;
  DenseMap<Value, Tile> tiles;
  std::map<Operation *, std::shared_ptr<const InlinePtx>> programs;
  Operation *current = nullptr;
  TileOrder order;
};

} // namespace tilec::reference
