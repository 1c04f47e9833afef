#include "dialects/hl/access.h"

namespace tilec::hl {

TensorOp argumentOf(Value tensor) {
  while (auto view = tensor.getDefiningOp<ViewOp>())
    tensor = view.getSource();
  return tensor.getDefiningOp<TensorOp>();
}

bool isContiguous(Access access) {
  return !access.getDims().empty() &&
         access.getDims().back() + 1 == static_cast<int64_t>(access.getOffsets().size());
}

bool isStoredIn(Operation *scope, Value tensor) {
  TensorOp argument = argumentOf(tensor);
  auto find = [&](StoreOp store) {
    return argumentOf(store.getTensor()) == argument ? WalkResult::interrupt()
                                                     : WalkResult::advance();
  };
  return argument.getRole() != Role::Input && scope->walk(find).wasInterrupted();
}

} // namespace tilec::hl
