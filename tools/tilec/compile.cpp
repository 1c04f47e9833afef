#include "common.h"
#include "config/target.h"
#include "runtime/text.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

namespace fs = std::filesystem;
using llvm::formatv;
using llvm::outs;

int compile(const Options &options) {
  std::vector<Build> builds;
  for (const std::string &arch :
       options.archs.empty() ? std::vector<std::string>{defaultArch} : options.archs)
    builds.push_back({Target::named(arch).arch, options.config});
  Program program = trace(options, Inputs(options));
  if (!options.emit) {
    fs::path folder = options.output.empty() ? "." : options.output;
    program.compile(folder, builds);
    outs() << formatv("compiled {0} for {1} into {2}\n", program.name(),
                      commaSeparated(builds, [](const Build &build) { return build.arch; }),
                      folder.string());
    return 0;
  }

  constexpr const char *extensions[] = {".mlir", ".mlir", ".ll", ".ptx"};
  bool isTraced = options.emit == TextForm::Hl;
  builds.resize(isTraced ? 1 : builds.size());
  std::map<std::string, std::string> files;
  for (const Build &build : builds)
    files[program.name() + (isTraced ? "" : "." + build.arch) +
          extensions[static_cast<int>(*options.emit)]] = program.emit(*options.emit, build);
  for (const auto &[name, text] : files) {
    if (options.output.empty())
      outs() << text;
    else
      writeInto(options.output, name, text);
  }
  return 0;
}

} // namespace tilec::cli
