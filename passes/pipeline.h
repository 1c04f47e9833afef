#pragma once

#include "passes/passes.h"

#include <mlir/Pass/PassManager.h>

namespace tilec {

/// How far to take a kernel.
enum class Level {
  /// `hl` with the config bound and nothing transformed, which is what the reference evaluator
  /// runs.
  Bound,
  Hlgpu,
  Llvm,
};

struct PipelineOptions {
  std::string arch;
  /// As JSON.
  std::string config;
  /// Whether this is the variant for 16-byte aligned tensors.
  bool aligned;
};

/// Adds the passes that take a module to `level` from the one before it.
void addPasses(OpPassManager &module, Level level, const PipelineOptions &options);

/// The part of `Level::Hlgpu` that decides which buffers there are, and when each is in use.
void addPlacementPasses(OpPassManager &kernel, const std::string &arch);

void registerDialects(DialectRegistry &registry);
/// Ours, and the upstream ones that the pipeline uses, for tile-opt.
void registerPasses();

} // namespace tilec
