#include "common.h"

#include "base/text.h"
#include "config/target.h"

#include <llvm/Support/raw_ostream.h>

namespace tilec::cli {

Program trace(const Options &options, const Inputs &inputs, bool remarks) {
  Source source = options.source;
  source.shapes = inputs.shapes();
  return {source, [=](const std::string &remark) {
            (remarks ? llvm::errs() : llvm::nulls()) << remark << "\n";
          }};
}

std::string namedArch(const Options &options) {
  if (options.archs.size() > 1)
    throw UsageError("only compile takes several targets");
  return options.archs.empty() ? "" : Target::named(options.archs.front()).arch;
}

Build buildFor(const Options &options, const Device &device, const Sizes &sizes) {
  return {options.archs.empty() ? device.arch() : namedArch(options), options.config, sizes};
}

std::vector<tilec_argument> onHost(std::vector<Array> &arrays) {
  std::vector<tilec_argument> arguments;
  arguments.reserve(arrays.size());
  for (Array &array : arrays)
    arguments.push_back(array.argument());
  return arguments;
}

std::string describe(const Program &program, const Sizes &sizes) {
  auto spell = [&](const Size &size) {
    return size.name + "=" + std::to_string(sizes.at(size.name));
  };
  const std::vector<Size> &names = program.signature().sizes;
  return program.name() + (names.empty() ? "" : " (" + commaSeparated(names, spell) + ")");
}

} // namespace tilec::cli
