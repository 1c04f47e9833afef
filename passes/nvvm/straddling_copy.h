// A window of TMA stops at a tile's end, but not at its tensor's start. A tile starts before its
// tensor only if a kernel's data says so, which is rare, and then one warp copies it with cp.async.
#pragma once

#include "passes/nvvm/cta.h"

namespace tilec::nvvm {

/// Fills the slot at `back` without TMA, if the window of `push` would reach before its tensor.
/// Gives whether the push is still to be made, or null if it always is.
Value pushIfStraddling(Emitter &e, hlgpu::PushOp push, const Cursor &back);

} // namespace tilec::nvvm
