#include "dialects/hl/access.h"

#include "dialects/hl/search.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>

namespace tilec::hl {

TensorOp argumentOf(Value tensor) {
  while (isa_and_nonnull<ViewOp, NarrowOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor.getDefiningOp<TensorOp>();
}

TensorSource sourceOf(Value tensor) {
  while (auto narrow = tensor.getDefiningOp<NarrowOp>())
    tensor = narrow.getSource();
  return tensor.getDefiningOp<TensorSource>();
}

bool hasUnitStride(TensorOp tensor) {
  return tensor.getStrides().empty() || tensor.getAlignedStrides() ||
         getConstantIntValue(tensor.getStrides().back()) == 1;
}

bool isContiguous(Access access) {
  return !access.getDims().empty() && access.getDims().back() != noDim &&
         access.getDims().back() + 1 == static_cast<int64_t>(access.getOffsets().size());
}

bool hasOrderedAtomics(Operation *scope) {
  return contains<AtomicOp>(scope, [](AtomicOp atomic) { return atomic.isOrdered(); });
}

bool waitsForTiles(Operation *scope) {
  return contains<AtomicOp>(scope,
                            [](AtomicOp atomic) { return atomic.getUpdate() == Update::Wait; });
}

bool isStoredIn(Operation *scope, Value tensor) {
  TensorOp argument = argumentOf(tensor);
  if (argument.getRole() == Role::Input)
    return false;
  if (hasOrderedAtomics(scope))
    scope = argument->getBlock()->findAncestorOpInBlock(*scope);
  return contains<Access>(scope, [&](Access access) {
    return writes(access) && argumentOf(access.getTensor()) == argument;
  });
}

} // namespace tilec::hl
