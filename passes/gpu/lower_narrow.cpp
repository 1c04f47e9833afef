#include "dialects/hl/access.h"
#include "passes/analysis/facts.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

namespace tilec {

#define GEN_PASS_DEF_LOWERNARROW
#include "passes/passes.h.inc"

using arith::CmpIPredicate;

/// Keeps `access` from the elements where `kept` is false, and gives the op that it has become.
static hl::Access keepTo(TileBuilder &b, hl::Access access, Value kept) {
  if (auto indexed = dyn_cast<hl::Indexed>(*access)) {
    indexed.getMaskMutable().assign(b.both(indexed.getMask(), kept));
  } else if (auto store = dyn_cast<hl::StoreOp>(*access)) {
    access = hl::ScatterOp::create(b, store.getValue(), store.getTensor(), store.getOffsets(),
                                   store.getDims(), store.getExtents(), ValueRange(),
                                   ArrayRef<int64_t>(), kept);
    store.erase();
  } else {
    // Reading a neighbour's elements does no harm, and leaves a box that can be prefetched.
    Value loaded = hl::tileOf(access);
    b.setInsertionPointAfter(access);
    Value zeroed = b.where(kept, loaded, b.filled(loaded.getType(), 0));
    loaded.replaceAllUsesExcept(zeroed, zeroed.getDefiningOp());
  }
  return access;
}

/// Makes `access` one of the source of `narrow`.
static hl::Access widen(hl::Access access, hl::NarrowOp narrow, Facts &facts) {
  TileBuilder b(access);
  int64_t dim = narrow.getAxis();
  Value offset = access.getOffsets()[dim], begin = narrow.getBegin();
  Value length = b.with<arith::MaxSIOp>(narrow.getLength(), 0);
  // What is outside the part is sent to -1, which is outside the source.
  auto moved = [&](Value index) {
    Value inSource = arith::AddIOp::create(b, index, b.splat(index.getType(), begin));
    return b.where(b.is(CmpIPredicate::ult, index, length), inSource,
                   b.filled(index.getType(), -1));
  };
  auto setOffset = [&](Value value) { access.getOffsetsMutable()[dim].set(value); };
  access->replaceUsesOfWith(narrow, narrow.getSource());

  if (auto indexed = dyn_cast<hl::Indexed>(*access)) {
    for (auto [index, along] : llvm::zip(indexed.getIndicesMutable(), indexed.getIndexed())) {
      if (along != dim)
        continue;
      index.set(moved(
          b.createOrFold<arith::AddIOp>(index.get(), b.splat(index.get().getType(), offset))));
      setOffset(b.i64(0));
      return access;
    }
  }
  size_t axis = llvm::find(access.getDims(), dim) - access.getDims().begin();
  if (axis == access.getDims().size()) {
    setOffset(moved(offset));
    return access;
  }

  setOffset(b.createOrFold<arith::AddIOp>(offset, begin));
  OpOperand &extent = access.getExtentsMutable()[axis];
  extent.set(
      b.createOrFold<arith::MinSIOp>(extent.get(), b.createOrFold<arith::SubIOp>(length, offset)));
  if (facts.min(offset) >= 0)
    return access;
  Value elements = b.coordinates(access.getTileType().getShape(), axis, offset);
  return keepTo(b, access, b.is(CmpIPredicate::sge, elements, b.i64(0)));
}

namespace {
struct LowerNarrow : impl::LowerNarrowBase<LowerNarrow> {
  void runOnKernel() override {
    SmallVector<hl::Access> accesses;
    getOperation().walk([&](hl::Access access) { accesses.push_back(access); });
    Facts facts;
    for (hl::Access access : accesses)
      while (auto narrow = access.getTensor().getDefiningOp<hl::NarrowOp>())
        access = widen(access, narrow, facts);
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
