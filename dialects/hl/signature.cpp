#include "dialects/hl/signature.h"

#include "dialects/hl/access.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tilec::hl {

static const char *comparisonName(arith::CmpIPredicate predicate) {
  using enum arith::CmpIPredicate;
  static const std::map<arith::CmpIPredicate, const char *> names{
      {eq, "=="}, {ne, "!="}, {slt, "<"}, {sle, "<="}, {sgt, ">"}, {sge, ">="}};
  auto found = names.find(predicate);
  return found == names.end() ? nullptr : found->second;
}

const char *operatorName(Operation *op) {
  return llvm::TypeSwitch<Operation *, const char *>(op)
      .Case([](arith::AddIOp) { return "+"; })
      .Case([](arith::SubIOp) { return "-"; })
      .Case([](arith::MulIOp) { return "*"; })
      .Case([](arith::DivSIOp) { return "/"; })
      .Case([](arith::RemSIOp) { return "%"; })
      .Case([](arith::FloorDivSIOp) { return "floordiv"; })
      .Case([](arith::CeilDivSIOp) { return "cdiv"; })
      .Case([](arith::MinSIOp) { return "min"; })
      .Case([](arith::MaxSIOp) { return "max"; })
      .Case([](arith::AndIOp) { return "&"; })
      .Case([](arith::OrIOp) { return "|"; })
      .Case([](arith::XOrIOp) { return "^"; })
      .Case([](arith::SelectOp) { return "select"; })
      .Case([](arith::CmpIOp compare) { return comparisonName(compare.getPredicate()); })
      .Default([](Operation *) { return nullptr; });
}

/// An expression is a tree, so a value used twice at each step doubles it; `budget` bounds that.
static std::optional<Expression> read(Value value, LeafReader readLeaf, int &budget) {
  // Narrower arithmetic wraps where the host's would not, so an i32 can only be a leaf.
  if (value.getType().isSignlessInteger(32))
    return readLeaf ? readLeaf(value) : std::nullopt;
  bool isBool = value.getType().isInteger(1);
  if (--budget < 0 || !(isBool || value.getType().isInteger(64)))
    return std::nullopt;
  if (auto size = value.getDefiningOp<SizeOp>())
    return Expression::size(size.getName().str());
  if (auto constant = value.getDefiningOp<arith::ConstantIntOp>())
    return Expression::constant(isBool ? constant.value() != 0 : constant.value());
  if (Operation *widening = value.getDefiningOp();
      isa_and_nonnull<arith::ExtUIOp, arith::ExtSIOp>(widening) &&
      isa<arith::ExtUIOp>(widening) == widening->getOperand(0).getType().isInteger(1))
    return read(widening->getOperand(0), readLeaf, budget);

  const char *name = value.getDefiningOp() ? operatorName(value.getDefiningOp()) : nullptr;
  if (!name)
    return readLeaf ? readLeaf(value) : std::nullopt;
  std::vector<Expression> operands;
  for (Value operand : value.getDefiningOp()->getOperands()) {
    std::optional<Expression> expression = read(operand, readLeaf, budget);
    if (!expression)
      return std::nullopt;
    operands.push_back(std::move(*expression));
  }
  return Expression::operation(name, std::move(operands));
}

std::optional<Expression> sizeExpression(Value value, LeafReader readLeaf) {
  int budget = 4096;
  return read(value, readLeaf, budget);
}

std::optional<Expression> readTuned(Value value) {
  if (isa_and_nonnull<BlockOp, TunableOp>(value.getDefiningOp()))
    return Expression::constant(1);
  return std::nullopt;
}

std::optional<Expression> readCount(Value value) {
  if (auto scalar = value.getDefiningOp<ScalarOp>();
      scalar && (value.getType().isSignlessInteger(32) || value.getType().isSignlessInteger(64)))
    return Expression::size(Parameter::valueName(scalar.getName()));
  return std::nullopt;
}

std::optional<Expression> readForGrid(Value value) {
  std::optional<Expression> tuned = readTuned(value);
  return tuned ? tuned : readCount(value);
}

static Expression elementCount(Value tensor) {
  std::optional<Expression> count;
  for (Value size : sizesOf(tensor))
    count =
        count ? Expression::operation("*", {*count, *sizeExpression(size)}) : *sizeExpression(size);
  return count.value_or(Expression::constant(1));
}

std::optional<Requirement> requirementOf(Operation *op) {
  if (auto require = dyn_cast<RequireOp>(op))
    return Requirement{*sizeExpression(require.getCondition()), require.getMessage().str()};
  auto view = dyn_cast<ViewOp>(op);
  if (!view)
    return std::nullopt;
  Expression holds =
      Expression::operation("==", {elementCount(view), elementCount(view.getSource())});
  // Two negative sizes would give the right count.
  for (Value size : view.getSizes())
    if (!size.getDefiningOp<SizeOp>())
      holds = Expression::operation(
          "&",
          {holds, Expression::operation(">=", {*sizeExpression(size), Expression::constant(0)})});
  return Requirement{holds, "a view of '" + argumentOf(view).getName().str() +
                                "' must have as many elements as the tensor"};
}

static Parameter parameterOf(TensorOp tensor) {
  using enum Parameter::Kind;
  Role role = tensor.getRole();
  Parameter parameter{tensor.getName().str(),
                      role == Role::Input    ? Input
                      : role == Role::Output ? Output
                                             : InOut,
                      *dtypeOf(tensor.getType().getElementType()),
                      {}};
  for (Value size : tensor.getSizes())
    parameter.shape.push_back(*sizeExpression(size));
  parameter.zeroed = tensor.getZeroed();
  parameter.strided = tensor.isStrided();
  if (!parameter.strided)
    for (Value stride : tensor.getStrides())
      parameter.strides.push_back(*sizeExpression(stride));
  return parameter;
}

Signature signatureOf(KernelOp kernel) {
  Signature signature;
  if (kernel.getOptions())
    for (NamedAttribute option : kernel.getOptionsAttr())
      signature.options[option.getName().str()] = cast<StringAttr>(option.getValue()).str();
  kernel.walk([&](Operation *op) {
    if (auto size = dyn_cast<SizeOp>(op))
      signature.sizes.push_back({size.getName().str(), size.getValue()});
    else if (auto tensor = dyn_cast<TensorOp>(op); tensor && tensor.getRole() != Role::Scratch)
      signature.parameters.push_back(parameterOf(tensor));
    else if (auto scalar = dyn_cast<ScalarOp>(op))
      signature.parameters.push_back(
          {scalar.getName().str(), Parameter::Kind::Scalar, *dtypeOf(scalar.getType()), {}});
    else if (auto requirement = requirementOf(op);
             requirement && !llvm::is_contained(signature.requirements, *requirement))
      signature.requirements.push_back(*requirement);
  });
  return signature;
}

Sizes fixedSizes(KernelOp kernel) {
  Sizes sizes;
  for (auto size : kernel.getOps<SizeOp>())
    if (size.getValue())
      sizes[size.getName().str()] = *size.getValue();
  return sizes;
}

SmallVector<std::string> missingSizes(const Expression &expression, const Sizes &sizes) {
  if (expression.kind == Expression::Kind::Size && !sizes.contains(expression.name))
    return {expression.name};
  SmallVector<std::string> names;
  for (const Expression &operand : expression.operands)
    for (std::string &name : missingSizes(operand, sizes))
      if (!llvm::is_contained(names, name))
        names.push_back(std::move(name));
  return names;
}

bool isIdentifier(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

} // namespace tilec::hl
