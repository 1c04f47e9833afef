#include "dialects/hl/transposes.h"
#include "passes/passes.h"

#include <llvm/ADT/SetVector.h>

namespace tilec {

#define GEN_PASS_DEF_STAGEOPERANDS
#include "passes/passes.h.inc"

namespace {

/// Where an operand lies in shared memory.
struct Place {
  Value buffer, slot;
  bool transposed;
};

struct StageOperands : impl::StageOperandsBase<StageOperands> {
  void runOnKernel() override;
  std::optional<Place> place(const MmaEngine &engine, Value operand, bool isLeft, bool mayStay);

  /// By tile, and whether it is transposed on the way.
  DenseMap<std::pair<Value, int>, Value> written;
};

} // namespace

/// Whether the tile comes from an MMA's result element for element, and so will have its layout.
static bool followsAccumulator(Value tile) {
  llvm::SmallSetVector<Value, 8> sources;
  sources.insert(tile);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (auto loop = dyn_cast_if_present<scf::ForOp>(op))
      sources.insert(loop.getYieldedValues()[cast<OpResult>(sources[next]).getResultNumber()]);
    else if (op && (hl::isPointwise(op) || isa<hl::MaskOp>(op)))
      sources.insert_range(llvm::make_filter_range(op->getOperands(), hl::isTile));
  }
  return llvm::any_of(sources, [](Value source) { return source.getDefiningOp<hlgpu::MmaOp>(); });
}

/// An operand that `mayStay` in registers gets no place, unless it comes from memory as it is.
std::optional<Place> StageOperands::place(const MmaEngine &engine, Value operand, bool isLeft,
                                          bool mayStay) {
  Value tile = operand;
  bool transposed = false;
  while (auto transpose = tile.getDefiningOp<hl::TransposeOp>()) {
    transposed ^= transpose.getOrder().front() == 1;
    tile = transpose.getSource();
  }
  // An operand that is not K-major must also have rows that fill a swizzle atom.
  RankedTensorType type = hl::tileTypeOf(tile);
  bool isKMajor = isLeft != transposed;
  bool isReadable =
      engine.readsSharedOperand(isKMajor, hlgpu::mmaFormatOf(type.getElementType(), engine)) &&
      (isKMajor || type.getDimSize(1) >= 16);
  if (auto read = tile.getDefiningOp<hlgpu::ReadOp>(); read && isReadable)
    return Place{read.getBuffer(), read.getSlot(), transposed};
  // The transpose of an accumulator is in the wrong warps, and would pass through memory anyway.
  bool crossesWarps = transposed && followsAccumulator(tile);
  if (mayStay && !(isReadable && (tile.getDefiningOp<hl::LoadOp>() || crossesWarps)))
    return std::nullopt;

  Value &buffer = written[{tile, !isReadable}];
  if (!buffer) {
    ImplicitLocOpBuilder b(tile.getLoc(), tile.getContext());
    b.setInsertionPointAfterValue(tile);
    if (!isReadable)
      tile = hl::transposed(b, tile);
    buffer = hlgpu::AllocOp::create(b, hl::tileTypeOf(tile));
    hlgpu::WriteOp::create(b, tile, buffer);
  }
  return Place{buffer, nullptr, transposed == isReadable};
}

void StageOperands::runOnKernel() {
  written.clear();
  getOperation().walk([&](hlgpu::MmaOp mma) {
    const MmaEngine &engine = hlgpu::rulesOf(mma.getEngine());
    if (!engine.isAsync())
      return;
    for (size_t part = 0; part < mma.getLhs().size(); ++part) {
      if (std::optional<Place> left = place(engine, mma.getLhs()[part], /*isLeft=*/true,
                                            /*mayStay=*/mma.getScales().empty())) {
        mma.getLhsMutable()[part].set(left->buffer);
        mma.setLhsTransposed(left->transposed);
        if (left->slot)
          mma.getLhsSlotMutable().assign(left->slot);
      }
      Place right = *place(engine, mma.getRhs()[part], /*isLeft=*/false, /*mayStay=*/false);
      mma.getRhsMutable()[part].set(right.buffer);
      mma.setRhsTransposed(right.transposed);
      if (right.slot)
        mma.getRhsSlotMutable().assign(right.slot);
    }
  });
  eraseDeadOps(getOperation());
}

} // namespace tilec
