// Blackwell's MMAs, and the tensor memory that they accumulate in.
#include "mma/tcgen05.h"
#include "passes/nvvm/cta.h"
#include "passes/nvvm/fragments.h"

namespace tilec::nvvm {

/// An element's address relative to its matrix: the lane in the high half, the column in the low.
/// Each 128 rows have columns of their own, and a matrix of 64 uses 16 of each warp's 32 lanes.
static uint32_t cellOf(RankedTensorType matrix, uint32_t row, uint32_t column) {
  uint32_t lane = matrix.getDimSize(0) == 64 ? row / 16 * 32 + row % 16 : row % 128;
  uint32_t element = row / 128 * matrix.getDimSize(1) + column;
  return lane << 16 | element * hl::elementBytes(matrix.getElementType()) / 4;
}

namespace {

/// How a warp moves its part of a matrix: 16 rows and `width` columns at a time.
struct Transfer {
  Transfer(Emitter &e, Value buffer, Value slot, RankedTensorType tile);
  void appendAddress(Instruction &block, uint32_t row, uint32_t column) const {
    block << "[" << start << "+" << Twine(cellOf(tile, row, column)) << "]";
  }

  RankedTensorType tile;
  Value start;
  /// Otherwise it is a left operand.
  bool isAccumulator;
  uint32_t width;
  /// The instruction's modifiers.
  std::string shape;
};

} // namespace

Transfer::Transfer(Emitter &e, Value buffer, Value slot, RankedTensorType tile) : tile(tile) {
  Layout layout = hlgpu::layoutOf(tile);
  uint32_t columns = tile.getDimSize(1), bytes = hl::elementBytes(tile.getElementType());
  auto steps = llvm::map_to_vector(
      layout.warps(), [&](uint32_t step) { return cellOf(tile, step / columns, step % columns); });
  start = e.fold<arith::AddIOp>(e.cta->slotAddress(hlgpu::allocOf(buffer), e.scalar(slot)),
                                e.cta->warpTerm(steps));
  // ptxas fails, rather than spills, if one instruction's registers do not fit.
  uint32_t words = std::bit_floor<uint32_t>(e.cta->launch.getEntryRegisters() / 3);
  // A transfer ends at the tile's edge, where another warp's columns begin, or when it has filled
  // those registers. All three are powers of two, so the least is the lowest bit that is set.
  uint32_t ends = columns | layout.warpMask() | 2 * words * 4 / bytes;
  width = ends & -ends;
  uint32_t cellsPerLane = layout.threads.front() * bytes / 4;
  isAccumulator = cellsPerLane == 2;
  shape = llvm::formatv(".sync.aligned.16x{0}b.x{1}.b32 ", 128 * cellsPerLane,
                        width * bytes / (16 * cellsPerLane));
}

void readTensorMemory(Emitter &e, hlgpu::ReadOp op) {
  Transfer transfer(e, op.getBuffer(), op.getSlot(), op.getType());
  Matrix matrix(op.getType(), Values(hlgpu::layoutOf(op.getType()).registerCount()));
  for (auto [row, column] : matrix.fragments(16, transfer.width)) {
    SmallVector<Value *> cells = matrix.cells(row, column, transfer.width);
    Instruction block(e, SmallVector<Type>(cells.size(), op.getType().getElementType()));
    block << "{\n\ttcgen05.fence::after_thread_sync;\n\ttcgen05.ld" << transfer.shape
          << Instruction::list(block.results) << ", ";
    transfer.appendAddress(block, row, column);
    block << ";\n\ttcgen05.wait::ld.sync.aligned;\n\ttcgen05.fence::before_thread_sync;\n\t}";
    for (auto [cell, value] : llvm::zip(cells, block.emit()))
      *cell = value;
  }
  e.define(op, matrix.registers);
}

void writeTensorMemory(Emitter &e, hlgpu::WriteOp op) {
  Transfer transfer(e, op.getBuffer(), op.getSlot(), op.getValue().getType());
  Matrix matrix(e, op.getValue());
  uint32_t step = 32 / hl::elementBytes(transfer.tile.getElementType());
  Value owns = e.ownsElements(matrix.layout);
  for (auto [row, column] : matrix.fragments(16, transfer.width)) {
    Values words;
    if (transfer.isAccumulator)
      llvm::append_range(words,
                         llvm::make_pointee_range(matrix.cells(row, column, transfer.width)));
    else
      for (uint32_t k = column; k < column + transfer.width; k += step)
        llvm::append_range(words, matrix.leftWords(e, row, k));
    Instruction block(e);
    (block << "{\n\ttcgen05.fence::after_thread_sync;\n\t").guard(owns)
        << "tcgen05.st" << transfer.shape;
    transfer.appendAddress(block, row, column);
    (block << ", " << words << ";\n\t}").emit();
  }
  (Instruction(e)
   << "{\n\ttcgen05.wait::st.sync.aligned;\n\ttcgen05.fence::before_thread_sync;\n\t}")
      .emit();
}

static void appendMmas(Emitter &e, Instruction &block, hlgpu::TensorMmaOp op) {
  MmaShape shape = op.getMmaShape();
  hlgpu::MmaOperand left = op.getLeft();
  RankedTensorType acc = op.getAcc().getType().getTile();
  uint32_t rows = shape.rowsAtOnce(), columns = shape.columnsAtOnce({});
  Value address = e.cta->slotAddress(hlgpu::allocOf(op.getAcc()), e.scalar(op.getAccSlot()));
  StringRef kind = tcgen05Kind(shape);
  auto appendScales = [&](Value buffer, Value slot, uint32_t column) {
    block << "[" << e.cta->slotAddress(hlgpu::allocOf(buffer), e.scalar(slot)) << "+"
          << Twine(column) << "], ";
  };
  for (size_t part = 0; part < left.parts.size(); ++part) {
    hlgpu::AllocOp lhs = hlgpu::allocOf(left.parts[part]);
    std::optional<SharedMatrix> sharedLhs;
    if (!lhs.getTensorMemory())
      sharedLhs.emplace(e, left, part, ArrayRef<uint32_t>(), /*version=*/1);
    SharedMatrix rhs(e, op.getRight(), part, {}, /*version=*/1);
    for (uint32_t k = 0; k < op.getDepth(); k += shape.step()) {
      Value descriptor = e.i32(tcgen05Descriptor(shape, left.isKMajor(), op.getRight().isKMajor(),
                                                 k, hlgpu::allocOf(op.getAcc()).getCtas()));
      for (uint32_t row = 0; row < shape.m; row += rows) {
        for (uint32_t column = 0; column < shape.n; column += columns) {
          if (sharedLhs)
            sharedLhs->describe(block, "left", row, k);
          rhs.describe(block, "right", column, k);
          block << "@elected tcgen05.mma" << e.cta->ctaGroup() << ".kind::" << kind << " ["
                << address << "+" << Twine(cellOf(acc, row, column)) << "], ";
          if (sharedLhs)
            block << "left";
          else
            block << "[" << e.cta->slotAddress(lhs, e.scalar(left.slot)) << "+"
                  << Twine(cellOf(left.type(), row, k)) << "]";
          block << ", right, " << descriptor << ", ";
          if (shape.scales) {
            appendScales(op.getScales().front(), op.getLhsScalesSlot(),
                         Tcgen05Scales::columnOf(shape, shape.m, row, k));
            appendScales(op.getScales().back(), op.getRhsScalesSlot(),
                         Tcgen05Scales::columnOf(shape, shape.n, column, k));
          }
          block << (k || part ? e.constant(e.b.getI1Type(), -1) : e.scalar(op.getAdds()))
                << ";\n\t";
        }
      }
    }
  }
}

static Value load(Emitter &e, Value variable) {
  return LLVM::LoadOp::create(e.b, e.b.getI32Type(), variable);
}

// Every warp arrives on an MMA's mbarrier, the leader by its commit. So the leader cannot go
// round the ring while another warp has yet to see a phase end.
void emitOp(Emitter &e, hlgpu::TensorMmaOp op) {
  Cta &cta = *e.cta;
  Value leads = cta.leads();
  ElectedBlock block(e, leads);
  block << ".reg .b32 low;\n\t.reg .b64 left, right;\n\ttcgen05.fence::after_thread_sync;\n\t";
  appendMmas(e, block, op);
  if (!op.getCommits())
    return block.close();

  Cursor started(e, cta.variable(cta.launch, Cta::Variable::Started), hlgpu::maxMmasInFlight);
  Value barrier = cta.mmaBarrier(started.slot);
  appendCommit(block, barrier, cta.ctaGroup(), /*ctas=*/1);
  block.close();
  ElectedBlock others(e, e.fold<arith::XOrIOp>(leads, e.constant(e.b.getI1Type(), -1)));
  appendArrival(others, barrier);
  others.close();
  started.advance();
  Value unfinished = cta.variable(cta.launch, Cta::Variable::Unfinished);
  LLVM::StoreOp::create(e.b, e.fold<arith::AddIOp>(load(e, unfinished), e.i32(1)), unfinished);
}

void waitForTensorMmas(Emitter &e, int64_t pending) {
  Cta &cta = *e.cta;
  Value unfinished = cta.variable(cta.launch, Cta::Variable::Unfinished);
  Value count = load(e, unfinished), allowed = e.i32(pending), one = e.i32(1);
  LLVM::StoreOp::create(e.b, e.fold<arith::MinSIOp>(count, allowed), unfinished);
  auto loop = scf::ForOp::create(e.b, allowed, count, one);
  OpBuilder::InsertionGuard guard(e.b);
  e.b.setInsertionPointToStart(loop.getBody());
  Cursor oldest(e, cta.variable(cta.launch, Cta::Variable::Finished), hlgpu::maxMmasInFlight);
  Instruction block(e);
  appendWait(block, cta.mmaBarrier(oldest.slot), oldest.parity);
  block.emit();
  oldest.advance();
}

} // namespace tilec::nvvm
