#include "arguments.h"
#include "config/target.h"
#include "driver/process.h"
#include "runner.h"
#include "runtime/text.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

namespace fs = std::filesystem;
using llvm::formatv;
using llvm::outs;
using Missing = Inputs::Missing;

static Program trace(const Options &options, const Inputs &inputs) {
  Source source = options.source;
  source.shapes = inputs.shapes();
  return {source, [](const std::string &remark) { llvm::errs() << remark << "\n"; }};
}

static void writeInto(const fs::path &folder, const std::string &name, std::string_view contents) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw Error("cannot make the folder " + folder.string() + ": " + error.message());
  replaceFile(folder / name, contents);
}

/// The target that was named, if one was.
static std::string namedArch(const Options &options) {
  if (options.archs.size() > 1)
    throw UsageError("only compile takes several targets");
  return options.archs.empty() ? "" : Target::named(options.archs.front()).arch;
}

static Build buildFor(const Options &options, const Device &device) {
  return {options.archs.empty() ? device.arch() : namedArch(options), options.config};
}

static std::vector<tilec_argument> onHost(std::vector<Array> &arrays) {
  std::vector<tilec_argument> arguments;
  arguments.reserve(arrays.size());
  for (Array &array : arrays)
    arguments.push_back(array.argument());
  return arguments;
}

static std::string describe(const Program &program, const Sizes &sizes) {
  auto spell = [&](const Size &size) {
    return size.name + "=" + std::to_string(sizes.at(size.name));
  };
  const std::vector<Size> &names = program.signature().sizes;
  return program.name() + (names.empty() ? "" : " (" + commaSeparated(names, spell) + ")");
}

int compile(const Options &options) {
  std::vector<Build> builds;
  for (const std::string &arch :
       options.archs.empty() ? std::vector<std::string>{"sm_100a"} : options.archs)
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

static void writeOutputs(const Options &options, const Signature &signature,
                         const std::vector<Array> &arrays, const std::string &kernel,
                         const std::string &device) {
  std::vector<std::string> names;
  for (size_t i = 0; i < arrays.size(); ++i)
    if (signature.parameters[i].isWritten())
      writeInto(options.output, names.emplace_back(signature.parameters[i].name + ".npy"),
                npyContents(arrays[i]));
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
      throw Error("--set " + name + "=" + value + ": a size must be an integer");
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
  Build build = buildFor(options, *device);
  Program program = trace(options, inputs);
  const Signature &signature = program.signature();
  std::vector<Array> arrays =
      inputs.arguments(signature, inputs.sizes(signature, {}, Missing::Refuse), {});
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

/// What is wrong with an output, or else nothing, and then `used` has its share of the tolerance.
static std::optional<std::string> compare(const Options &options, const Array &actual,
                                          const Array &expected, double &used) {
  // One unit in the last place of bf16 is 1/128.
  double usual = !dtypes[actual.dtype].isFloat ? 0 : actual.dtype == TILEC_F32 ? 1e-3 : 1e-2;
  int64_t wrong = 0, first = 0;
  for (int64_t i = 0; i < actual.size(); ++i) {
    if (!std::isfinite(expected.at(i)))
      return formatv(
          "the reference is {0} at element {1}; say what valid inputs are with hl::sample",
          static_cast<double>(expected.at(i)), i);
    long double error = std::abs(actual.at(i) - expected.at(i));
    long double allowed =
        options.atol.value_or(usual) + options.rtol.value_or(usual) * std::abs(expected.at(i));
    if (error <= allowed)
      used = std::max<double>(used, error > 0 ? error / allowed : 0);
    else if (wrong++ == 0)
      first = i;
  }
  if (!wrong)
    return std::nullopt;
  return formatv("{0} of {1} elements are wrong; element {2} is {3:E6}, not {4:E6}", wrong,
                 actual.size(), first, static_cast<double>(actual.at(first)),
                 static_cast<double>(expected.at(first)));
}

int check(const Options &options) {
  Inputs inputs(options);
  std::unique_ptr<Device> device = openDevice(options.device, namedArch(options));
  Build build = buildFor(options, *device);
  Program program = trace(options, inputs);
  const Signature &signature = program.signature();
  Sizes sizes = inputs.sizes(signature, options.sampledSizes, Missing::DrawAndSize);
  ScratchFolder scratch;
  Manifest manifest = program.compile(scratch / "out", {build});

  std::vector<Array> actual = inputs.arguments(signature, sizes, program.samples(sizes)),
                     expected = actual;
  reference::Evaluation evaluation =
      program.evaluate(onHost(expected), build, reference::Mode::Compute);
  bool evaluatesOnly = options.device == DeviceChoice::Reference;
  if (evaluatesOnly)
    actual = expected;
  else
    Runner(*device, scratch / "out", manifest, {}, signature, actual).run();

  std::string subject =
      describe(program, sizes) + " on " +
      (evaluatesOnly ? "the reference evaluator alone" : device->name() + ", " + build.arch);
  double used = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::string &name = signature.parameters[i].name;
    std::optional<std::string> problem;
    if (int64_t count = evaluation.unwritten[name])
      problem = formatv("{0} of {1} elements are never written", count, actual[i].size());
    else if (signature.parameters[i].isWritten())
      problem = compare(options, actual[i], expected[i], used);
    if (problem)
      throw Error(subject + ": in '" + name + "', " + *problem);
  }
  outs() << subject
         << (evaluatesOnly ? ": ok, with no race and every output finite\n"
                           : formatv(": ok, using {0:P1} of the tolerance\n", used).str());
  return 0;
}

int bench(const Options &options) {
  if (options.device != DeviceChoice::Best && options.device != DeviceChoice::Gpu)
    throw UsageError("only a GPU can be timed");
  Inputs inputs(options);
  std::unique_ptr<Device> device = Device::open(TILEC_GPU);
  Build build = buildFor(options, *device);
  Program program = trace(options, inputs);
  const Signature &signature = program.signature();
  Sizes sizes = inputs.sizes(signature, options.sampledSizes, Missing::Draw);
  std::vector<Array> arrays = inputs.arguments(signature, sizes, program.samples(sizes));
  ScratchFolder scratch;
  double time = Runner(*device, scratch / "out", program.compile(scratch / "out", {build}), {},
                       signature, arrays)
                    .microseconds();

  double bytes = 0;
  for (size_t i = 0; i < arrays.size(); ++i)
    bytes +=
        arrays[i].bytes.size() * (signature.parameters[i].kind == Parameter::Kind::InOut ? 2 : 1);
  double flops = program.evaluate(onHost(arrays), build, reference::Mode::CountOnly).dotFlops;
  outs() << formatv("{0} on {1}: {2:F2} us, {3:F0} GB/s, {4:F2} TFLOP/s\n",
                    describe(program, sizes), device->name(), time, bytes / time / 1e3,
                    flops / time / 1e6);
  return 0;
}

} // namespace tilec::cli
