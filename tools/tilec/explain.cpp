#include "common.h"

#include <llvm/Support/raw_ostream.h>

namespace tilec::cli {

int explain(const Options &options) {
  std::string arch = namedArch(options);
  Program program = trace(options, Inputs(options));
  requireSizes(program.signature(), options.sampledSizes);
  llvm::outs() << program.explain(
      {arch.empty() ? defaultArch : arch, options.config, options.sampledSizes});
  return 0;
}

} // namespace tilec::cli
