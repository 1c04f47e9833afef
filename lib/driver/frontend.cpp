#include "driver/frontend.h"

#include "base/file.h"
#include "base/text.h"
#include "dialects/hl/signature.h"
#include "driver/handwritten_ir.h"
#include "driver/process.h"
#include "driver/writing.h"
#include "trace/request.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/xxhash.h>
#include <mlir/Parser/Parser.h>

namespace tilec {

/// The process stops itself, and names a line, unless it runs away before it reaches `main`.
constexpr unsigned traceSeconds = trace::traceSeconds + 2, traceMegabytes = 4096;

std::string hashOf(StringRef text) { return llvm::utohexstr(llvm::xxh3_64bits(text), true, 16); }

[[noreturn]] static void reject(const Source &source, const std::string &message) {
  throw SourceError(formatDiagnostic(source.file, 0, "error", message));
}

/// Ends what the host compiler said with the cause and the line, where they can be read off it.
[[noreturn]] static void blameCompiler(const Source &source, const std::string &name,
                                       const std::string &output) {
  if (llvm::Regex("error: .*(std=c\\+\\+2b|tilec kernels need C\\+\\+23)", llvm::Regex::Newline)
          .match(output))
    reject(source, name + " is too old for C++23, which kernels are written in: install g++ 12 or "
                          "clang 15 or later, and name it in TILEC_CXX");

  std::string last =
      formatDiagnostic(source.file, 0, "error", name + " could not compile the kernel file");
  // The header's assertions fail in a template, and each compiler then says where it was used.
  llvm::Regex assertion("error: static.assert.*[ \"]"
                        "(an? (traced value|range can|axis|flag|loop from|loop takes)[^\"]*)",
                        llvm::Regex::Newline);
  llvm::Regex use("^(.*):([0-9]{1,9}):[0-9]+: +(required from here|note: in instantiation of "
                  "function template specialization 'hl::)",
                  llvm::Regex::Newline);
  if (SmallVector<StringRef> what, where;
      assertion.match(output, &what) && use.match(output, &where))
    last = formatDiagnostic(where[1].str(), std::stoul(where[2].str()), "error", what[1].str());
  throw SourceError(output + (output.empty() ? "" : "\n") + last);
}

/// Builds the kernel file into a program, and gives what the host compiler read.
static Includes build(const Source &source, const ScratchFolder &scratch) {
  const char *chosen = std::getenv("TILEC_CXX");
  std::string name = chosen ? chosen : "c++";
  llvm::ErrorOr<std::string> compiler = llvm::sys::findProgramByName(name);
  if (!compiler || !llvm::sys::fs::can_execute(*compiler))
    throw EnvironmentError(
        "cannot find the C++ compiler '" + name +
        "', which traces kernels; install g++ 12 or later, or name one in TILEC_CXX");

  std::filesystem::path library = libraryPath(), headers = installedPath("include");
  std::string file = source.file;
  if (file.starts_with('-') || file.starts_with('@'))
    file.insert(0, "./");
  std::vector<std::string> command{*compiler, "-std=c++2b", "-DTILEC_TRACE_MAIN", file};
  command.insert(command.end(), {"-isystem", headers, "-isystem", headers / "tilec/hl/std"});
  // These report where it looks for headers, and which it reads.
  command.insert(command.end(), {"-Wp,-v", "-MD", "-MT", "rule", "-MF", scratch / "includes"});
  command.insert(command.end(), {library, "-Xlinker", "-rpath", "-Xlinker", library.parent_path()});
  command.insert(command.end(), {"-Wl,--allow-shlib-undefined", "-o", scratch / "trace"});
  Outcome built = runProgram(command, scratch);
  Includes includes;
  includes.takeSearchPath(built.output);
  if (!built.succeeded())
    blameCompiler(source, name, built.output);
  includes.addFiles(readFile(scratch / "includes"));
  return includes;
}

/// Runs the built program in a process of its own, since it is the user's code, and gives the IR.
/// `printed` gets what the kernel prints.
static std::string runTrace(const Source &source, const ScratchFolder &scratch,
                            std::string &printed,
                            const std::map<std::string, int64_t> &tunables = {}) {
  std::filesystem::remove(scratch / "error");
  std::filesystem::remove(scratch / "kernel");
  std::string request;
  nlohmann::json::to_cbor(trace::Request{source.kernel, source.settings, source.shapes, tunables},
                          request);
  replaceFile(scratch / "request", request);
  Outcome traced =
      runProgram({scratch / "trace", scratch / "request", scratch / "kernel", scratch / "error"},
                 scratch, traceSeconds, traceMegabytes);
  printed = traced.output;
  if (std::filesystem::exists(scratch / "error")) {
    std::string report = readFile(scratch / "error");
    auto [line, rest] = StringRef(report).split('\0');
    auto [file, message] = rest.split('\0');
    throw SourceError(formatDiagnostic(file.empty() ? source.file.string() : file.str(),
                                       std::stoul(line.str()), "error", message.str()));
  }
  if (traced.timedOut)
    reject(source, "the kernel file was still running after " + std::to_string(traceSeconds) +
                       " s of tracing; does a C++ loop in it never end?");
  if (traced.signal)
    reject(source, std::string("the kernel file crashed while it was being traced: ") +
                       strsignal(traced.signal));
  if (!std::filesystem::exists(scratch / "kernel"))
    reject(source, "the kernel file exited with status " + std::to_string(traced.status) +
                       " before it had been traced");
  return readFile(scratch / "kernel");
}

/// The first size that a failed trace asks to have fixed, if that is why it failed.
static std::optional<std::string> wantedSize(const SourceError &error) {
  SmallVector<StringRef> groups;
  if (!llvm::Regex("must be fixed.* add --set ([A-Za-z0-9_]+)=", llvm::Regex::Newline)
           .match(error.what(), &groups))
    return std::nullopt;
  return groups[1].str();
}

/// The kernel's signature, from a trace in which each size that needs a value has `guess`. Those
/// are dynamic in the result. Absent if the kernel refuses that value.
static std::optional<Signature> sketchSignature(const Source &source, int64_t guess,
                                                const ScratchFolder &scratch,
                                                MLIRContext &context) {
  Source trial{source.file, source.kernel, source.settings, {}};
  std::string text, printed;
  while (text.empty()) {
    try {
      text = runTrace(trial, scratch, printed);
    } catch (const SourceError &error) {
      std::optional<std::string> size = wantedSize(error);
      if (!size || !trial.settings.emplace(*size, std::to_string(guess)).second)
        return std::nullopt;
    }
  }
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
  if (!module)
    return std::nullopt;
  Signature signature = hl::signatureOf(kernelIn(*module));
  for (Size &size : signature.sizes)
    if (!source.settings.contains(size.name))
      size.value.reset();
  return signature;
}

/// An argument's shape fixes sizes only once the argument is declared, and a kernel may need one of
/// them before that. It is then traced on a guess, to learn the shapes, and again on their sizes,
/// which are left in `source`.
static std::string traceWithShapes(Source &source, const ScratchFolder &scratch,
                                   MLIRContext &context) {
  // What a kernel prints while it is traced is for its author, and must not end up in emitted text.
  std::string printed;
  llvm::scope_exit show([&] { llvm::errs() << printed << (printed.empty() ? "" : "\n"); });
  try {
    return runTrace(source, scratch, printed);
  } catch (const SourceError &error) {
    if (!wantedSize(error))
      throw;
  }
  std::set<int64_t> guesses;
  for (const auto &[name, shape] : source.shapes)
    guesses.insert(shape.begin(), shape.end());
  for (int64_t guess : guesses) {
    if (std::optional<Signature> signature = sketchSignature(source, guess, scratch, context)) {
      for (const auto &[name, value] : signature->inferSizes(source.shapes))
        source.settings.emplace(name, std::to_string(value));
      break;
    }
  }
  return runTrace(source, scratch, printed);
}

/// Traces the kernel for every other combination of the tunables that it reads. Which those are
/// may itself depend on their values.
static std::vector<Retrace> retrace(const Source &source, const ScratchFolder &scratch,
                                    ModuleOp first) {
  constexpr size_t mostRetraces = 255;
  std::vector<Retrace> retraces;
  // A trace takes each tunable that it is not given for its first choice.
  auto addAlternatives = [&](ModuleOp module, std::map<std::string, int64_t> tunables) {
    for (auto op : kernelIn(module).getOps<hl::TunableOp>()) {
      if (!op.getTraced() || tunables.contains(op.getName().str()))
        continue;
      for (int64_t choice : llvm::reverse(op.getChoices())) {
        tunables[op.getName().str()] = choice;
        if (choice != op.getChoices().front())
          retraces.push_back({tunables});
      }
    }
    if (retraces.size() > mostRetraces)
      reject(source, "the tunables that are read while tracing have more than " +
                         std::to_string(mostRetraces + 1) +
                         " combinations, and each is traced: give them fewer choices");
    return tunables;
  };

  addAlternatives(first, {});
  for (size_t next = 0; next < retraces.size(); ++next) {
    try {
      std::string printed;
      OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(
          runTrace(source, scratch, printed, retraces[next].tunables), first.getContext());
      if (!module || hl::signatureOf(kernelIn(*module)) != hl::signatureOf(kernelIn(first)))
        reject(source, "the kernel's arguments, options and requirements cannot depend on a "
                       "tunable: use an hl::option");
      retraces[next].module = std::move(module);
    } catch (const SourceError &) {
      retraces[next].failure = std::current_exception();
    }
    ModuleOp module = retraces[next].module ? *retraces[next].module : first;
    auto all = addAlternatives(module, retraces[next].tunables);
    retraces[next].tunables = std::move(all);
  }
  return retraces;
}

ModuleOp LoadedKernel::moduleFor(std::map<std::string, int64_t> tunables) const {
  for (auto op : kernelIn(*module).getOps<hl::TunableOp>())
    tunables.try_emplace(op.getName().str(), op.getChoices().front());
  for (const Retrace &each : retraces) {
    if (!std::ranges::includes(tunables, each.tunables))
      continue;
    if (each.failure)
      std::rethrow_exception(each.failure);
    return *each.module;
  }
  return *module;
}

/// Does for IR what tracing does for C++: picks the kernel, and fixes sizes.
static void specialize(ModuleOp module, const Source &source, Diagnostics &diagnostics) {
  for (Operation &op : llvm::make_early_inc_range(*module.getBody())) {
    auto kernel = dyn_cast<hl::KernelOp>(op);
    if (!kernel || (!source.kernel.empty() && kernel.getName() != source.kernel))
      op.erase();
  }
  if (!llvm::hasSingleElement(*module.getBody()))
    reject(source, "the file must hold one hl.kernel, or one that --kernel names");
  auto kernel = cast<hl::KernelOp>(module.getBody()->front());
  diagnostics.check(checkHandwritten(kernel));

  Signature signature = hl::signatureOf(kernel);
  for (const auto &[name, text] : source.settings) {
    auto size = std::ranges::find(signature.sizes, name, &Size::name);
    int64_t value;
    if (size != signature.sizes.end() && llvm::to_integer(text, value, 10) && value >= 0 &&
        value <= maxSize && size->value.value_or(value) == value)
      size->value = value;
    else if (!signature.options.contains(name) || signature.options[name] != text)
      reject(source,
             llvm::formatv("--set {0}={1}: in IR, only a dynamic size can be set, from 0 to 2^40",
                           name, text));
  }
  Sizes sizes = signature.inferSizes(source.shapes);
  for (auto size : kernel.getOps<hl::SizeOp>())
    if (auto found = sizes.find(size.getName().str()); found != sizes.end())
      size.setValue(found->second);
}

static LogicalResult checkSizes(hl::KernelOp kernel) {
  Sizes fixed = hl::fixedSizes(kernel);
  Signature signature = hl::signatureOf(kernel);
  auto isFixed = [&](const Expression &expression) {
    return hl::missingSizes(expression, fixed).empty();
  };
  auto check = [&](Operation *op) {
    if (auto requirement = hl::requirementOf(op); requirement && isFixed(requirement->condition))
      Signature{{}, {}, {}, {*requirement}}.checkRequirements(fixed);
    if (auto tensor = dyn_cast<hl::TensorOp>(op))
      for (Value size : tensor.getSizes())
        if (std::optional<Expression> entry = hl::sizeExpression(size);
            entry && isFixed(*entry) && entry->evaluate(fixed) < 0)
          throw Error("the size " + entry->str() + " is negative");
    if (auto size = dyn_cast<hl::SizeOp>(op);
        size && !size.getValue() && !signature.reveals(size.getName().str()))
      throw Error(llvm::formatv("no tensor's shape reveals the size {0}: add --set {0}=..., or, "
                                "for a shape such as {0} / 2, hl::require({0} % 2 == 0, ...)",
                                size.getName()));
  };
  SmallVector<Operation *> ops;
  kernel.walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops) {
    try {
      check(op);
    } catch (const Error &error) {
      return emitError(op->getLoc(), error.what());
    }
  }
  return success();
}

void blameInlinePtx(hl::KernelOp kernel, StringRef ptx, StringRef report,
                    Diagnostics &diagnostics) {
  SmallVector<StringRef> groups, lines;
  size_t number;
  if (!llvm::Regex("line ([0-9]+); [a-z]+ *: ([^\n]*)").match(report, &groups) ||
      !llvm::to_integer(groups[1], number))
    return;
  StringRef message = groups[2];
  ptx.split(lines, '\n');
  auto before = llvm::reverse(ArrayRef(lines).take_front(number));
  llvm::Regex directive("^[[:space:]]*\\.loc[[:space:]]+[0-9]+ ([0-9]+)");
  auto matches = [&](StringRef line) { return directive.match(line, &groups); };
  if (llvm::none_of(before, matches))
    return;
  kernel.walk([&](hl::InlinePtxOp op) {
    auto where = op.getLoc()->findInstanceOf<FileLineColLoc>();
    if (where && std::to_string(where.getLine()) == groups[1]) {
      emitError(op.getLoc()) << "ptxas refuses this PTX: " << message;
      diagnostics.check(failure());
    }
  });
}

LoadedKernel loadKernel(const Source &source, MLIRContext &context, Diagnostics &diagnostics) {
  std::string text = readFile(source.file);
  LoadedKernel loaded;
  if (source.file.extension() == ".mlir") {
    loaded = {parseSourceString<ModuleOp>(text, &context, source.file.string()), hashOf(text)};
    diagnostics.check(success(bool(loaded.module)));
    specialize(*loaded.module, source, diagnostics);
  } else if (llvm::is_contained({".cpp", ".cc", ".cxx"}, source.file.extension().string())) {
    ScratchFolder scratch;
    loaded.includes = build(source, scratch);
    for (const std::filesystem::path &file : loaded.includes.files)
      text += readFile(file);
    loaded.sourceHash = hashOf(text);
    Source sized = source;
    loaded.module = parseSourceString<ModuleOp>(traceWithShapes(sized, scratch, context), &context);
    // The verifier repeats the tracer's checks, but for the kernel's name.
    diagnostics.check(success(bool(loaded.module)));
    loaded.retraces = retrace(sized, scratch, *loaded.module);
  } else {
    reject(source, "a kernel is a .cpp file, or hl IR in a .mlir file");
  }
  diagnostics.check(checkSizes(kernelIn(*loaded.module)));
  return loaded;
}

} // namespace tilec
