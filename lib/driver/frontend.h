#pragma once

#include "dialects/hl/dialect.h"
#include "driver/diagnostics.h"
#include "driver/program.h"

namespace tilec {

struct LoadedKernel {
  /// Holds the one kernel.
  OwningOpRef<ModuleOp> module;
  /// Changes whenever the file does, or one of the user's headers that it includes.
  std::string sourceHash;
  /// Nothing for IR.
  Includes includes = {};
};

/// Traces a .cpp file or parses a .mlir one, and checks what its fixed sizes allow to be checked.
LoadedKernel loadKernel(const Source &source, MLIRContext &context, Diagnostics &diagnostics);

/// Sixteen hexadecimal digits.
std::string hashOf(StringRef text);

/// Throws the user's error if what ptxas reports of `ptx` is on the line of an `hl::inlinePtx`.
void blameInlinePtx(hl::KernelOp kernel, StringRef ptx, StringRef report, Diagnostics &diagnostics);

} // namespace tilec
