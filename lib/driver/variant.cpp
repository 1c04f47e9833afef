#include "driver/variant.h"

#include "dialects/hl/signature.h"
#include "driver/errors.h"
#include "passes/analysis/facts.h"
#include "passes/passes.h"

namespace tilec {

static Expression hostExpression(Value value) {
  auto readAtLaunch = [](Value leaf) -> std::optional<Expression> {
    if (leaf.getDefiningOp<hlgpu::SmCountOp>())
      return Expression::operation("sm_count", {});
    if (auto stride = leaf.getDefiningOp<hl::StrideOp>())
      return Expression::size(stride.getName().str());
    return std::nullopt;
  };
  std::optional<Expression> expression = hl::sizeExpression(value, readAtLaunch);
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

  auto assume = [&](const Expression &value, int64_t equals) {
    Expression assumption = Expression::operation("==", {value, Expression::constant(equals)});
    if (!llvm::is_contained(variant.assumptions, assumption))
      variant.assumptions.push_back(assumption);
  };
  kernel.walk([&](hl::TensorSource source) {
    Type element = cast<hl::TensorType>(source->getResult(0).getType()).getElementType();
    auto assumeAligned = [&](Value elements) {
      Expression width = Expression::constant(vectorBytes / hl::elementBytes(element));
      assume(Expression::operation("%", {hostExpression(elements), width}), 0);
    };
    if (source.getAlignedRows())
      assumeAligned(source.getSizes().back());
    auto tensor = dyn_cast<hl::TensorOp>(*source);
    if (tensor && tensor.getAlignedStrides()) {
      llvm::for_each(tensor.getStrides().drop_back(), assumeAligned);
      assume(hostExpression(tensor.getStrides().back()), 1);
    }
    if (tensor && tensor.getRole() == hl::Role::Scratch) {
      Scratch &scratch = variant.scratch.emplace_back(
          Scratch{tensor.getName().str(), *hl::dtypeOf(element), {}, tensor.getZeroed()});
      llvm::transform(tensor.getSizes(), std::back_inserter(scratch.shape), hostExpression);
    }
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
