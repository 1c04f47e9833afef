#pragma once

#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

/// Keeps LLVM and ptxas from unrolling an emitted loop.
inline void forbidUnrolling(scf::ForOp loop) {
  MLIRContext *context = loop.getContext();
  auto never =
      LLVM::LoopUnrollAttr::get(context, BoolAttr::get(context, true), {}, {}, {}, {}, {}, {});
  loop->setAttr("loop_annotation",
                LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, never, {}, {}, {}, {}, {}, {},
                                              {}, {}, {}, {}, {}));
}

} // namespace tilec::nvvm
