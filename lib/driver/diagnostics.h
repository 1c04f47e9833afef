#pragma once

#include "driver/errors.h"

#include <mlir/IR/Diagnostics.h>

#include <set>

namespace tilec {

/// "file:line: severity: message", and then that line of the file. Line 0 is the file as a whole.
std::string formatDiagnostic(const std::string &file, unsigned line, llvm::StringRef severity,
                             const std::string &message);

/// Passes a context's remarks on, and keeps its first error to be thrown.
class Diagnostics {
public:
  Diagnostics(mlir::MLIRContext &context, std::string file,
              std::function<void(const std::string &)> remark);

  /// Throws the kept error as a SourceError if `result` is a failure.
  void check(mlir::LogicalResult result);
  /// Likewise, for a failure that no input should be able to cause.
  void checkInternal(mlir::LogicalResult result);

  /// A remark's file, line and message.
  using Remark = std::tuple<std::string, unsigned, std::string>;
  /// Passes a remark on, once. `qualifier` ends it, unless it has been made without one.
  void report(const Remark &remark, const std::string &qualifier = "");

  /// While this is set, remarks go there instead, since the code that they are about may not be
  /// kept. A warning is about the kernel whatever its code, and is passed on at once as a remark.
  std::vector<Remark> *held = nullptr;

private:
  void handle(mlir::Diagnostic &diagnostic);

  /// For diagnostics that have no line.
  std::string file;
  std::function<void(const std::string &)> print;
  std::set<Remark> remarked;
  std::string error;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace tilec
