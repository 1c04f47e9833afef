#pragma once

#include "dialects/hl/dialect.h"
#include "driver/diagnostics.h"
#include "driver/program.h"

namespace tilec {

inline hl::KernelOp kernelIn(ModuleOp module) {
  return cast<hl::KernelOp>(module.getBody()->front());
}

/// The kernel as it is for some values of the tunables that it reads while it is traced.
struct Retrace {
  std::map<std::string, int64_t> tunables;
  /// Null if tracing failed, which matters only to a config with these values.
  OwningOpRef<ModuleOp> module = {};
  std::exception_ptr failure = {};
};

struct LoadedKernel {
  /// The module for a config's `tunables`. Throws what tracing it did.
  ModuleOp moduleFor(std::map<std::string, int64_t> tunables) const;

  /// Holds the one kernel, as it is for the first choice of every tunable.
  OwningOpRef<ModuleOp> module;
  /// Changes whenever the file does, or one of the user's headers that it includes.
  std::string sourceHash;
  /// Nothing for IR.
  Includes includes = {};
  std::vector<Retrace> retraces = {};
};

/// Traces a .cpp file or parses a .mlir one, and checks what its fixed sizes allow to be checked.
LoadedKernel loadKernel(const Source &source, MLIRContext &context, Diagnostics &diagnostics);

/// Sixteen hexadecimal digits.
std::string hashOf(StringRef text);

/// Throws the user's error if what ptxas reports of `ptx` is on the line of an `hl::inlinePtx`.
void blameInlinePtx(hl::KernelOp kernel, StringRef ptx, StringRef report, Diagnostics &diagnostics);

} // namespace tilec
