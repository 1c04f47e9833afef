#include "base/file.h"
#include "base/text.h"
#include "common.h"
#include "config/target.h"
#include "driver/stamp.h"
#include "driver/writing.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

namespace fs = std::filesystem;
using llvm::formatv;
using llvm::outs;

/// Refuses any file but one that tilec emitted from this kernel file, and nobody has edited.
static void requireReplaceable(const fs::path &file, const std::string &text,
                               const fs::path &source) {
  if (!fs::is_regular_file(file))
    return;
  if (fs::equivalent(file, source))
    refuseToOverwrite(file, "is the kernel file itself");
  // A file that was printed and redirected has no stamp, but may hold the same text.
  if (readFile(file) == text)
    return;
  requireUnedited(file);
  std::optional<Stamp> stamp = Stamp::of(file);
  if (!stamp)
    refuseToOverwrite(file, "was not written by tilec");
  if (stamp->isFromAnother(source) && !readFile(file).starts_with(text))
    refuseToOverwrite(file, "was written from another kernel file, " + stamp->source.string());
}

static void writeTexts(const Options &options, const std::map<std::string, std::string> &texts) {
  FolderLock lock(options.output);
  FileBatch batch;
  for (const auto &[name, text] : texts) {
    fs::path file = options.output / name;
    requireReplaceable(file, text, options.source.file);
    batch.add(file, Stamp::added(text, file, options.source.file));
  }
  batch.commit();
}

int compile(const Options &options) {
  std::vector<Build> builds;
  for (const std::string &arch :
       options.archs.empty() ? std::vector<std::string>{defaultArch} : options.archs)
    builds.push_back({Target::named(arch).arch, options.config,
                      options.sizeVariants ? std::nullopt : std::optional(Sizes()),
                      options.generalVariant ? Alignments::Both : Alignments::Aligned});
  Program program = trace(options, Inputs(options));
  if (options.printIrAfterAll)
    program.printIrAfterEachPass();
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
  if (options.output.empty())
    for (const auto &[name, text] : files)
      outs() << text;
  else
    writeTexts(options, files);
  return 0;
}

} // namespace tilec::cli
