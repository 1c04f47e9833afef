#include "passes/gpu/engines.h"
#include "passes/passes.h"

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
  std::optional<Place> place(const MmaEngine &engine, Value operand, bool isLeft);

  /// By tile, and whether it is transposed on the way.
  DenseMap<std::pair<Value, int>, Value> written;
};

} // namespace

std::optional<Place> StageOperands::place(const MmaEngine &engine, Value operand, bool isLeft) {
  Value tile = operand;
  bool transposed = false;
  while (auto transpose = tile.getDefiningOp<hl::TransposeOp>()) {
    transposed ^= transpose.getOrder().front() == 1;
    tile = transpose.getSource();
  }
  // An operand that is not K-major must also have rows that fill a swizzle atom.
  RankedTensorType type = hl::tileTypeOf(tile);
  bool isKMajor = isLeft != transposed;
  bool isReadable = engine.readsSharedOperand(isKMajor, hl::elementBytes(type.getElementType())) &&
                    (isKMajor || type.getDimSize(1) >= 16);
  if (auto read = tile.getDefiningOp<hlgpu::ReadOp>(); read && isReadable)
    return Place{read.getBuffer(), read.getSlot(), transposed};
  if (isLeft && !(isReadable && tile.getDefiningOp<hl::LoadOp>()))
    return std::nullopt;

  Value &buffer = written[{tile, !isReadable}];
  if (!buffer) {
    ImplicitLocOpBuilder b(tile.getLoc(), tile.getContext());
    b.setInsertionPointAfterValue(tile);
    if (!isReadable)
      tile = tilec::transposed(b, tile);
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
    for (size_t term = 0; term < mma.getLhs().size(); ++term) {
      if (std::optional<Place> left = place(engine, mma.getLhs()[term], true)) {
        mma.getLhsMutable()[term].set(left->buffer);
        mma.setLhsTransposed(left->transposed);
        if (left->slot)
          mma.getLhsSlotMutable().assign(left->slot);
      }
      Place right = *place(engine, mma.getRhs()[term], false);
      mma.getRhsMutable()[term].set(right.buffer);
      mma.setRhsTransposed(right.transposed);
      if (right.slot)
        mma.getRhsSlotMutable().assign(right.slot);
    }
  });
  eraseDeadOps(getOperation());
}

} // namespace tilec
