#include "dialects/hl/signature.h"

#include <llvm/ADT/StringSet.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Interfaces/LoopLikeInterface.h>

namespace tilec::hl {

LogicalResult KernelOp::verify() {
  if (getVersion() != currentVersion)
    return emitOpError("is in version ")
           << getVersion() << " of the hl format, but this tilec reads version " << currentVersion;
  if (!isIdentifier(getName()))
    return emitOpError("name '") << getName() << "' is not an ASCII identifier";
  if (getTarget().has_value() == (getStage() == Stage::Traced))
    return emitOpError("must have a target at every stage but 'traced', and none at that");
  if (getOptions())
    for (NamedAttribute option : getOptionsAttr())
      if (!isa<StringAttr>(option.getValue()))
        return emitOpError("option ") << option.getName() << " is not a string";
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  llvm::StringSet<> sizes, arguments;
  for (Operation &op : *getBody()) {
    if (isa<Access, PrintOp, ExpectOp>(op))
      return op.emitOpError("must be inside a loop");
    if (auto stride = dyn_cast<StrideOp>(op);
        stride && llvm::none_of(op.getUsers(), llvm::IsaPred<TensorOp>))
      return op.emitOpError("is the stride of no tensor");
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

LogicalResult BlockOp::verify() {
  if (getLeast() && getConstantIntValue(getLength()) < getLeastAttr().getInt())
    return emitOpError("length must be a constant, and no less than `least`");
  return success();
}

LogicalResult TunableOp::verify() {
  if (getChoices().empty() || !isIdentifier(getName()))
    return emitOpError("needs an ASCII identifier for a name, and at least one choice");
  return success();
}

LogicalResult ContinueIfOp::verify() {
  Operation *parent = (*this)->getParentOp();
  auto loop = dyn_cast<LoopOp>(parent);
  if (loop ? loop.isGrid() || !loop.getUntuned() || loop.getCounts().size() != 1
           : !isa<LoopLikeOpInterface>(parent))
    return emitOpError("must be in an untuned inner loop of one axis");
  Operation *source = getCondition().getDefiningOp();
  if ((source && source->getParentOp() == parent) ||
      !llvm::hasSingleElement((*this)->getBlock()->getOps<ContinueIfOp>()))
    return emitOpError("must be its loop's only one, with a condition known before the iteration");
  return success();
}

LogicalResult PrintOp::verify() {
  auto axes = [](Type type) { return axesOf(type); };
  if (getValues().empty() || !llvm::all_equal(llvm::map_range(getValues().getTypes(), axes)) ||
      axes(getValues()[0].getType()).size() != getExtents().size())
    return emitOpError("needs tiles of one shape, and an extent for each of their axes");
  return success();
}

std::string PrintOp::getFormat() {
  std::string format;
  for (char c : getLabel())
    format.append(c == '%' ? 2 : 1, c);
  if (!getExtents().empty())
    format += "[" + llvm::join(SmallVector<StringRef>(getExtents().size(), "%lld"), ", ") + "]";
  format += ":";
  for (Value value : getValues()) {
    Type element = getElementTypeOrSelf(value);
    if (isa<FloatType>(element))
      format += element.isF32() ? " %.9g" : " %.17g";
    else
      format += element.isUnsignedInteger() ? " %llu" : " %lld";
  }
  return format + "\n";
}

LogicalResult ExpectOp::verify() {
  if (int64_t rank = getCondition().getType().getRank(); std::ssize(getExtents()) != rank)
    return emitOpError("needs an extent for each of the condition's ") << rank << " axes";
  return success();
}

std::string ExpectOp::describeFailure(StringRef message, ArrayRef<std::string> numbers) {
  return "hl::expect fails in tile [" + llvm::join(numbers, ", ") + "]: " + message.str();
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
  if (getUntuned())
    return emitOpError("is a grid launch, which cannot be untuned");
  for (Value count : getCounts())
    if (!sizeExpression(count, readForGrid))
      return emitOpError(
          "is a grid launch, so its counts must be arithmetic on sizes and integer arguments");
  return success();
}

} // namespace tilec::hl
