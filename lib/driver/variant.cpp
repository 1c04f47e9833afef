#include "driver/variant.h"

#include "dialects/hl/signature.h"
#include "driver/errors.h"
#include "passes/analysis/facts.h"
#include "passes/passes.h"

namespace tilec {

static Expression hostExpression(Value value) {
  auto readSmCount = [](Value leaf) -> std::optional<Expression> {
    if (leaf.getDefiningOp<hlgpu::SmCountOp>())
      return Expression::operation("sm_count", {});
    return std::nullopt;
  };
  std::optional<Expression> expression = hl::sizeExpression(value, readSmCount);
  if (!expression)
    throw InternalError("a grid or size is no longer arithmetic on sizes");
  return *expression;
}

Variant describeVariant(hl::KernelOp kernel) {
  Variant variant;
  variant.config = kernel->getAttrOfType<StringAttr>(attr::config).str();
  for (auto tensor : kernel.getOps<hl::TensorOp>())
    if (tensor.getAlignedBase())
      variant.alignment = vectorBytes;

  kernel.walk([&](hl::TensorSource source) {
    if (!source.getAlignedRows())
      return;
    Type element = cast<hl::TensorType>(source->getResult(0).getType()).getElementType();
    Expression width = Expression::constant(vectorBytes / hl::elementBytes(element));
    Expression rest = Expression::operation("%", {hostExpression(source.getSizes().back()), width});
    Expression assumption = Expression::operation("==", {rest, Expression::constant(0)});
    if (!llvm::is_contained(variant.assumptions, assumption))
      variant.assumptions.push_back(assumption);
  });

  for (auto op : kernel.getOps<hlgpu::LaunchOp>()) {
    Launch &launch = variant.launches.emplace_back();
    launch.entry = op.getEntry();
    llvm::transform(op.getGrid(), launch.grid.begin(), hostExpression);
    launch.threads = op.getThreads();
    launch.sharedBytes = *op.getSharedBytes();
  }
  return variant;
}

} // namespace tilec
