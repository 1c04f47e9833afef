#include "dialects/hl/dialect.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/IR/TypeUtilities.h>

namespace tilec::hl {

/// `carrying(%a, %b : f32, f32)`, whose types are the results' too.
static ParseResult parseCarried(OpAsmParser &parser,
                                SmallVectorImpl<OpAsmParser::UnresolvedOperand> &inits,
                                SmallVectorImpl<Type> &types, SmallVectorImpl<Type> &results) {
  if (failed(parser.parseOptionalKeyword("carrying")))
    return success();
  if (parser.parseLParen() || parser.parseOperandList(inits) || parser.parseColonTypeList(types))
    return failure();
  results = types;
  return parser.parseRParen();
}

static void printCarried(OpAsmPrinter &printer, Operation *, OperandRange inits, TypeRange types,
                         TypeRange) {
  if (!inits.empty())
    printer << "carrying(" << inits << " : " << types << ")";
}

} // namespace tilec::hl

#include "dialects/hl/dialects.cpp.inc"
#include "dialects/hl/enums.cpp.inc"
#include "dialects/hl/op-interfaces.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/hl/attrdefs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/hl/typedefs.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/hl/ops.cpp.inc"

namespace tilec::hl {

void HLDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/hl/attrdefs.cpp.inc"
      >();
  addTypes<TensorType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/hl/ops.cpp.inc"
      >();
}

/// Upstream's folders make dense constants, as for `x - x`. Later passes know only splats.
static LogicalResult splatDenseConstant(arith::ConstantOp op, PatternRewriter &rewriter) {
  auto dense = dyn_cast<SplatElementsAttr>(op.getValue());
  if (!dense || !isa<RankedTensorType>(op.getType()))
    return failure();
  Value scalar = arith::ConstantOp::create(rewriter, op.getLoc(), dense.getSplatValue<TypedAttr>());
  // Constants are hoisted to the top of the kernel, but a tile must stay in its launch.
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
    rewriter.setInsertionPoint(use.getOwner());
    Value splat = SplatOp::create(rewriter, use.getOwner()->getLoc(), op.getType(), scalar);
    rewriter.modifyOpInPlace(use.getOwner(), [&] { use.set(splat); });
  }
  rewriter.eraseOp(op);
  return success();
}

void HLDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  patterns.add(splatDenseConstant);
}

LogicalResult TensorType::verify(function_ref<InFlightDiagnostic()> emitError, Type element,
                                 unsigned) {
  if (!dtypeOf(element) || isE2m1(element))
    return emitError() << "a tensor cannot hold " << element;
  return success();
}

LogicalResult BlocksAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                                         function_ref<InFlightDiagnostic()> emitError) const {
  if (llvm::count(shape, ShapedType::kDynamic) != std::ssize(getIndices()) ||
      llvm::any_of(getIndices(), [](int64_t index) { return index < 0; }))
    return emitError() << "a tile names one block for each '?' in its shape";
  return success();
}

SmallVector<Axis> axesOf(Type type) {
  SmallVector<Axis> axes;
  auto tile = dyn_cast<RankedTensorType>(type);
  if (!tile)
    return axes;
  auto blocks = dyn_cast_or_null<BlocksAttr>(tile.getEncoding());
  size_t next = 0;
  for (int64_t size : tile.getShape())
    axes.push_back(blocks && ShapedType::isDynamic(size) ? Axis::tuned(blocks.getIndices()[next++])
                                                         : Axis{size});
  return axes;
}

RankedTensorType tileType(ArrayRef<Axis> axes, Type element) {
  SmallVector<int64_t> shape, blocks;
  for (Axis axis : axes) {
    shape.push_back(axis.size);
    if (axis.isTuned())
      blocks.push_back(axis.block);
  }
  return RankedTensorType::get(
      shape, element, blocks.empty() ? Attribute() : BlocksAttr::get(element.getContext(), blocks));
}

Type elementType(MLIRContext *context, DType dtype) {
  Builder builder(context);
  switch (dtype) {
  case TILEC_F32:
    return builder.getF32Type();
  case TILEC_F16:
    return builder.getF16Type();
  case TILEC_BF16:
    return builder.getBF16Type();
  case TILEC_I32:
    return builder.getI32Type();
  case TILEC_I64:
    return builder.getI64Type();
  case TILEC_BOOL:
    return builder.getI1Type();
  case TILEC_I8:
    return builder.getI8Type();
  case TILEC_I16:
    return builder.getI16Type();
  case TILEC_U8:
  case TILEC_U16:
  case TILEC_U32:
  case TILEC_U64:
    return builder.getIntegerType(8 * dtypes[dtype].bytes, /*isSigned=*/false);
  case TILEC_F64:
    return builder.getF64Type();
  case TILEC_E8M0:
    return builder.getType<Float8E8M0FNUType>();
  case TILEC_E2M1:
    return builder.getType<Float4E2M1FNType>();
  case TILEC_E4M3:
    return builder.getType<Float8E4M3FNType>();
  case TILEC_E5M2:
    return builder.getType<Float8E5M2Type>();
  }
  llvm_unreachable("every dtype has a case");
}

std::optional<DType> dtypeOf(Type element) {
  for (const DTypeInfo &info : dtypes)
    if (elementType(element.getContext(), info.dtype) == element)
      return info.dtype;
  return std::nullopt;
}

} // namespace tilec::hl
