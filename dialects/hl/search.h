#pragma once

#include "dialects/hl/dialect.h"

namespace tilec::hl {

/// Whether `root` is or holds an `Op` for which `holds` is true.
template <typename Op>
bool contains(Operation *root, function_ref<bool(Op)> holds = [](Op) { return true; }) {
  auto find = [&](Op op) { return holds(op) ? WalkResult::interrupt() : WalkResult::advance(); };
  return root->walk(find).wasInterrupted();
}

} // namespace tilec::hl
