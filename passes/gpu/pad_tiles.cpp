#include "passes/analysis/facts.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tilec {

#define GEN_PASS_DEF_PADTILES
#include "passes/passes.h.inc"

static int64_t padded(int64_t size) { return llvm::PowerOf2Ceil(size); }

namespace {

class Padder {
public:
  explicit Padder(MLIRContext *context) : builder(context) {}
  void prepare(Operation *op);

private:
  Value constant(int64_t value) { return hl::constantI64(builder, loc, value); }
  void clamp(MutableOperandRange extents, ArrayRef<int64_t> sizes);
  bool isZeroPast(Value tile, int64_t axis, Value extent);
  /// A null `identity` is zero.
  void mask(OpOperand &operand, int64_t axis, Value extent, TypedAttr identity = {});

  OpBuilder builder;
  LocationAttr loc;
  Facts facts;
};

struct PadTiles : impl::PadTilesBase<PadTiles> {
  void runOnKernel() override {
    Padder padder(&getContext());
    getOperation().walk([&](Operation *op) { padder.prepare(op); });

    auto pad = [](Value value) {
      if (auto type = dyn_cast<RankedTensorType>(value.getType()))
        value.setType(type.clone(llvm::map_to_vector(type.getShape(), padded)));
    };
    getOperation().walk([&](Block *block) {
      llvm::for_each(block->getArguments(), pad);
      for (Operation &op : *block)
        llvm::for_each(op.getResults(), pad);
    });
  }
};

} // namespace

/// An extent past an axis's size means all of it, which must not come to include the padding.
void Padder::clamp(MutableOperandRange extents, ArrayRef<int64_t> sizes) {
  for (auto [extent, size] : llvm::zip(extents, sizes))
    if (facts.max(extent.get()) > size)
      extent.set(builder.createOrFold<arith::MinSIOp>(loc, extent.get(), constant(size)));
}

bool Padder::isZeroPast(Value tile, int64_t axis, Value extent) {
  if (auto load = tile.getDefiningOp<hl::Access>())
    return facts.isAtMost(load.getExtents()[axis], extent);
  if (auto transpose = tile.getDefiningOp<hl::TransposeOp>())
    return isZeroPast(transpose.getSource(), transpose.getOrder()[axis], extent);
  Operation *op = tile.getDefiningOp();
  return isa_and_nonnull<arith::ExtFOp, arith::TruncFOp, hl::Fp8CastOp>(op) &&
         !hl::isE8m0(getElementTypeOrSelf(op->getOperand(0))) &&
         isZeroPast(op->getOperand(0), axis, extent);
}

void Padder::mask(OpOperand &operand, int64_t axis, Value extent, TypedAttr identity) {
  RankedTensorType type = hl::tileTypeOf(operand.get());
  bool isZero = !identity || identity == builder.getZeroAttr(type.getElementType());
  if (facts.min(extent) >= padded(type.getDimSize(axis)) ||
      (isZero && isZeroPast(operand.get(), axis, extent)))
    return;
  // A mask would come between a rounding and the packing of its pairs. Before it, the mask is often
  // one that a sum needs too.
  if (auto rounding = operand.get().getDefiningOp<arith::TruncFOp>();
      rounding && rounding->hasOneUse() && rounding->getBlock() == builder.getBlock() && isZero) {
    OpBuilder::InsertionGuard guard(builder);
    rounding->moveBefore(operand.getOwner());
    builder.setInsertionPoint(rounding);
    return mask(rounding.getInMutable(), axis, extent);
  }
  // An MMA can read a transpose from shared memory, but not one that is masked afterwards.
  if (auto transpose = operand.get().getDefiningOp<hl::TransposeOp>();
      transpose && isa<hl::DotOp>(operand.getOwner())) {
    OpBuilder::InsertionGuard guard(builder);
    auto own = cast<hl::TransposeOp>(builder.clone(*transpose));
    operand.set(own);
    builder.setInsertionPoint(own);
    return mask(own.getSourceMutable(), own.getOrder()[axis], extent, identity);
  }
  SmallVector<Value> extents;
  for (int64_t size : type.getShape())
    extents.push_back(constant(padded(size)));
  extents[axis] = extent;
  TileBuilder b(operand.getOwner());
  b.setLoc(loc);
  Value other = isZero ? b.filled(type, 0) : b.splat(type, arith::ConstantOp::create(b, identity));
  operand.set(hl::MaskOp::create(builder, loc, operand.get(), other, extents));
}

void Padder::prepare(Operation *op) {
  builder.setInsertionPoint(op);
  loc = op->getLoc();
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](hl::Access access) {
        clamp(access.getExtentsMutable(), access.getTileType().getShape());
      })
      .Case([&](hl::TakeOp take) {
        clamp(take.getExtentsMutable(), take.getSource().getType().getShape());
      })
      .Case([&](hl::PrintOp print) {
        clamp(print.getExtentsMutable(), hl::tileTypeOf(print.getValues()[0]).getShape());
      })
      .Case([&](hl::ExpectOp expect) {
        clamp(expect.getExtentsMutable(), expect.getCondition().getType().getShape());
      })
      .Case<hl::SliceOp, hl::ScanOp, hl::FoldOp>([&](auto along) {
        clamp(along.getExtentMutable(),
              hl::tileTypeOf(op->getOperand(0)).getDimSize(along.getAxis()));
      })
      .Case([&](hl::SortOp sort) {
        int64_t size = sort.getSource().getType().getDimSize(sort.getAxis());
        if (sort.getPositions())
          mask(sort.getPositionsMutable()[0], sort.getAxis(), constant(size),
               builder.getI32IntegerAttr(INT32_MAX));
        else
          clamp(sort.getExtentMutable(), size);
      })
      .Case([&](hl::HistogramOp histogram) {
        clamp(histogram.getExtentsMutable(), histogram.getSource().getType().getShape());
      })
      .Case([&](hl::ReduceOp reduce) {
        int64_t size = reduce.getSource().getType().getDimSize(reduce.getAxis());
        clamp(reduce.getExtentMutable(), size);
        mask(reduce.getSourceMutable(), reduce.getAxis(), reduce.getExtent(), identityOf(reduce));
        reduce.getExtentMutable().set(constant(padded(size)));
      })
      .Case([&](hl::DotOp dot) {
        clamp(dot.getExtentMutable(), hl::columnsOf(dot.getLhs().getType()));
        // Both sides, since zero times a NaN is a NaN.
        int64_t last = dot.getType().getRank() - 1;
        mask(dot.getLhsMutable(), last, dot.getExtent());
        mask(dot.getRhsMutable(), last - 1, dot.getExtent());
        if (dot.isScaled()) {
          Value runs = builder.createOrFold<arith::CeilDivSIOp>(loc, dot.getExtent(),
                                                                constant(dot.getRun()));
          mask(dot.getScalesMutable()[0], 1, runs);
          mask(dot.getScalesMutable()[1], 0, runs);
        }
        dot.getExtentMutable().set(constant(std::max<int64_t>(facts.max(dot.getExtent()), 0)));
      });
}

} // namespace tilec
