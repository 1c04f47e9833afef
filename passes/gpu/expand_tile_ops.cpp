// Slices, scans and folds need no lowering of their own. Each splits an axis in two, which moves
// nothing, and picks along one part with a reduction. Layouts then make that a choice of register,
// a shuffle, or a trip through shared memory, whichever the elements need.
#include "passes/analysis/facts.h"
#include "passes/gpu/layout_solver.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/IRMapping.h>

namespace tilec {

#define GEN_PASS_DEF_EXPANDTILEOPS
#include "passes/passes.h.inc"

using arith::CmpIPredicate;
using Shape = SmallVector<int64_t>;
using Tiles = SmallVector<Value>;

static Shape shapeOf(Value tile) { return Shape(hl::tileTypeOf(tile).getShape()); }

/// `shape` with one axis replaced by `parts`.
static Shape splitting(Shape shape, size_t axis, ArrayRef<int64_t> parts) {
  shape.insert(shape.erase(shape.begin() + axis), parts.begin(), parts.end());
  return shape;
}

/// Element `index` of an axis, or zero if there is none such. Summing bits keeps every value exact.
static Value pick(TileBuilder &b, Value tile, size_t axis, Value index) {
  Type element = getElementTypeOrSelf(tile), i32 = b.getI32Type();
  auto via = [&]<typename Widen, typename Narrow>(Type wide) {
    return b.as<Narrow>(element, pick(b, b.as<Widen>(wide, tile), axis, index));
  };
  if (element.isF16() || element.isBF16())
    return via.operator()<arith::ExtFOp, arith::TruncFOp>(b.getF32Type());
  if (!element.isSignlessInteger())
    return via.operator()<hl::BitcastOp, hl::BitcastOp>(hl::bitsTypeOf(element));
  if (element.getIntOrFloatBitWidth() < 32)
    return via.operator()<arith::ExtUIOp, arith::TruncIOp>(i32);

  Shape shape = shapeOf(tile);
  Value chosen = b.where(b.is(CmpIPredicate::eq, b.coordinates(shape, axis), index), tile,
                         b.filled(tile.getType(), 0));
  return hl::ReduceOp::create(b, RankedTensorType::get(splitting(shape, axis, {}), element),
                              hl::Combiner::Sum, chosen, axis, b.i64(shape[axis]));
}

/// Any elements at all can be had from shared memory.
static Value take(TileBuilder &b, Value source, ValueRange indices, ValueRange extents,
                  RankedTensorType type) {
  Type positions = type.clone(b.getI32Type());
  Value inside, position = b.filled(positions, 0);
  for (auto [index, extent, size] : llvm::zip(indices, extents, shapeOf(source))) {
    inside = b.both(inside, b.is(CmpIPredicate::ult, index, b.with<arith::MaxSIOp>(extent, 0)));
    Value low = b.with<arith::AndIOp>(b.as<arith::TruncIOp>(b.getI32Type(), index), size - 1);
    position = arith::AddIOp::create(b, b.with<arith::MulIOp>(position, size), low);
  }
  Value shared = hlgpu::AllocOp::create(b, hl::tileTypeOf(source));
  hlgpu::WriteOp::create(b, source, shared);
  return b.where(inside, hlgpu::TakeOp::create(b, type, shared, position), b.filled(type, 0));
}

static Value expand(TileBuilder &b, hl::SliceOp op, Facts &facts) {
  Value source = op.getSource();
  size_t axis = op.getAxis();
  Shape from = shapeOf(source), to = shapeOf(op);
  auto extents = llvm::map_to_vector(from, [&](int64_t size) { return b.i64(size); });
  extents[axis] = op.getExtent();

  // The shorter of the two must be one aligned block of the longer.
  int64_t block = std::min(from[axis], to[axis]);
  if (facts.residue(op.getBegin(), block) != 0) {
    Tiles indices;
    for (size_t i = 0; i < to.size(); ++i)
      indices.push_back(b.coordinates(to, i, i == axis ? op.getBegin() : nullptr));
    return take(b, source, indices, extents, op.getType());
  }

  if (facts.min(op.getExtent()) < from[axis])
    source = hl::MaskOp::create(b, source, b.filled(source.getType(), 0), extents);
  Value number = b.with<arith::ShRSIOp>(op.getBegin(), llvm::Log2_64(block));
  source = b.reshape(source, splitting(from, axis, {from[axis] / block, block}));
  if (from[axis] > block)
    return pick(b, source, axis, number);
  Shape blocks = splitting(to, axis, {to[axis] / block, block});
  Value isHere = b.is(CmpIPredicate::eq, b.coordinates(blocks, axis, number), b.i64(0));
  source = b.broadcast(source, blocks);
  return b.reshape(b.where(isHere, source, b.filled(source.getType(), 0)), to);
}

static bool isMatrixTimesVector(hl::DotOp dot) {
  RankedTensorType type = dot.getType();
  return type.getRank() == 2 && type.getDimSize(1) == 1 &&
         dot.getLhs().getType().getElementType().isF32() &&
         dot.getPrecision() == hl::Precision::Ieee;
}

/// As an MMA by FMAs, each thread would need whole rows. As a reduction, the matrix stays where it
/// is. The flag `contract` lets each thread's part of the sums be FMAs.
static Value expandMatrixTimesVector(TileBuilder &b, hl::DotOp dot) {
  Shape shape = shapeOf(dot.getLhs());
  Value vector = b.broadcast(b.reshape(dot.getRhs(), {1, shape[1]}), shape);
  Value products = arith::MulFOp::create(b, dot.getLhs(), vector, arith::FastMathFlags::contract);
  Value sums = hl::ReduceOp::create(b, dot.getType().clone({shape[0]}), hl::Combiner::Sum, products,
                                    1, b.i64(shape[1]));
  return arith::AddFOp::create(b, dot.getAcc(), b.reshape(sums, {shape[0], 1}));
}

namespace {

/// What each level of a tree picks from, the lowest first: its totals, with `axis` split into
/// pairs.
struct Levels {
  size_t axis;
  SmallVector<Tiles> pairs = {};
};

/// A scan or fold, as a tree. Level k has one element for each 2^k elements of the sources.
class Tree {
public:
  template <typename Op>
  Tree(TileBuilder &b, Op op, bool reverse, Levels &levels)
      : b(b), combiner(op.getCombiner().front()), axis(op.getAxis()), extent(op.getExtent()),
        reverse(reverse), sources(op.getSources()), levels(levels) {}

  Tiles fold() { return reshaped(climb(length()), splitting(shapeOf(sources[0]), axis, {})); }
  /// Scans each run of `segment` elements by itself first, if that is less than the whole axis.
  Tiles scan(int64_t segment);

private:
  int64_t length() const { return shapeOf(sources[0])[axis]; }
  /// Gives the total of each run of `segment` elements.
  Tiles climb(int64_t segment);
  Tiles descend();
  Tiles spread(ValueRange tiles, int64_t copies);
  /// Whether the scan meets anything before each element at `level`, within its segment.
  Value meetsAny(ValueRange tiles, size_t level);
  Tiles combine(ValueRange earlier, ValueRange later);
  Tiles where(Value condition, ValueRange ifTrue, ValueRange ifFalse);
  Tiles reshaped(ValueRange tiles, ArrayRef<int64_t> shape);
  /// Whether a valid element of the sources is `elements` or more past the start of each at
  /// `level`.
  Value reaches(ValueRange tiles, size_t level, int64_t elements);
  /// `own`, combined with what the scan meets before it at `level`, if it meets anything.
  Tiles after(ValueRange before, ValueRange own, size_t level);

  TileBuilder &b;
  Block &combiner;
  size_t axis;
  Value extent;
  bool reverse;
  Tiles sources;
  Levels &levels;
  /// For each level above the sources', the totals of the halves that the scan meets first.
  SmallVector<Tiles> firsts;
};

} // namespace

Tiles Tree::combine(ValueRange earlier, ValueRange later) {
  Type like = earlier[0].getType();
  IRMapping tiles;
  tiles.map(combiner.getArguments(), llvm::concat<Value>(earlier, later));
  auto tileFor = [&](Value scalar) {
    return tiles.contains(scalar) ? tiles.lookup(scalar) : b.splat(like, scalar);
  };
  for (Operation &op : combiner.without_terminator()) {
    if (op.getNumOperands() == 0) {
      for (auto [result, copy] : llvm::zip(op.getResults(), b.clone(op)->getResults()))
        tiles.map(result, b.splat(like, copy));
      continue;
    }
    for (Value operand : op.getOperands())
      tiles.map(operand, tileFor(operand));
    for (Value result : b.clone(op, tiles)->getResults())
      result.setType(hl::withElement(like, result.getType()));
  }
  return llvm::map_to_vector(combiner.getTerminator()->getOperands(), tileFor);
}

Tiles Tree::where(Value condition, ValueRange ifTrue, ValueRange ifFalse) {
  Tiles chosen;
  for (auto [first, second] : llvm::zip(ifTrue, ifFalse))
    chosen.push_back(b.where(condition, first, second));
  return chosen;
}

Tiles Tree::reshaped(ValueRange tiles, ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(tiles, [&](Value tile) { return b.reshape(tile, shape); });
}

Value Tree::reaches(ValueRange tiles, size_t level, int64_t elements) {
  Value starts = b.with<arith::ShLIOp>(b.coordinates(shapeOf(tiles[0]), axis), level);
  return b.is(CmpIPredicate::slt, starts, b.with<arith::SubIOp>(extent, elements));
}

Tiles Tree::climb(int64_t segment) {
  Tiles totals = sources;
  firsts.clear();
  for (size_t level = 0; int64_t{1} << level < segment; ++level) {
    Shape shape = shapeOf(totals[0]);
    Tiles low, high, pairs = reshaped(totals, splitting(shape, axis, {shape[axis] / 2, 2}));
    for (Value tile : pairs) {
      low.push_back(pick(b, tile, axis + 1, b.i64(0)));
      high.push_back(pick(b, tile, axis + 1, b.i64(1)));
    }
    if (segment == length())
      levels.pairs.push_back(pairs);
    firsts.push_back(reverse ? high : low);
    totals = reverse ? combine(high, low) : combine(low, high);
    if (getConstantIntValue(extent) != length())
      totals = where(reaches(low, level + 1, int64_t{1} << level), totals, low);
  }
  return totals;
}

/// Each element `copies` times over, with the copies along a new axis after the scan's.
Tiles Tree::spread(ValueRange tiles, int64_t copies) {
  Shape shape = shapeOf(tiles[0]);
  return llvm::map_to_vector(
      reshaped(tiles, splitting(shape, axis, {shape[axis], 1})),
      [&](Value tile) { return b.broadcast(tile, splitting(shape, axis, {shape[axis], copies})); });
}

Value Tree::meetsAny(ValueRange tiles, size_t level) {
  Shape shape = shapeOf(tiles[0]);
  int64_t inSegment = int64_t{1} << (firsts.size() - level);
  Value isValid = reverse ? reaches(tiles, level, int64_t{1} << level) : nullptr;
  if (reverse && inSegment == shape[axis])
    return isValid;
  Value place = b.coordinates(shape, axis);
  if (inSegment < shape[axis])
    place = b.with<arith::AndIOp>(place, inSegment - 1);
  return b.both(isValid, b.is(CmpIPredicate::ne, place, b.i64(reverse ? inSegment - 1 : 0)));
}

Tiles Tree::after(ValueRange before, ValueRange own, size_t level) {
  Value condition = meetsAny(own, level);
  return where(condition, combine(before, own), own);
}

// On the way down, each element gets the combination of all that the scan meets before it. Where
// that is nothing the element holds anything, since a combiner need have no identity.
Tiles Tree::descend() {
  Tiles before;
  for (size_t level = firsts.size(); level > 0; --level) {
    const Tiles &first = firsts[level - 1];
    Tiles second = before.empty() ? first : after(before, first, level);
    Shape shape = shapeOf(first[0]), pairs = splitting(shape, axis, {shape[axis], 2});
    Value isSecond = b.is(CmpIPredicate::eq, b.coordinates(pairs, axis + 1), b.i64(!reverse));
    second = spread(second, 2);
    before = reshaped(before.empty() ? second : where(isSecond, second, spread(before, 2)),
                      splitting(shape, axis, {2 * shape[axis]}));
  }
  return before;
}

// A segment's total is taken from its own scan, and not from its tree. So that scan is finished,
// and its levels are no longer held, by the time that the totals go to the other warps.
Tiles Tree::scan(int64_t segment) {
  if (length() == 1)
    return sources;
  segment = std::min(segment, length());
  climb(segment);
  Tiles own = after(descend(), sources, 0);
  if (segment == length())
    return own;

  Shape whole = shapeOf(own[0]);
  own = reshaped(own, splitting(whole, axis, {length() / segment, segment}));
  sources = llvm::map_to_vector(
      own, [&](Value tile) { return pick(b, tile, axis + 1, b.i64(reverse ? 0 : segment - 1)); });
  extent = b.createOrFold<arith::CeilDivSIOp>(extent, b.i64(segment));
  climb(length());
  Tiles before = spread(descend(), segment);
  Value condition = spread(meetsAny(sources, 0), segment).front();
  return reshaped(where(condition, combine(before, own), own), whole);
}

static bool hasDots(hlgpu::RoleOp role) {
  return role.walk([](hl::DotOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

/// The run of the scan's axis that one warp has, if threads hold so much of the tile that they
/// could not hold the levels of its whole tree too. Otherwise there is no limit.
static int64_t segmentOf(hl::ScanOp scan) {
  constexpr uint32_t fewRegisters = 8;
  auto role = scan->getParentOfType<hlgpu::RoleOp>();
  Value source = scan.getSources().front();
  if (!role || hasDots(role))
    return INT64_MAX;
  Layout layout = LayoutSolver(role).layoutOf(source);
  uint32_t warps =
      layout::extract(layout.warpMask(), layout::axisMask(shapeOf(source), scan.getAxis()));
  int64_t segment = warps & -warps;
  return segment > 1 && layout.registerCount() > fewRegisters ? segment : INT64_MAX;
}

/// Each level whose pairs are in different warps costs a barrier. This gives the pairs of the
/// lowest such level that every warp can hold whole, unless no other follows it.
static Tiles pairsToShare(const Levels &levels, LayoutSolver &solver) {
  SmallVector<Tiles> crossing;
  for (const Tiles &pairs : levels.pairs) {
    uint32_t half = layout::axisMask(shapeOf(pairs[0]), levels.axis + 1);
    if ((solver.layoutOf(pairs[0]).warpMask() & half) &&
        solver.fitsInWarp(hl::tileTypeOf(pairs[0]).getNumElements()))
      crossing.push_back(pairs);
  }
  return crossing.size() > 1 ? crossing.front() : Tiles();
}

/// Sends the warps' totals through shared memory once. Every warp reads them all, and does the rest
/// of the tree by itself, with shuffles.
static void shareTotals(hlgpu::RoleOp role, ArrayRef<Levels> trees) {
  LayoutSolver solver(role);
  Tiles shared;
  for (const Levels &levels : trees) {
    Tiles pairs = pairsToShare(levels, solver);
    if (pairs.empty())
      continue;
    // A matrix may yet get the layout of an MMA, which is not chosen until later.
    Shape shape = shapeOf(pairs[0]);
    if (!hasDots(role) || hl::tileTypeOf(pairs[0]).getNumElements() == 2 * shape[levels.axis])
      llvm::append_range(shared, pairs);
  }
  for (Value tile : shared) {
    TileBuilder b(tile.getDefiningOp()->getNextNode());
    Value buffer = hlgpu::AllocOp::create(b, hl::tileTypeOf(tile));
    auto write = hlgpu::WriteOp::create(b, tile, buffer);
    tile.replaceAllUsesExcept(hlgpu::ReadOp::create(b, tile.getType(), buffer, nullptr), write);
  }
}

namespace {
struct ExpandTileOps : impl::ExpandTileOpsBase<ExpandTileOps> {
  void runOnKernel() override {
    Facts facts;
    DenseMap<Operation *, SmallVector<Levels>> trees;
    DenseMap<Operation *, int64_t> segments;
    getOperation().walk([&](hl::ScanOp scan) { segments[scan] = segmentOf(scan); });
    getOperation().walk([&](Operation *op) {
      TileBuilder b(op);
      auto tree = [&](auto typed, bool reverse) {
        auto &inRole = trees[op->getParentOfType<hlgpu::RoleOp>()];
        return Tree(b, typed, reverse, inRole.emplace_back(Levels{typed.getAxis()}));
      };
      Tiles results =
          llvm::TypeSwitch<Operation *, Tiles>(op)
              .Case([&](hl::SliceOp slice) { return Tiles{expand(b, slice, facts)}; })
              .Case([&](hl::TakeOp t) {
                return Tiles{take(b, t.getSource(), t.getIndices(), t.getExtents(), t.getType())};
              })
              .Case([&](hl::ScanOp scan) {
                return tree(scan, scan.getReverse()).scan(segments[scan]);
              })
              .Case([&](hl::FoldOp fold) { return tree(fold, false).fold(); })
              .Case([&](hl::DotOp dot) {
                return isMatrixTimesVector(dot) ? Tiles{expandMatrixTimesVector(b, dot)} : Tiles();
              })
              .Default([](Operation *) { return Tiles(); });
      if (!results.empty())
        op->replaceAllUsesWith(results);
    });
    getOperation().walk([&](hlgpu::RoleOp role) {
      if (trees.contains(role))
        shareTotals(role, trees[role]);
    });
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
