// What can be proved about integers, and what follows for the accesses that use them.
#pragma once

#include "dialects/hlgpu/dialect.h"

#include <llvm/Support/KnownBits.h>

namespace tilec {

/// What a loop from 0 to `cdiv(length, block)` walks over. Inside it, `length` is positive.
struct Blocks {
  Value length;
  int64_t block;
};
std::optional<Blocks> blocksCountedBy(Value count);
std::optional<Blocks> blocksOf(scf::ForOp loop);

/// What `hl::require` has promised of an i64. It is kept in attributes of the op that gives the
/// value.
struct Required {
  static Required of(Value value);
  void attachTo(Value value) const;
  bool operator==(const Required &) const = default;

  int64_t least = INT64_MIN, most = INT64_MAX, multiple = 1;
};

/// Answers are worked out on demand and remembered, so the values asked about must outlive it.
/// Those about a tile hold for all its elements, and for its padding too.
class Facts {
public:
  int64_t min(Value value) { return of(value).range.smin().getSExtValue(); }
  int64_t max(Value value) { return of(value).range.smax().getSExtValue(); }
  /// `value` modulo a power of two, if that is always the same.
  std::optional<int64_t> residue(Value value, int64_t modulus);
  bool isAtMost(Value a, Value b, int depth = 0);
  int64_t maxIterations(scf::ForOp loop);
  /// Like `blocksOf`, but the loop may be a piece that walks over only some of the blocks.
  std::optional<Blocks> blocksAround(scf::ForOp loop, int depth = 0);

  /// The most elements that `access` can move as one aligned vector that is wholly valid or wholly
  /// not.
  int64_t alignedWidth(hl::Access access) { return width(access, false); }
  /// Likewise, but a load from an input may be off alignment by a constant, and then read the two
  /// aligned vectors that it straddles.
  int64_t shiftedWidth(hl::Access access) { return width(access, true); }
  /// Why `access` cannot move `width` elements as one vector, in either of those ways.
  std::optional<std::string> vectorObstacle(hl::Access access, int64_t width, bool mayShift);

private:
  struct Fact {
    ConstantIntRanges range;
    llvm::KnownBits bits;
  };

  Fact of(Value value, int depth = 0);
  Fact derive(Value value, int depth);
  std::optional<Blocks> blocksNumberedBy(Value id, int depth);
  int64_t leastLengthLeft(Operation *op, int depth);
  int64_t width(hl::Access access, bool mayShift);

  DenseMap<Value, Fact> known;
};

/// The widest access to global memory, in bytes.
inline constexpr int64_t vectorBytes = 16;

/// The most elements of a tile that one access could move.
inline int64_t widestVector(RankedTensorType tile) {
  int64_t row = tile.getRank() ? tile.getShape().back() : 1;
  return std::min(vectorBytes / hl::elementBytes(tile.getElementType()), row);
}

} // namespace tilec
