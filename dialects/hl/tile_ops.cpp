#include "dialects/hl/dialect.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/IR/TypeUtilities.h>

namespace tilec::hl {

static SmallVector<Axis> squeezed(Type type) {
  return llvm::filter_to_vector(axesOf(type), [](Axis axis) { return !axis.isUnit(); });
}

bool ReshapeOp::canReshape(Type from, Type to) {
  SmallVector<Axis> sides[] = {squeezed(from), squeezed(to)};
  ArrayRef<Axis> a = sides[0], b = sides[1];
  for (; !a.empty() && !b.empty() && a.front() == b.front(); b = b.drop_front())
    a = a.drop_front();
  for (; !a.empty() && !b.empty() && a.back() == b.back(); b = b.drop_back())
    a = a.drop_back();
  auto elements = [](ArrayRef<Axis> run) -> std::optional<uint64_t> {
    uint64_t count = 1;
    for (auto [i, axis] : llvm::enumerate(run)) {
      if (axis.isTuned() || (i > 0 && !llvm::isPowerOf2_64(axis.size)))
        return std::nullopt;
      count = llvm::SaturatingMultiply<uint64_t>(count, axis.size);
    }
    return count;
  };
  return elements(a) && elements(a) == elements(b);
}

bool ReshapeOp::regroups() { return squeezed(getSource().getType()) != squeezed(getType()); }

LogicalResult ReshapeOp::verify() {
  if (!canReshape(getSource().getType(), getType()))
    return emitOpError("can only add or remove axes of size 1, and regroup powers of two");
  return success();
}

LogicalResult SliceOp::verify() {
  SmallVector<Axis> from = axesOf(getSource().getType()), to = axesOf(getType());
  if (getAxis() < from.size() && getAxis() < to.size()) {
    from[getAxis()] = to[getAxis()];
    if (from == to)
      return success();
  }
  return emitOpError("result must differ from the source only along the axis, one of theirs");
}

LogicalResult TakeOp::verify() {
  auto fits = [&](Type index) { return axesOf(index) == axesOf(getType()); };
  if (std::ssize(getIndices()) != getSource().getType().getRank() ||
      !llvm::all_of(getIndices().getTypes(), fits))
    return emitOpError("needs an index, of the result's shape, for each axis of the source");
  return success();
}

/// `keepsAxis` says whether the results have the sources' shape, or lack the axis.
static LogicalResult verifyCombiner(Operation *op, ValueRange sources, uint64_t axis,
                                    bool keepsAxis) {
  SmallVector<Axis> axes = sources.empty() ? SmallVector<Axis>() : axesOf(sources[0].getType());
  if (axis >= axes.size() ||
      llvm::any_of(sources, [&](Value source) { return axesOf(source.getType()) != axes; }))
    return op->emitOpError("needs sources of one shape, and one of their axes");
  if (!keepsAxis)
    axes.erase(axes.begin() + axis);
  SmallVector<Type> elements, results;
  for (Value source : sources)
    results.push_back(tileType(axes, elements.emplace_back(tileTypeOf(source).getElementType())));
  auto isSame = [](Type a, Type b) {
    return axesOf(a) == axesOf(b) && getElementTypeOrSelf(a) == getElementTypeOrSelf(b);
  };
  if (!llvm::all_of_zip(op->getResultTypes(), results, isSame))
    return op->emitOpError("results must be ") << results;

  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(), llvm::concat<Type>(elements, elements)) ||
      body.empty() || !isa<YieldOp>(body.back()) ||
      !llvm::equal(body.back().getOperandTypes(), elements))
    return op->emitOpError("combiner must take (") << elements << ") twice, and yield them";
  for (Operation &nested : body.without_terminator())
    if (!(isPointwise(&nested) || isa<arith::ConstantOp>(nested)) || isTile(nested.getResult(0)))
      return nested.emitOpError("is in a combiner, which can only do arithmetic on scalars");
  return success();
}

LogicalResult ScanOp::verifyRegions() {
  return verifyCombiner(*this, getSources(), getAxis(), /*keepsAxis=*/true);
}

LogicalResult FoldOp::verifyRegions() {
  return verifyCombiner(*this, getSources(), getAxis(), /*keepsAxis=*/false);
}

LogicalResult BroadcastOp::verify() {
  SmallVector<Axis> from = axesOf(getSource().getType()), to = axesOf(getType());
  if (!llvm::all_of_zip(from, to, [](Axis a, Axis b) { return a == b || a.isUnit(); }))
    return emitOpError("can only grow axes of size 1");
  return success();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  return getSource().getType() == getType() ? getSource() : OpFoldResult();
}

LogicalResult TransposeOp::verify() {
  SmallVector<Axis> from = axesOf(getSource().getType());
  SmallVector<int64_t> sorted(getOrder());
  llvm::sort(sorted);
  if (!llvm::equal(sorted, llvm::seq<int64_t>(from.size())))
    return emitOpError("order must be a permutation of the source's ") << from.size() << " axes";
  if (applyPermutation(from, getOrder()) != axesOf(getType()))
    return emitOpError("result does not have the source's axes in that order");
  return success();
}

LogicalResult MaskOp::verify() {
  if (static_cast<int64_t>(getExtents().size()) != getType().getRank())
    return emitOpError("needs an extent for each of the tile's ") << getType().getRank() << " axes";
  return success();
}

OpFoldResult MaskOp::fold(FoldAdaptor) {
  for (auto [extent, size] : llvm::zip(getExtents(), getType().getShape()))
    if (ShapedType::isDynamic(size) || getConstantIntValue(extent).value_or(0) < size)
      return {};
  return getValue();
}

LogicalResult ReduceOp::verify() {
  SmallVector<Axis> axes = axesOf(getSource().getType());
  if (getAxis() >= axes.size())
    return emitOpError("reduces axis ")
           << getAxisAttr().getInt() << " of a tile of rank " << axes.size();
  axes.erase(axes.begin() + getAxis());
  if (axes != axesOf(getType()))
    return emitOpError("result must have the source's other axes");
  return success();
}

/// Rewrites max(extf x) as extf(max x), and likewise for min and through an abs, which is exact.
/// The reduction then works on packed pairs, and x stays live across it in half as many registers.
LogicalResult ReduceOp::canonicalize(ReduceOp op, PatternRewriter &rewriter) {
  auto magnitude = op.getSource().getDefiningOp<math::AbsFOp>();
  auto widening =
      (magnitude ? magnitude.getOperand() : op.getSource()).getDefiningOp<arith::ExtFOp>();
  if (!widening || (op.getCombiner() != Combiner::Max && op.getCombiner() != Combiner::Min))
    return failure();
  Value narrow = widening.getIn();
  Type element = getElementTypeOrSelf(narrow);
  if (!element.isF16() && !element.isBF16())
    return failure();
  if (magnitude)
    narrow = math::AbsFOp::create(rewriter, magnitude.getLoc(), narrow);
  Value extreme = ReduceOp::create(rewriter, op.getLoc(), op.getType().clone(element),
                                   op.getCombiner(), narrow, op.getAxis(), op.getExtent());
  rewriter.replaceOpWithNewOp<arith::ExtFOp>(op, op.getType(), extreme);
  return success();
}

LogicalResult SortOp::verify() {
  SmallVector<Axis> from = axesOf(getSource().getType()), to = axesOf(getValues().getType());
  if (Type element = getElementTypeOrSelf(getSource());
      element.getIntOrFloatBitWidth() < 32 || element.isUnsignedInteger())
    return emitOpError("needs floats or signed integers of 32 or 64 bits, not ") << element;
  if (getPositions() && axesOf(getPositions().getType()) != from)
    return emitOpError("positions must have the source's shape");
  if (getAxis() < from.size() && getAxis() < to.size()) {
    from[getAxis()] = to[getAxis()];
    if (from == to && axesOf(getIndices().getType()) == to)
      return success();
  }
  return emitOpError("results must have one shape, which differs from the source's only along "
                     "the axis, one of theirs");
}

LogicalResult HistogramOp::verify() {
  if (int64_t rank = getSource().getType().getRank(); std::ssize(getExtents()) != rank)
    return emitOpError("needs an extent for each of the source's ") << rank << " axes";
  return success();
}

int64_t DotOp::getRun() {
  int64_t numbers = isE8m0(getElementTypeOrSelf(getScales().front())) ? 32 : 16;
  return isFp8(getLhs().getType().getElementType()) ? numbers : numbers / 2;
}

static LogicalResult verifyScales(DotOp dot) {
  Type lhs = getElementTypeOrSelf(dot.getLhs()), rhs = getElementTypeOrSelf(dot.getRhs());
  OperandRange scales = dot.getScales();
  Type scale = getElementTypeOrSelf(scales.front());
  bool arePairs = lhs.isUnsignedInteger() && rhs.isUnsignedInteger();
  if (scales.size() != 2 || getElementTypeOrSelf(scales.back()) != scale ||
      !(arePairs || (isFp8(lhs) && isFp8(rhs) && isE8m0(scale))) ||
      !dot.getType().getElementType().isF32())
    return dot.emitOpError("needs an f32 accumulator, and scales of one type for both operands: "
                           "e8m0 for 8-bit floats, and either type for pairs of e2m1");
  SmallVector<Axis> acc = axesOf(dot.getType());
  if (acc.size() != 2)
    return dot.emitOpError("takes no batch with scales");
  Axis depth = axesOf(dot.getLhs().getType())[1], runs{depth.size / dot.getRun()};
  if (depth.isTuned() || depth.size % dot.getRun() ||
      axesOf(scales.front().getType()) != SmallVector<Axis>{acc[0], runs} ||
      axesOf(scales.back().getType()) != SmallVector<Axis>{runs, acc[1]})
    return dot.emitOpError("needs a scale for each ")
           << dot.getRun() << " elements of an operand along the contracted axis";
  return success();
}

static LogicalResult verifyElements(DotOp dot) {
  Type lhs = getElementTypeOrSelf(dot.getLhs()), rhs = getElementTypeOrSelf(dot.getRhs());
  if (lhs != rhs && !(lhs.isInteger() && rhs.isInteger()))
    return dot.emitOpError("needs two integers, or floats of one type, not ")
           << lhs << " and " << rhs;
  Builder builder(dot);
  Type sum = lhs.isInteger() ? builder.getI32Type() : lhs.isF64() ? lhs : builder.getF32Type();
  if (dot.getType().getElementType() != sum)
    return dot.emitOpError("adds up products of ") << lhs << " in " << sum;
  return success();
}

LogicalResult DotOp::verify() {
  SmallVector<Axis> lhs = axesOf(getLhs().getType()), rhs = axesOf(getRhs().getType()),
                    acc = axesOf(getType());
  auto batch = [](ArrayRef<Axis> axes) { return axes.drop_back(2); };
  if (std::min({lhs.size(), rhs.size(), acc.size()}) < 2 || batch(lhs) != batch(acc) ||
      batch(rhs) != batch(acc))
    return emitOpError("needs matrices, or batches of them with the same leading axes");
  size_t rows = acc.size() - 2;
  if (lhs.back() != rhs[rows])
    return emitOpError("cannot multiply ") << getLhs().getType() << " by " << getRhs().getType();
  if (acc[rows] != lhs[rows] || acc.back() != rhs.back())
    return emitOpError("accumulator must have the rows of lhs and the columns of rhs");
  return isScaled() ? verifyScales(*this) : verifyElements(*this);
}

} // namespace tilec::hl
