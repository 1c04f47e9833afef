#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

const MmaEngine &rulesOf(hl::Engine engine) {
  switch (engine) {
  case hl::Engine::Fma:
    return MmaEngine::fma();
  case hl::Engine::Sync:
    return MmaEngine::sync();
  case hl::Engine::Wgmma:
    return MmaEngine::wgmma();
  case hl::Engine::Tcgen05:
    return MmaEngine::tcgen05();
  }
  llvm_unreachable("every engine has a case");
}

RankedTensorType MmaOperand::type() const {
  if (!isBuffer())
    return hl::tileTypeOf(parts.front());
  RankedTensorType held = cast<BufferType>(parts.front().getType()).getTile();
  return transposed ? held.clone(llvm::to_vector(llvm::reverse(held.getShape()))) : held;
}

MmaFormat mmaFormatOf(Type element, const MmaEngine &engine) {
  return engine.operandFormat(dtypes[*hl::dtypeOf(element)].name);
}

static MmaShape shapeOf(const MmaOperand &left, const MmaOperand &right, const MmaEngine &engine) {
  RankedTensorType lhs = left.type();
  return {static_cast<uint32_t>(hl::rowsOf(lhs)),
          static_cast<uint32_t>(hl::columnsOf(right.type())),
          static_cast<uint32_t>(hl::columnsOf(lhs)),
          mmaFormatOf(lhs.getElementType(), engine),
          MmaFormat::f32(),
          engine,
          static_cast<uint32_t>(ShapedType::getNumElements(hl::batchOf(lhs)))};
}

MmaShape MmaOp::getMmaShape() { return shapeOf(getLeft(), getRight(), rulesOf(getEngine())); }

MmaShape TensorMmaOp::getMmaShape() {
  MmaShape shape = shapeOf(getLeft(), getRight(), MmaEngine::tcgen05());
  shape.n *= allocOf(getAcc()).getCtas();
  return shape;
}

static void readBuffers(Operation *op, Effects &effects) {
  for (OpOperand &operand : op->getOpOperands())
    if (isa<BufferType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
}

void MmaOp::getEffects(Effects &effects) { readBuffers(*this, effects); }

void TensorMmaOp::getEffects(Effects &effects) {
  readBuffers(*this, effects);
  effects.emplace_back(MemoryEffects::Write::get(), &getAccMutable());
}

template <typename Mma>
static LogicalResult verifyMma(Mma op, RankedTensorType acc) {
  if (op.getLhs().empty() || op.getLhs().size() != op.getRhs().size() ||
      !llvm::all_equal(op.getLhs().getTypes()) || !llvm::all_equal(op.getRhs().getTypes()))
    return op.emitOpError("needs one or more products of the same types");
  RankedTensorType lhs = op.getLeft().type(), rhs = op.getRight().type();
  if (std::min({lhs.getRank(), rhs.getRank(), acc.getRank()}) < 2 ||
      hl::columnsOf(lhs) != hl::rowsOf(rhs) || lhs.getElementType() != rhs.getElementType() ||
      hl::batchOf(lhs) != hl::batchOf(rhs) ||
      acc.getShape().drop_back() != lhs.getShape().drop_back() ||
      hl::columnsOf(acc) != op.getMmaShape().n)
    return op.emitOpError("cannot add ") << lhs << " times " << rhs << " to " << acc;

  MmaShape shape = op.getMmaShape();
  if (op.getDepth() > shape.k)
    return op.emitOpError("depth ") << op.getDepth() << " is past the contracted size, " << shape.k;
  if (shape.k < shape.step())
    return op.emitOpError("contracts ")
           << shape.k << " elements, but one step takes " << shape.step();
  if (shape.isAsync() && acc.getRank() > 2)
    return op.emitOpError("cannot take a batch on this engine");
  MmaEngine::Minimum least = shape.engine.minimum();
  if (shape.isAsync() && (shape.m < least.rows || shape.n < least.columns || op.getDepth() == 0))
    return op.emitOpError("needs at least ")
           << least.rows << " rows, " << least.columns << " columns and one step on this engine";
  for (const MmaOperand &operand : {op.getLeft(), op.getRight()})
    if (operand.isBuffer() && !shape.engine.readsSharedOperand(operand.isKMajor(), shape.operands))
      return op.emitOpError("has an operand in a buffer that its engine cannot read");
  return success();
}

LogicalResult MmaOp::verify() {
  if (failed(verifyMma(*this, getType())))
    return failure();
  RankedTensorType lhs = getLeft().type(), rhs = getRight().type();
  if (getEngine() == hl::Engine::Fma && !lhs.getElementType().isF32())
    return emitOpError("needs f32 operands for fma");
  MmaShape shape = getMmaShape();
  if (getStart() &&
      (getEngine() != hl::Engine::Wgmma || getStart() % shape.step() || getStart() >= getDepth()))
    return emitOpError("can start only a wgmma late, and only at a whole step below its depth");
  if (!hasLayout(getType()))
    return success();
  Layout acc = layoutOf(getType());
  if (!shape.acceptsAccumulator(acc) ||
      (!getLeft().isBuffer() && lhs != withLayout(lhs, shape.lhs(acc))) ||
      (shape.isAsync() ? !getRight().isBuffer() : rhs != withLayout(rhs, shape.rhs(acc))))
    return emitOpError("layouts are not those that its engine takes");
  return success();
}

LogicalResult TensorMmaOp::verify() {
  if (AllocOp acc = allocOf(getAcc()); !acc || !acc.getTensorMemory())
    return emitOpError("needs its accumulator in tensor memory");
  return verifyMma(*this, getAcc().getType().getTile());
}

LogicalResult MmaWaitOp::verify() {
  if (!rulesOf(getEngine()).isAsync())
    return emitOpError("needs an asynchronous engine");
  return success();
}

} // namespace tilec::hlgpu
