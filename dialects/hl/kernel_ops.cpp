#include "dialects/hl/signature.h"

#include <llvm/ADT/StringSet.h>

namespace tilec::hl {

LogicalResult KernelOp::verify() {
  if (getVersion() != currentVersion)
    return emitOpError("is in version ")
           << getVersion() << " of the hl format, but this tilec reads version " << currentVersion;
  if (!isIdentifier(getName()))
    return emitOpError("name '") << getName() << "' is not an ASCII identifier";
  if (getOptions())
    for (NamedAttribute option : getOptionsAttr())
      if (!isa<StringAttr>(option.getValue()))
        return emitOpError("option ") << option.getName() << " is not a string";
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  llvm::StringSet<> sizes, arguments;
  for (Operation &op : *getBody()) {
    if (isa<Access>(op))
      return op.emitOpError("must be inside a loop");
    if (!isa<SizeOp, TensorOp, ScalarOp>(op))
      continue;
    StringRef name = op.getAttrOfType<StringAttr>("name");
    if (!isIdentifier(name))
      return op.emitOpError("name '") << name << "' is not an ASCII identifier";
    if (!(isa<SizeOp>(op) ? sizes : arguments).insert(name).second)
      return op.emitOpError("declares '") << name << "' a second time";
  }
  return success();
}

LogicalResult SizeOp::verify() {
  if (getValue() && *getValue() > maxSize)
    return emitOpError("value ") << getValueAttr().getInt() << " is not between 0 and 2^40";
  return success();
}

LogicalResult RequireOp::verify() {
  if (!sizeExpression(getCondition()))
    return emitOpError("condition must be arithmetic on sizes");
  return success();
}

LogicalResult SampleOp::verify() {
  if (!isa_and_nonnull<TensorOp, ScalarOp>(getArgument().getDefiningOp()))
    return emitOpError("must name an argument");
  auto tensor = dyn_cast<TensorType>(getArgument().getType());
  unsigned rank = tensor ? tensor.getRank() : 0;
  if (getSumAxis() && *getSumAxis() >= rank)
    return emitOpError("sums along axis ")
           << getSumAxisAttr().getInt() << " of an argument of rank " << rank;
  return success();
}

LogicalResult LoopOp::verifyRegions() {
  if (getCounts().empty())
    return emitOpError("needs at least one count");
  SmallVector<Type> expected(getCounts().getTypes());
  llvm::append_range(expected, getInits().getTypes());
  if (!llvm::equal(getBody()->getArgumentTypes(), expected))
    return emitOpError("body must take (") << expected << ")";
  if (!llvm::equal(getBody()->getTerminator()->getOperandTypes(), getInits().getTypes()) ||
      !llvm::equal(getResultTypes(), getInits().getTypes()))
    return emitOpError("must yield and return the types that it carries");
  if (!isGrid())
    return success();

  if (!getInits().empty())
    return emitOpError("is a grid launch, which cannot carry values");
  auto readBlock = [](Value value) -> std::optional<Expression> {
    return value.getDefiningOp<BlockOp>() ? std::optional(Expression::constant(1)) : std::nullopt;
  };
  for (Value count : getCounts())
    if (!sizeExpression(count, readBlock))
      return emitOpError("is a grid launch, so its counts must be arithmetic on sizes");
  return success();
}

} // namespace tilec::hl
