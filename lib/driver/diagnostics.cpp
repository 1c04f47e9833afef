#include "driver/diagnostics.h"

#include <llvm/Support/FormatVariadic.h>

#include <fstream>

namespace tilec {

std::string formatDiagnostic(const std::string &file, unsigned line, llvm::StringRef severity,
                             const std::string &message) {
  std::string text = llvm::formatv("{0}{1}: {2}: {3}", file, line ? ":" + std::to_string(line) : "",
                                   severity, message);
  std::ifstream stream(file);
  std::string source;
  for (unsigned number = 1; number <= line && std::getline(stream, source); ++number)
    if (number == line)
      text += llvm::formatv("\n{0,5} | {1}", line, llvm::StringRef(source).rtrim());
  return text;
}

Diagnostics::Diagnostics(mlir::MLIRContext &context, std::string file,
                         std::function<void(const std::string &)> remark)
    : file(std::move(file)), remark(std::move(remark)),
      handler(&context, [this](mlir::Diagnostic &diagnostic) { handle(diagnostic); }) {}

void Diagnostics::handle(mlir::Diagnostic &diagnostic) {
  bool isError = diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error;
  auto where = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>();
  auto text = [&](const std::string &ending) {
    return formatDiagnostic(where ? where.getFilename().str() : file, where ? where.getLine() : 0,
                            isError ? "error" : "remark", diagnostic.str() + ending);
  };
  if (isError && error.empty())
    error = text("");
  else if (!isError && !remarked.contains(text("")) && remarked.insert(text(qualifier)).second)
    remark(text(qualifier));
}

void Diagnostics::check(mlir::LogicalResult result) {
  if (mlir::failed(result))
    throw SourceError(std::exchange(error, {}));
}

void Diagnostics::checkInternal(mlir::LogicalResult result) {
  if (mlir::failed(result))
    throw InternalError(std::exchange(error, {}));
}

} // namespace tilec
