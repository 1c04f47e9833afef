// The loads and stores that passes/analysis/misalignment.h describes.
#pragma once

#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

void loadMisalignedVectors(Emitter &e, hl::LoadOp op);
/// Finishes the loads of the batch that ends here.
void realignLoads(Emitter &e, hlgpu::IssueLoadsOp end);
void storeMisalignedVectors(Emitter &e, hl::Access op);

} // namespace tilec::nvvm
