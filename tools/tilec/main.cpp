#include "base/file.h"
#include "driver/cleanup.h"
#include "options.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/raw_ostream.h>

#include <cmath>

namespace tilec::cli {
namespace {

namespace cl = llvm::cl;

cl::SubCommand compileCommand("compile", "Compile a kernel to cubins, or print one of its forms");
cl::SubCommand runCommand("run", "Run a kernel or a compiled folder on .npy files");
cl::SubCommand checkCommand("check", "Compare a kernel with the reference evaluator");
cl::SubCommand explainCommand("explain",
                              "Say what a kernel uses, and how and why it was lowered so");
cl::SubCommand benchCommand("bench", "Time a kernel on the GPU");
cl::SubCommand tuneCommand("tune",
                           "Search for a fast config, and write it into the kernel's table");
cl::SubCommand selftestCommand("selftest", "Check every form of instruction on this machine's GPU");
cl::SubCommandGroup every{&compileCommand, &runCommand,  &checkCommand,   &explainCommand,
                          &benchCommand,   &tuneCommand, &selftestCommand};
cl::SubCommandGroup onKernel{&compileCommand, &runCommand,   &checkCommand,
                             &explainCommand, &benchCommand, &tuneCommand};
cl::SubCommandGroup writing{&compileCommand, &runCommand};
cl::SubCommandGroup running{&runCommand, &checkCommand, &benchCommand, &selftestCommand};
cl::SubCommandGroup reading{&runCommand, &checkCommand, &benchCommand, &tuneCommand};
cl::SubCommandGroup sampling{&checkCommand, &benchCommand, &tuneCommand};
cl::SubCommandGroup sizing{&checkCommand, &explainCommand, &benchCommand, &tuneCommand};
cl::SubCommandGroup comparing{&checkCommand, &tuneCommand};

cl::opt<std::string> file(cl::Positional, cl::Required, cl::desc("FILE"), cl::sub(onKernel));
cl::opt<std::string> kernel("kernel", cl::value_desc("name"), cl::sub(onKernel),
                            cl::desc("The kernel, in a file that has several"));
cl::list<std::string>
    archs("arch", cl::CommaSeparated, cl::value_desc("target"), cl::sub(every),
          cl::desc("sm_100a, sm_100f, sm_120f, sm_120, sm_90a, sm_89, sm_86 or sm_80"));
cl::list<std::string> settings("set", cl::CommaSeparated, cl::value_desc("name=value"),
                               cl::sub(onKernel), cl::desc("Fix a size, or choose an option"));
cl::opt<std::string> config("config", cl::value_desc("file or JSON"), cl::sub(onKernel),
                            cl::desc("The config, in place of the kernel's table"));
cl::opt<std::string> output("o", cl::value_desc("folder"), cl::sub(writing),
                            cl::desc("Where to write"));

/// The text forms, in TextForm's order, and then the default.
enum class Emit { Hl, Hlgpu, Llvm, Ptx, Cubin };
cl::opt<Emit>
    emit("emit", cl::sub(compileCommand), cl::init(Emit::Cubin), cl::desc("How far to compile"),
         cl::values(clEnumValN(Emit::Hl, "hl", "The kernel as traced"),
                    clEnumValN(Emit::Hlgpu, "hlgpu", "With layouts and shared memory"),
                    clEnumValN(Emit::Llvm, "llvm", "Optimised LLVM IR"),
                    clEnumValN(Emit::Ptx, "ptx", "PTX"),
                    clEnumValN(Emit::Cubin, "cubin", "A folder that the runtime loads (default)")));
cl::opt<bool> sizeVariants("size-variants", cl::init(true), cl::sub(compileCommand),
                           cl::desc("With =false, one variant serves all dynamic sizes"));
cl::opt<bool> generalVariant("general-variant", cl::init(true), cl::sub(compileCommand),
                             cl::desc("With =false, a launch on unaligned arguments is refused"));
cl::opt<bool> printIrAfterAll("print-ir-after-all", cl::sub(compileCommand),
                              cl::desc("Print the IR to standard error after every pass"));

cl::opt<DeviceChoice>
    device("device", cl::sub(running), cl::init(DeviceChoice::Best),
           cl::desc("Where to run (default: the GPU if there is one, else the emulator)"),
           cl::values(clEnumValN(DeviceChoice::Gpu, "gpu", "The GPU"),
                      clEnumValN(DeviceChoice::Emulator, "emulator", "The PTX, on the CPU"),
                      clEnumValN(DeviceChoice::Reference, "reference", "The reference evaluator")));
cl::list<std::string> inputs("input", cl::value_desc("name=file or value"), cl::sub(reading),
                             cl::desc("A .npy file for a tensor, or a scalar's value"));
cl::list<std::string> samples("sample", cl::CommaSeparated, cl::value_desc("name=value"),
                              cl::sub(sizing),
                              cl::desc("The value to try for a size that stays dynamic"));
cl::opt<uint64_t> seed("seed", cl::sub(sampling), cl::desc("Seeds the random inputs"));
cl::opt<double> atol("atol", cl::sub(comparing), cl::desc("The absolute tolerance"));
cl::opt<double> rtol("rtol", cl::sub(comparing), cl::desc("The relative tolerance"));
cl::list<std::string>
    shapes("shape", cl::value_desc("name=value,..."), cl::sub(tuneCommand),
           cl::desc("Settings, or ranges such as M=1..64, to add to --set for one search"));
cl::opt<double> budget("budget", cl::init(60), cl::value_desc("seconds"), cl::sub(tuneCommand),
                       cl::desc("The longest to search at each shape (default: 60)"));
cl::opt<std::string> cases("cases", cl::value_desc("file"), cl::sub(selftestCommand),
                           cl::desc("A list of cases, in place of tilec's own"));
cl::opt<unsigned> timeout("timeout", cl::init(60), cl::value_desc("seconds"),
                          cl::sub(selftestCommand),
                          cl::desc("When a case counts as hung (default: 60)"));

std::map<std::string, std::string> assignments(const cl::Option &list,
                                               llvm::ArrayRef<llvm::StringRef> entries) {
  std::map<std::string, std::string> values;
  for (llvm::StringRef entry : entries) {
    auto [name, value] = entry.split('=');
    if (name.trim().empty() || value.empty())
      throw UsageError("--" + list.ArgStr.str() + " takes name=value, not '" + entry.str() + "'");
    if (!values.emplace(name.trim(), value.trim()).second)
      throw UsageError("--" + list.ArgStr.str() + " gives " + name.trim().str() + " twice");
  }
  return values;
}

std::map<std::string, std::string> assignments(const cl::list<std::string> &list) {
  return assignments(list, llvm::to_vector_of<llvm::StringRef>(list));
}

std::optional<double> nonNegative(const cl::opt<double> &option) {
  if (!std::isfinite(option.getValue()) || option < 0)
    throw UsageError("--" + option.ArgStr.str() + " must be a finite number, 0 or more");
  return option.getNumOccurrences() ? std::optional(option.getValue()) : std::nullopt;
}

Options gather() {
  Options options;
  options.source = {file.getValue(), kernel, assignments(settings), {}};
  options.archs = archs;
  if (config.getNumOccurrences())
    options.config =
        llvm::StringRef(config).ltrim().starts_with("{") ? config : readFile(config.getValue());
  if (emit != Emit::Cubin)
    options.emit = static_cast<TextForm>(emit.getValue());
  options.sizeVariants = sizeVariants;
  options.generalVariant = generalVariant;
  options.printIrAfterAll = printIrAfterAll;
  options.output = output.getValue();
  if (runCommand && output.empty())
    throw UsageError("run needs -o, the folder for its outputs");
  options.device = device;
  options.inputs = assignments(inputs);
  for (const auto &[name, value] : assignments(samples))
    if (int64_t &size = options.sampledSizes[name];
        llvm::StringRef(value).getAsInteger(10, size) || size < 0)
      throw UsageError("--sample " + name + ": a size must be an integer, 0 or more");
  options.seed = seed;
  options.atol = nonNegative(atol);
  options.rtol = nonNegative(rtol);
  options.budget = nonNegative(budget).value_or(budget);
  for (llvm::StringRef shape : shapes)
    options.shapes.push_back(assignments(shapes, llvm::to_vector(llvm::split(shape, ','))));
  options.shapes.resize(std::max<size_t>(options.shapes.size(), 1));
  if (!cases.empty())
    options.cases = cases.getValue();
  options.timeout = timeout;
  return options;
}

int dispatch() {
  if (compileCommand)
    return compile(gather());
  if (runCommand)
    return run(gather());
  if (checkCommand)
    return check(gather());
  if (explainCommand)
    return explain(gather());
  if (benchCommand)
    return bench(gather());
  if (tuneCommand)
    return tune(gather());
  if (selftestCommand)
    return selftest(gather());
  throw UsageError(
      "give a command: compile, run, check, explain, bench, tune or selftest; see tilec --help");
}

void finishOutput() {
  llvm::outs().flush();
  if (std::error_code error = llvm::outs().error()) {
    llvm::outs().clear_error();
    throw Error("cannot write to standard output: " + error.message());
  }
}

} // namespace
} // namespace tilec::cli

int main(int argc, char **argv) {
  constexpr int usersError = 1, badUsage = 2, compilerBug = 70;
  llvm::cl::SetVersionPrinter(
      [](llvm::raw_ostream &stream) { stream << "tilec " TILEC_VERSION "\n"; });
  llvm::cl::HideUnrelatedOptions(llvm::ArrayRef<const llvm::cl::OptionCategory *>());
  if (!llvm::cl::ParseCommandLineOptions(argc, argv, "Compiles tile kernels for NVIDIA GPUs\n",
                                         &llvm::errs()))
    return badUsage;

  auto report = [](const char *prefix, const std::exception &error, int status) {
    llvm::errs() << prefix << error.what() << "\n";
    return status;
  };
  try {
    tilec::setUpProcess("tilec: error: ");
    int status = tilec::cli::dispatch();
    tilec::cli::finishOutput();
    return status;
  } catch (const tilec::cli::UsageError &error) {
    return report("tilec: error: ", error, badUsage);
  } catch (const tilec::SourceError &error) {
    return report("", error, usersError);
  } catch (const tilec::Error &error) {
    return report("tilec: error: ", error, usersError);
  } catch (const std::system_error &error) {
    return report("tilec: error: ", tilec::EnvironmentError(error), usersError);
  } catch (const std::exception &error) {
    return report("tilec: internal error, please report it: ", error, compilerBug);
  }
}
