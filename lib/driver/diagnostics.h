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

  /// Ends each remark that has not been made without it.
  std::string qualifier;

private:
  void handle(mlir::Diagnostic &diagnostic);

  /// For diagnostics that have no line.
  std::string file;
  std::function<void(const std::string &)> remark;
  /// The file, line and message of each.
  std::set<std::tuple<std::string, unsigned, std::string>> remarked;
  std::string error;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace tilec
