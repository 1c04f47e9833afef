// A sort of values becomes a sort of integer keys. From its top bit down, a key has
//
//   the rank       a number that orders the values as the sort should
//   the position   which orders equal values, and so makes any network stable
//   the sign       of a float, since -0 and 0 have one rank
//
// The values and indices are then read back out of the sorted keys, so nothing else has to move.
#include "passes/analysis/facts.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

namespace tilec {

#define GEN_PASS_DEF_EXPANDSORTS
#include "passes/passes.h.inc"

using arith::CmpIPredicate;
using Tiles = SmallVector<Value>;

static unsigned widthOf(Value tile) { return getElementTypeOrSelf(tile).getIntOrFloatBitWidth(); }

namespace {

class SortExpander {
public:
  SortExpander(hl::SortOp op, Facts &facts);
  void run();

private:
  Value number(Value like, uint64_t bits) {
    return b.splat(like.getType(),
                   arith::ConstantIntOp::create(b, getElementTypeOrSelf(like),
                                                APInt(64, bits).trunc(widthOf(like))));
  }
  template <typename Op>
  Value with(Value tile, uint64_t bits) {
    return b.createOrFold<Op>(tile, number(tile, bits));
  }
  Value lowBits(Value tile, unsigned count) {
    return with<arith::AndIOp>(tile, llvm::maskTrailingOnes<uint64_t>(count));
  }
  Value resized(Value tile, unsigned width);

  Value rankOf(Value bits);
  Value valueOf(Value rank, Value sign);
  Tiles keys();

  hl::SortOp op;
  Facts &facts;
  TileBuilder b;
  /// Null for integers.
  FloatType real;
  /// The bits of a rank, and those below it that no value has: bf16 leaves out 16 of an f32's.
  unsigned rankBits, unusedBits = 0;
  unsigned positionBits = 0, signBits = 0;
  /// The rank of the value 0. Ranks have no sign, and run from there down and up.
  uint64_t zeroRank;
};

} // namespace

SortExpander::SortExpander(hl::SortOp op, Facts &facts)
    : op(op), facts(facts), b(op), real(dyn_cast<FloatType>(getElementTypeOrSelf(op.getSource()))) {
  Value source = op.getSource();
  if (real) {
    if (auto widening = source.getDefiningOp<arith::ExtFOp>())
      unusedBits = real.getFPMantissaWidth() -
                   cast<FloatType>(getElementTypeOrSelf(widening.getIn())).getFPMantissaWidth();
    rankBits = real.getWidth() - unusedBits;
    signBits = 1;
    zeroRank = uint64_t{1} << (rankBits - 1);
  } else {
    auto least = static_cast<uint64_t>(facts.min(source));
    auto most = static_cast<uint64_t>(facts.max(source));
    rankBits = std::max<unsigned>(std::bit_width(most - least), 1);
    zeroRank = op.getReverse() ? most : -least;
  }
  // Equal integers cannot be told apart, except by their indices.
  if (real || !op.getIndices().use_empty())
    positionBits = llvm::Log2_64_Ceil(std::clamp<int64_t>(facts.max(op.getExtent()), 1, 1 << 30));
}

Value SortExpander::resized(Value tile, unsigned width) {
  if (width == widthOf(tile))
    return tile;
  Type type = b.getIntegerType(width);
  return width > widthOf(tile) ? b.as<arith::ExtUIOp>(type, tile)
                               : b.as<arith::TruncIOp>(type, tile);
}

/// The bits of positive floats are in the order of their values, with the NaNs last.
static uint64_t infinityBits(FloatType real) {
  return APFloat::getInf(real.getFloatSemantics()).bitcastToAPInt().getZExtValue();
}

Value SortExpander::rankOf(Value bits) {
  if (!real)
    return op.getReverse() ? arith::SubIOp::create(b, number(bits, zeroRank), bits)
                           : with<arith::AddIOp>(bits, zeroRank);
  unsigned width = real.getWidth();
  Value magnitude = with<arith::ShRUIOp>(lowBits(bits, width - 1), unusedBits);
  magnitude = with<arith::MinUIOp>(magnitude, (infinityBits(real) >> unusedBits) + 1);
  // As signed integers, the floats from -0 to -inf are the least of all, below the negative NaNs.
  Value isNegative =
      b.is(CmpIPredicate::sle, bits, number(bits, infinityBits(real) | uint64_t{1} << (width - 1)));
  Value up = with<arith::AddIOp>(magnitude, zeroRank);
  Value down = arith::SubIOp::create(b, number(bits, zeroRank), magnitude);
  return op.getReverse() ? b.where(isNegative, up, down) : b.where(isNegative, down, up);
}

Value SortExpander::valueOf(Value rank, Value sign) {
  Value zero = number(rank, zeroRank);
  Value up = arith::SubIOp::create(b, rank, zero), down = arith::SubIOp::create(b, zero, rank);
  if (!real)
    return op.getReverse() ? down : up;
  Value magnitude =
      with<arith::ShLIOp>(b.where(b.is(CmpIPredicate::ult, rank, zero), down, up), unusedBits);
  uint64_t nan = APFloat::getQNaN(real.getFloatSemantics()).bitcastToAPInt().getZExtValue();
  magnitude = b.where(b.is(CmpIPredicate::ugt, magnitude, number(rank, infinityBits(real))),
                      number(rank, nan), magnitude);
  sign = with<arith::ShLIOp>(resized(sign, real.getWidth()), real.getWidth() - 1);
  return b.as<hl::BitcastOp>(real, arith::OrIOp::create(b, magnitude, sign));
}

/// One i32 or i64 if everything fits, and otherwise the rank and then the rest.
Tiles SortExpander::keys() {
  Value bits = op.getSource();
  if (real)
    bits = b.as<hl::BitcastOp>(b.getIntegerType(real.getWidth()), bits);
  ArrayRef<int64_t> shape = hl::tileTypeOf(bits).getShape();
  Value places =
      op.getPositions() ? resized(op.getPositions(), 64) : b.coordinates(shape, op.getAxis());
  Value rank = rankOf(bits), rest = lowBits(resized(places, 32), positionBits);
  if (real)
    rest = arith::OrIOp::create(b, with<arith::ShLIOp>(rest, 1),
                                resized(with<arith::ShRUIOp>(bits, real.getWidth() - 1), 32));

  Tiles keys;
  if (unsigned restBits = positionBits + signBits; rankBits + restBits <= 32) {
    keys = {arith::OrIOp::create(b, with<arith::ShLIOp>(resized(rank, 32), restBits), rest)};
  } else if (rankBits + restBits <= hlgpu::wideKeyBits) {
    unsigned shift = hlgpu::wideKeyBits - rankBits;
    keys = {
        arith::OrIOp::create(b, with<arith::ShLIOp>(resized(rank, 64), shift), resized(rest, 64))};
  } else {
    keys = {resized(rank, 64), rest};
  }

  // What is not valid gets the greatest key.
  if (op.getPositions() || facts.min(op.getExtent()) < shape[op.getAxis()]) {
    Value isValid = b.is(CmpIPredicate::slt, places, op.getExtent());
    for (Value &key : keys) {
      unsigned used = keys.size() == 1 && widthOf(key) == 64 ? hlgpu::wideKeyBits : 64;
      key = b.where(isValid, key, number(key, llvm::maskTrailingOnes<uint64_t>(used)));
    }
  }
  return keys;
}

void SortExpander::run() {
  size_t axis = op.getAxis();
  ArrayRef<int64_t> wanted = op.getValues().getType().getShape();
  SmallVector<int64_t> shape(wanted);
  shape[axis] = std::min(shape[axis], op.getSource().getType().getDimSize(axis));
  Tiles unsorted = keys();
  auto types = llvm::map_to_vector(
      unsorted, [&](Value key) -> Type { return hl::tileTypeOf(key).clone(shape); });
  Tiles sorted = hlgpu::SortOp::create(b, types, unsorted, axis).getResults();

  // The rest of a result that is longer than the source is not valid, so copies may fill it.
  if (int64_t copies = wanted[axis] / shape[axis]; copies > 1) {
    shape.insert(shape.begin() + axis, 1);
    SmallVector<int64_t> repeated(shape);
    repeated[axis] = copies;
    for (Value &key : sorted)
      key = b.reshape(b.broadcast(b.reshape(key, shape), repeated), wanted);
  }

  Value rank = sorted.front(), rest = resized(sorted.back(), 32);
  if (sorted.size() == 1)
    rank = with<arith::ShRUIOp>(rank, widthOf(rank) == 32 ? positionBits + signBits
                                                          : hlgpu::wideKeyBits - rankBits);
  Value values = valueOf(resized(rank, widthOf(op.getSource())), rest);
  Value indices = resized(lowBits(with<arith::ShRUIOp>(rest, signBits), positionBits), 64);
  op->replaceAllUsesWith(ValueRange{values, indices});
}

/// Each element adds to its bin in shared memory.
static void expand(hl::HistogramOp op) {
  TileBuilder b(op);
  Value bins = op.getSource();
  if (widthOf(bins) > 32)
    bins = b.as<arith::TruncIOp>(b.getI32Type(),
                                 b.with<arith::MinUIOp>(bins, op.getType().getNumElements()));
  bins = b.createOrFold<hl::MaskOp>(bins, b.filled(bins.getType(), -1), op.getExtents());
  Value counts = hlgpu::AllocOp::create(b, op.getType());
  hlgpu::WriteOp::create(b, b.filled(op.getType(), 0), counts);
  hlgpu::CountOp::create(b, counts, bins);
  op.replaceAllUsesWith(hlgpu::ReadOp::create(b, op.getType(), counts, nullptr).getResult());
}

namespace {
struct ExpandSorts : impl::ExpandSortsBase<ExpandSorts> {
  void runOnKernel() override {
    Facts facts;
    getOperation().walk([&](Operation *op) {
      if (auto sort = dyn_cast<hl::SortOp>(op))
        SortExpander(sort, facts).run();
      else if (auto histogram = dyn_cast<hl::HistogramOp>(op))
        expand(histogram);
    });
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
