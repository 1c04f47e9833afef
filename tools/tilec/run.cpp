#include "base/text.h"
#include "common.h"
#include "driver/stamp.h"
#include "driver/writing.h"
#include "runner.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

namespace fs = std::filesystem;
using llvm::formatv;
using llvm::outs;
using Missing = Inputs::Missing;

static fs::path outputFile(const Options &options, const Parameter &parameter) {
  return options.output / (parameter.name + ".npy");
}

/// Of the files that the outputs would replace, refuses all but the results of an earlier run.
static void requireReplaceable(const Options &options, const Signature &signature) {
  for (const Parameter &parameter : signature.parameters) {
    fs::path file = outputFile(options, parameter);
    if (!parameter.isWritten() || !fs::is_regular_file(file))
      continue;
    for (const auto &[name, input] : options.inputs)
      if (std::error_code isScalar; fs::equivalent(file, input, isScalar))
        refuseToOverwrite(file, "is the input '" + name + "', which a result would replace");
    if (!NpyFile::isFromTilec(file))
      refuseToOverwrite(file, "was not written by tilec");
  }
}

static void writeOutputs(const Options &options, const Signature &signature,
                         const std::vector<Array> &arrays, const std::string &kernel,
                         const std::string &device) {
  FolderLock lock(options.output);
  // A file may have been saved there during a long run.
  requireReplaceable(options, signature);
  FileBatch batch;
  std::vector<std::string> names;
  for (auto [parameter, array] : llvm::zip(signature.parameters, arrays)) {
    if (parameter.isWritten()) {
      batch.add(outputFile(options, parameter), npyContents(array));
      names.push_back(outputFile(options, parameter).filename());
    }
  }
  batch.commit();
  outs() << formatv("ran {0} on {1}; wrote {2} in {3}\n", kernel, device, commaSeparated(names),
                    options.output.string());
}

/// Runs the first variant that the inputs suit, or another that takes the same arguments.
static int runFolder(const Options &options, const Inputs &inputs) {
  if (options.device == DeviceChoice::Reference || options.config)
    throw UsageError(
        "the reference evaluator and --config need the kernel's source, not a compiled folder");
  Manifest manifest = Manifest::find(options.source.file, options.source.kernel);
  std::string arch = namedArch(options);
  std::unique_ptr<Device> device = openDevice(options.device, arch);
  if (llvm::none_of(manifest.variants,
                    [&](const Variant &each) { return device->canRun(each.arch); }) &&
      options.device == DeviceChoice::Best)
    device = Device::open(TILEC_EMULATOR);

  // Options narrow the variants. Sizes are for an output whose shape no input reveals.
  Sizes given;
  std::map<std::string, std::string> select;
  if (!arch.empty())
    select["arch"] = arch;
  for (const auto &[name, value] : options.source.settings) {
    auto isSize = [&](const Variant &each) {
      return std::ranges::count(each.signature.sizes, name, &Size::name);
    };
    if (llvm::none_of(manifest.variants, isSize))
      select[name] = value;
    else if (llvm::StringRef(value).getAsInteger(10, given[name]))
      throw Error(formatv("--set {0}={1}: a size must be an integer", name, value));
  }

  std::optional<Error> first;
  for (const Variant &variant : manifest.variants) {
    auto differs = [&](const auto &option) {
      return select.contains(option.first) && select.at(option.first) != option.second;
    };
    if (llvm::any_of(variant.signature.options, differs) || !device->canRun(variant.arch) ||
        (!arch.empty() && variant.arch != arch))
      continue;
    Sizes sizes;
    try {
      sizes = inputs.sizes(variant.signature, given, Missing::Refuse);
    } catch (const Error &error) {
      first = first.value_or(error);
      continue;
    }
    std::vector<Array> arrays = inputs.arguments(variant.signature, sizes, {});
    requireReplaceable(options, variant.signature);
    Runner(*device, options.source.file, manifest, select, variant.signature, arrays).run();
    writeOutputs(options, variant.signature, arrays, manifest.kernel, device->name());
    return 0;
  }
  throw first.value_or(Error(formatv("{0} has no variant for {1} {2}", options.source.file.string(),
                                     device->name(), spellOptions(select))));
}

int run(const Options &options) {
  Inputs inputs(options);
  if (fs::is_directory(options.source.file))
    return runFolder(options, inputs);
  std::unique_ptr<Device> device = openDevice(options.device, namedArch(options));
  Program program = trace(options, inputs);
  const Signature &signature = program.signature();
  Sizes sizes = inputs.sizes(signature, {}, Missing::Refuse);
  Build build = buildFor(options, *device, sizes);
  std::vector<Array> arrays = inputs.arguments(signature, sizes, {});
  requireReplaceable(options, signature);
  bool evaluates = options.device == DeviceChoice::Reference;
  if (evaluates) {
    program.evaluate(onHost(arrays), build, reference::Mode::Compute);
  } else {
    ScratchFolder scratch;
    Runner(*device, scratch / "out", program.compile(scratch / "out", {build}), {}, signature,
           arrays)
        .run();
  }
  writeOutputs(options, signature, arrays, program.name(),
               evaluates ? "the reference evaluator" : device->name());
  return 0;
}

} // namespace tilec::cli
