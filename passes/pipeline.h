#pragma once

#include "passes/passes.h"

#include <mlir/Pass/PassManager.h>

namespace tilec {

/// Only the stages up to `launched` read these. Later ones find what they need in the IR.
struct PipelineOptions {
  std::string arch;
  /// As JSON.
  std::string config;
  /// Whether this is the variant for 16-byte aligned tensors.
  bool aligned;
};

/// Adds the passes that take IR of the stage `from` to the stage `to`. `manager` runs on a module,
/// or on a kernel if `to` comes before `llvm`.
void addStages(OpPassManager &manager, Stage from, Stage to, const PipelineOptions &options = {});

void registerDialects(DialectRegistry &registry);
/// For tile-opt: our passes, the upstream ones that the pipeline uses, and `--to-STAGE`.
void registerPasses();

} // namespace tilec
