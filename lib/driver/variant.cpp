#include "driver/variant.h"

#include "dialects/hl/access.h"
#include "dialects/hl/signature.h"
#include "driver/errors.h"
#include "passes/analysis/tma.h"

namespace tilec {

static Expression hostExpression(Value value) {
  auto readAtLaunch = [](Value leaf) -> std::optional<Expression> {
    if (leaf.getDefiningOp<hlgpu::SmCountOp>())
      return Expression::operation("sm_count", {});
    if (auto stride = leaf.getDefiningOp<hl::StrideOp>())
      return Expression::size(stride.getName().str());
    return hl::readCount(leaf);
  };
  std::optional<Expression> expression = hl::sizeExpression(value, readAtLaunch);
  if (!expression)
    throw InternalError("a grid or size is no longer arithmetic on sizes");
  return *expression;
}

static void assume(Variant &variant, const std::string &comparison, const Expression &value,
                   int64_t bound) {
  Expression assumption = Expression::operation(comparison, {value, Expression::constant(bound)});
  if (value.kind != Expression::Kind::Constant &&
      !llvm::is_contained(variant.assumptions, assumption))
    variant.assumptions.push_back(assumption);
}

/// Turns the map of a whole tensor into the one that TensorBox describes.
static void addWindow(TensorMap &map, const TensorBox::Window &window, int64_t elementBytes,
                      Variant &variant) {
  auto number = Expression::constant;
  auto apply = [](const char *name, const Expression &left, const Expression &right) {
    return Expression::operation(name, {left, right});
  };
  Expression stride = map.strides[window.dim], endStride = stride;
  Expression lastEnd = std::exchange(map.extents[window.dim], number(windowRows));
  if (!window.folded.empty()) {
    lastEnd = apply("*", lastEnd, stride);
    for (int64_t dim : llvm::reverse(window.folded)) {
      Expression lastIndex = apply("-", map.extents[dim], number(1));
      lastEnd = apply("+", lastEnd, apply("*", lastIndex, map.strides[dim]));
      map.extents.erase(map.extents.begin() + dim);
      map.strides.erase(map.strides.begin() + dim);
      map.box.erase(map.box.begin() + dim);
    }
    endStride = number(vectorBytes / elementBytes);
    lastEnd = apply("/", lastEnd, endStride);
    assume(variant, "<", lastEnd, INT32_MAX);
  }
  Expression wrapping = number(wrappingStride / elementBytes);
  map.extents.insert(map.extents.begin(), {number(windowRows + 1), apply("+", lastEnd, number(1))});
  map.strides.insert(map.strides.begin(),
                     {apply("-", wrapping, apply("%", stride, wrapping)), endStride});
  map.box.insert(map.box.begin(), {1, 1});
}

static TensorMap describeMap(const TensorBox &box, Variant &variant) {
  TensorMap map{hl::argumentOf(box.tensor).getName().str(),
                {},
                {},
                {box.sizes.begin(), box.sizes.end()},
                box.swizzleWidth};
  Expression stride = Expression::constant(1);
  for (Value size : llvm::reverse(hl::sizesOf(box.tensor))) {
    Expression extent = hostExpression(size);
    assume(variant, ">", extent, 0);
    assume(variant, "<=", extent, maxTmaSize);
    map.extents.insert(map.extents.begin(), extent);
    map.strides.insert(map.strides.begin(), stride);
    stride = map.strides.size() == 1 ? extent : Expression::operation("*", {extent, stride});
  }
  if (OperandRange strides = hl::stridesOf(box.tensor); !strides.empty()) {
    for (auto [given, dense] : llvm::zip(strides.drop_back(), map.strides)) {
      dense = hostExpression(given);
      assume(variant, ">", dense, 0);
      assume(variant, "<=", dense, maxTmaStride);
    }
  }
  if (box.window)
    addWindow(map, *box.window,
              hl::elementBytes(cast<hl::TensorType>(box.tensor.getType()).getElementType()),
              variant);
  return map;
}

Variant describeVariant(hl::KernelOp kernel) {
  Variant variant;
  variant.config = kernel.getConfigAttr().str();
  for (auto tensor : kernel.getOps<hl::TensorOp>())
    if (tensor.getAlignedBase())
      variant.alignment = vectorBytes;

  kernel.walk([&](hl::TensorSource source) {
    Type element = cast<hl::TensorType>(source->getResult(0).getType()).getElementType();
    auto assumeAligned = [&](Value elements) {
      Expression width = Expression::constant(vectorBytes / hl::elementBytes(element));
      assume(variant, "==", Expression::operation("%", {hostExpression(elements), width}), 0);
    };
    if (source.getAlignedRows())
      assumeAligned(source.getSizes().back());
    auto tensor = dyn_cast<hl::TensorOp>(*source);
    if (tensor && tensor.getAlignedStrides()) {
      llvm::for_each(tensor.getStrides().drop_back(), assumeAligned);
      assume(variant, "==", hostExpression(tensor.getStrides().back()), 1);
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
    for (const TensorBox &box : tensorBoxesOf(op))
      launch.tensorMaps.push_back(describeMap(box, variant));
    launch.sharedBytes = *op.getSharedBytes();
    launch.cluster = op.getCluster();
    launch.overlaps = op.getOverlaps();
  }
  return variant;
}

} // namespace tilec
