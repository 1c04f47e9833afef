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
    : file(std::move(file)), print(std::move(remark)),
      handler(&context, [this](mlir::Diagnostic &diagnostic) { handle(diagnostic); }) {}

void Diagnostics::handle(mlir::Diagnostic &diagnostic) {
  auto where = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>();
  std::string source = where ? where.getFilename().str() : file, message = diagnostic.str();
  unsigned line = where ? where.getLine() : 0;
  if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error) {
    if (error.empty())
      error = formatDiagnostic(source, line, "error", message);
  } else if (held && diagnostic.getSeverity() != mlir::DiagnosticSeverity::Warning) {
    held->emplace_back(source, line, message);
  } else {
    report({source, line, message});
  }
}

void Diagnostics::report(const Remark &remark, const std::string &qualifier) {
  const auto &[source, line, message] = remark;
  if (!remarked.contains(remark) && remarked.emplace(source, line, message + qualifier).second)
    print(formatDiagnostic(source, line, "remark", message + qualifier));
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
