#pragma once

#include "base/dtype.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/TensorEncoding.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

namespace tilec {
using namespace mlir;
} // namespace tilec

namespace tilec::hl {
LogicalResult verifyAccess(Operation *op);
} // namespace tilec::hl

#include "dialects/hl/dialects.h.inc"
#include "dialects/hl/enums.h.inc"
#include "dialects/hl/op-interfaces.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/hl/attrdefs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/hl/typedefs.h.inc"
#define GET_OP_CLASSES
#include "dialects/hl/ops.h.inc"

namespace tilec::hl {

/// No tile has more elements than this.
inline constexpr int64_t maxTileElements = int64_t{1} << 20;

/// One axis of a tile type: a fixed size, or a tuned block.
struct Axis {
  static Axis tuned(int64_t block) { return {ShapedType::kDynamic, block}; }
  bool isTuned() const { return block >= 0; }
  bool isUnit() const { return size == 1; }
  bool operator==(const Axis &) const = default;

  int64_t size;
  int64_t block = -1;
};

/// Empty for a scalar.
SmallVector<Axis> axesOf(Type type);
RankedTensorType tileType(ArrayRef<Axis> axes, Type element);

inline bool isTile(Value value) { return isa<RankedTensorType>(value.getType()); }
inline RankedTensorType tileTypeOf(Value tile) { return cast<RankedTensorType>(tile.getType()); }

/// Those of a matrix, or of each in a batch.
inline int64_t rowsOf(RankedTensorType matrices) { return matrices.getShape().drop_back().back(); }
inline int64_t columnsOf(RankedTensorType matrices) { return matrices.getShape().back(); }
/// The axes that number the matrices.
inline ArrayRef<int64_t> batchOf(RankedTensorType matrices) {
  return matrices.getShape().drop_back(2);
}

/// Whether `op` is upstream arithmetic, which treats each element alone.
inline bool isPointwise(Operation *op) { return op->hasTrait<OpTrait::Elementwise>(); }

inline bool isFp8(Type element) { return isa<Float8E4M3FNType, Float8E5M2Type>(element); }
inline bool isE8m0(Type element) { return isa<Float8E8M0FNUType>(element); }
inline bool isE2m1(Type element) { return isa<Float4E2M1FNType>(element); }
/// Whether it is a float of 8 bits or fewer, which only `hl.fp8_cast` converts.
inline bool isSmallFloat(Type element) {
  return isFp8(element) || isE8m0(element) || isE2m1(element);
}

/// The signless integer that holds an element's bits. Those of an e2m1 are the low half of an i8.
inline IntegerType bitsTypeOf(Type element) {
  return IntegerType::get(element.getContext(),
                          isE2m1(element) ? 8 : element.getIntOrFloatBitWidth());
}

/// The scalar or tile type that has the shape of `type`.
inline Type withElement(Type type, Type element) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.clone(element) : element;
}

Type elementType(MLIRContext *context, DType dtype);
std::optional<DType> dtypeOf(Type element);
/// The bytes that an element takes in memory, where a bool has one to itself.
inline int elementBytes(Type element) { return dtypes[*dtypeOf(element)].bytes; }
inline int64_t tileBytes(RankedTensorType tile) {
  return tile.getNumElements() * elementBytes(tile.getElementType());
}

inline Value constantI64(OpBuilder &builder, Location loc, int64_t value) {
  return arith::ConstantIntOp::create(builder, loc, value, 64);
}

} // namespace tilec::hl
