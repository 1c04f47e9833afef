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

/// That of a tile or of a buffer.
static Type elementOf(Value value) {
  auto buffer = dyn_cast<BufferType>(value.getType());
  return (buffer ? buffer.getTile() : hl::tileTypeOf(value)).getElementType();
}

template <typename Mma>
static MmaShape shapeOf(Mma op, const MmaEngine &engine) {
  RankedTensorType lhs = op.getLeft().type(), rhs = op.getRight().type();
  bool isScaled = !op.getScales().empty();
  auto formatOf = [&](RankedTensorType operand) {
    Type element = operand.getElementType();
    return isScaled && element.isInteger() ? MmaFormat::e2m1x2() : mmaFormatOf(element, engine);
  };
  MmaShape shape{static_cast<uint32_t>(hl::rowsOf(lhs)),
                 static_cast<uint32_t>(hl::columnsOf(rhs)),
                 static_cast<uint32_t>(hl::columnsOf(lhs)),
                 formatOf(lhs),
                 mmaFormatOf(elementOf(op.getAcc()), MmaEngine::fma()),
                 engine,
                 static_cast<uint32_t>(ShapedType::getNumElements(hl::batchOf(lhs))),
                 formatOf(rhs)};
  if (isScaled)
    shape.scales = mmaFormatOf(elementOf(op.getScales().front()), engine);
  return shape;
}

MmaShape MmaOp::getMmaShape() { return shapeOf(*this, rulesOf(getEngine())); }

MmaShape TensorMmaOp::getMmaShape() {
  MmaShape shape = shapeOf(*this, MmaEngine::tcgen05());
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
  Type left = lhs.getElementType(), right = rhs.getElementType();
  bool isScaled = !op.getScales().empty(), areIntegers = left.isInteger() && !isScaled;
  bool areAlike = left == right || (left.isInteger(8) && right.isInteger(8)) ||
                  (isScaled && hl::isFp8(left) && hl::isFp8(right));
  if (std::min({lhs.getRank(), rhs.getRank(), acc.getRank()}) < 2 ||
      hl::columnsOf(lhs) != hl::rowsOf(rhs) || !areAlike ||
      areIntegers != acc.getElementType().isInteger() || hl::batchOf(lhs) != hl::batchOf(rhs) ||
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
  if (isScaled && (op.getScales().size() != 2 || !shape.engine.takesScales(shape.m)))
    return op.emitOpError("takes scales only for both operands, on mma.sync, or on tcgen05 from "
                          "128 rows on");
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
  if (getEngine() == hl::Engine::Fma && lhs.getElementType() != getType().getElementType())
    return emitOpError("needs operands of its accumulator's type for fma");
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
