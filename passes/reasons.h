// Why an access or a dot was lowered as it was, for `tilec explain`. The reasons ride on the op's
// location, which whatever replaces the op inherits.
#pragma once

#include "dialects/hl/dialect.h"

namespace tilec {

/// In the order in which they were given.
inline SmallVector<StringRef> reasonsFor(Location loc) {
  auto fused = dyn_cast<FusedLocWith<StringAttr>>(loc);
  if (!fused)
    return {};
  SmallVector<StringRef> reasons = reasonsFor(fused.getLocations().front());
  reasons.push_back(fused.getMetadata().getValue());
  return reasons;
}

inline void giveReason(Operation *op, const Twine &reason) {
  MLIRContext *context = op->getContext();
  op->setLoc(FusedLoc::get(context, {op->getLoc()}, StringAttr::get(context, reason)));
}

/// Says that `op` has a slower form than it might: to `explain`, and in a remark if the config
/// asked for the faster one. `what` follows "this load" or "this dot", as in "is not prefetched".
inline void reportShortfall(Operation *op, bool wasAsked, StringRef noun, const Twine &what,
                            const Twine &why) {
  if (wasAsked)
    emitRemark(op->getLoc()) << "this " << noun << " " << what << ": " << why;
  giveReason(op, "it " + what + ": " + why);
}

} // namespace tilec
