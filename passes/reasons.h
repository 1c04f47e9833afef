// Why an access or dot was lowered as it was, for `tilec explain`. The reason rides on the op's
// location, which whatever replaces the op inherits.
#pragma once

#include "dialects/hl/dialect.h"

namespace tilec {

/// Empty if none was given.
inline StringRef reasonFor(Operation *op) {
  auto fused = dyn_cast<FusedLocWith<StringAttr>>(op->getLoc());
  return fused ? fused.getMetadata().getValue() : "";
}

/// The first reason stands.
inline void giveReason(Operation *op, const Twine &reason) {
  MLIRContext *context = op->getContext();
  if (reasonFor(op).empty())
    op->setLoc(FusedLoc::get(context, {op->getLoc()}, StringAttr::get(context, reason)));
}

} // namespace tilec
