#include "driver/program.h"

#include "config/json.h"
#include "dialects/hl/search.h"
#include "dialects/hl/signature.h"
#include "driver/configs.h"
#include "driver/explanation.h"
#include "driver/fitting.h"
#include "driver/folder.h"
#include "driver/frontend.h"
#include "driver/prediction.h"
#include "driver/ptx.h"
#include "driver/toolkit.h"
#include "driver/writing.h"
#include "passes/pipeline.h"
#include "reference/evaluator.h"

#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/SaveAndRestore.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>

#include <future>

namespace tilec {

static DialectRegistry allDialects() {
  DialectRegistry registry;
  registerDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  return registry;
}

static std::string print(Operation *op, bool locations) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().enableDebugInfo(locations));
  return text;
}

/// Empty if the config names none.
static std::filesystem::path controlsFile(const std::string &config, Location loc) {
  std::string file = Config::parse(config).advancedControlsFile.value_or("");
  if (file.empty() || std::filesystem::is_regular_file(file))
    return file;
  emitRemark(loc) << "advanced_controls_file has no effect: there is no file " << file;
  return {};
}

static void recordUsage(const Assembled &assembled, Variant &variant) {
  for (Launch &launch : variant.launches) {
    launch.registers = assembled.usage.at(launch.entry).registers;
    launch.spillBytes = assembled.usage.at(launch.entry).spillBytes;
  }
}

namespace {

/// One variant on its way to a cubin, as the latest attempt at it has left it.
struct Draft {
  /// How far it is from what a default should be: 0 if it gave nothing up, and spills little.
  int64_t trouble() const;

  /// As the build or the table gives them, and as it is compiled.
  PipelineOptions asked, options;
  /// Whether it is to be assembled even if ptxas could not change it.
  bool needsCubin;
  /// Of the calls that it is for.
  std::vector<Expression> conditions = {};
  /// What each attempt starts from, with the vetoes of those before.
  OwningOpRef<ModuleOp> expanded = {};
  int attempts = 0;
  /// From binding the config, from the other stages before `expanded`, and from the latest attempt.
  std::vector<Diagnostics::Remark> bindingRemarks = {}, earlyRemarks = {}, remarks = {};
  /// A SourceError.
  std::exception_ptr failure = {};
  /// Null if the attempt did not fit.
  OwningOpRef<ModuleOp> synchronized = {};
  std::string ptx = {};
  /// ptxas takes as long as all the rest, so it runs while the next variant is lowered.
  std::future<Assembled> assembling = {};
  Assembled assembled = {};
};

} // namespace

/// Only then can ptxas change what is shipped, so only then does `--emit` need it.
static bool hasTightRegisters(ModuleOp expanded) {
  auto isShared = [](hlgpu::LaunchOp launch) { return launch.getOccupancy() > 1; };
  return hl::contains<hl::DotOp>(expanded) || hl::contains<hlgpu::LaunchOp>(expanded, isShared);
}

int64_t Draft::trouble() const {
  constexpr int64_t harmlessSpill = 200, lostAttempt = 1024;
  if (failure)
    return INT64_MAX;
  int64_t bytes = lostAttempt * (attempts - 1);
  if (hasTightRegisters(*expanded))
    for (const auto &[entry, usage] : assembled.usage)
      bytes += std::max<int64_t>(usage.spillBytes - harmlessSpill, 0);
  return bytes;
}

struct Program::Impl {
  Impl(const Source &source, std::function<void(const std::string &)> remark)
      : file(source.file), context(allDialects(), MLIRContext::Threading::DISABLED),
        diagnostics(context, file, std::move(remark)),
        traced(loadKernel(source, context, diagnostics)), name(kernelIn(*traced.module).getName()),
        signature(hl::signatureOf(kernelIn(*traced.module))), configs(traced, file, diagnostics) {
    context.printOpOnDiagnostic(false);
  }

  /// Of the aligned variant for the build's sizes.
  PipelineOptions resolve(Build build) const;
  ModuleOp tracedFor(const PipelineOptions &options) const {
    return traced.moduleFor(Config::parse(options.config).tunables);
  }
  void lower(ModuleOp module, Stage from, Stage to, const PipelineOptions &options);
  OwningOpRef<ModuleOp> lowered(Stage stage, const PipelineOptions &options);
  std::string finish(ModuleOp synchronized, const PipelineOptions &options, TextForm form);
  void reproducibly(const PipelineOptions &options, function_ref<void()> work);
  Draft begin(const PipelineOptions &options, bool needsCubin);
  void start(Draft &draft);
  void attempt(Draft &draft);
  void fit(Draft &draft);
  void tryInstead(Draft &draft, const std::string &config);
  void chooseAgain(Draft &draft);
  void liftOccupancy(Draft &draft);
  void settle(Draft &draft);
  CompiledVariant package(Draft &draft);
  std::vector<CompiledVariant> compile(const std::vector<Build> &builds);

  std::filesystem::path file;
  MLIRContext context;
  Diagnostics diagnostics;
  LoadedKernel traced;
  std::string name;
  Signature signature;
  Configs configs;
  bool printsIr = false;
};

PipelineOptions Program::Impl::resolve(Build build) const {
  build.sizes = build.sizes.value_or(Sizes());
  return {Target::named(build.arch).arch, configs.aligned(build).front().config, true};
}

/// A pass fails only on something that the user can mend. Invalid IR is our own fault.
void Program::Impl::lower(ModuleOp module, Stage from, Stage to, const PipelineOptions &options) {
  PassManager passes(&context);
  passes.enableVerifier(false);
  if (printsIr)
    passes.enableIRPrinting(/*shouldPrintBeforePass=*/nullptr,
                            [](Pass *, Operation *) { return true; }, /*printModuleScope=*/false,
                            /*printAfterOnlyOnChange=*/false);
  addStages(passes, from, to, options);
  diagnostics.check(passes.run(module));
  diagnostics.checkInternal(verify(module));
}

OwningOpRef<ModuleOp> Program::Impl::lowered(Stage stage, const PipelineOptions &options) {
  OwningOpRef<ModuleOp> module = tracedFor(options).clone();
  lower(*module, Stage::Traced, stage, options);
  return module;
}

/// The LLVM IR or the PTX of a module that is `synchronized`.
std::string Program::Impl::finish(ModuleOp synchronized, const PipelineOptions &options,
                                  TextForm form) {
  OwningOpRef<ModuleOp> module = synchronized.clone();
  lower(*module, Stage::Synchronized, Stage::Llvm, options);
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(*module, llvmContext, name);
  diagnostics.checkInternal(success(bool(translated)));
  optimize(*translated, options.arch);
  return form == TextForm::Ptx ? emitPtx(*translated, options.arch)
                               : llvm::formatv("{0}", *translated).str();
}

/// Runs `work`. If it crashes or finds a bug, writes out what is needed to see that again.
void Program::Impl::reproducibly(const PipelineOptions &options, function_ref<void()> work) {
  std::string problem = "the compiler crashed";
  std::exception_ptr usersError;
  bool done = false;
  llvm::CrashRecoveryContext::Enable();
  llvm::CrashRecoveryContext().RunSafely([&] {
    try {
      work();
      done = true;
    } catch (const Error &) {
      usersError = std::current_exception();
    } catch (const std::system_error &failure) {
      usersError = std::make_exception_ptr(EnvironmentError(failure));
    } catch (const std::bad_alloc &) {
      usersError = std::make_exception_ptr(EnvironmentError("out of memory"));
    } catch (const std::exception &bug) {
      problem = bug.what();
    }
  });
  llvm::CrashRecoveryContext::Disable();
  if (usersError)
    std::rethrow_exception(usersError);
  if (done)
    return;

  std::filesystem::path kernel, config;
  try {
    std::filesystem::path folder = makePrivateFolder("tilec-reproducer");
    replaceFile(kernel = folder / "kernel.mlir", print(tracedFor(options), true));
    replaceFile(config = folder / "config.json", options.config);
  } catch (const EnvironmentError &) {
    throw InternalError(problem);
  }
  throw InternalError(
      llvm::formatv("{0}\nto reproduce it: tilec compile {1} --arch {2} --config {3}", problem,
                    kernel.string(), options.arch, config.string()));
}

Program::Program(const Source &source, std::function<void(const std::string &)> remark)
    : impl(std::make_unique<Impl>(source, std::move(remark))) {}

Program::~Program() = default;

const std::string &Program::name() const { return impl->name; }

const Signature &Program::signature() const { return impl->signature; }

const Includes &Program::includes() const { return impl->traced.includes; }

std::map<std::string, std::string> Program::settings() const { return settingsOf(signature()); }

std::map<std::string, std::vector<int64_t>> Program::tunables() const {
  std::map<std::string, std::vector<int64_t>> choices;
  for (auto tunable : kernelIn(*impl->traced.module).getOps<hl::TunableOp>())
    choices[tunable.getName().str()] = tunable.getChoices();
  return choices;
}

std::vector<SizedConfig> Program::configs(const Build &build) const {
  return impl->configs.aligned(build);
}

std::vector<SizedConfig> Program::generalConfigs(const Build &build) const {
  return impl->configs.general(build);
}

model::Sketch Program::sketch(Config &config) const { return impl->configs.sketch(config); }

std::string Program::traceFor(const std::string &config) const {
  return print(impl->traced.moduleFor(Config::parse(config).tunables), true);
}

void Program::printIrAfterEachPass() { impl->printsIr = true; }

static std::string variantQualifier(const PipelineOptions &options) {
  return options.aligned ? "" : ", in the variant for unaligned arguments";
}

Draft Program::Impl::begin(const PipelineOptions &options, bool needsCubin) {
  Draft draft{options, options, needsCubin};
  // Tiles that suit TMA take too many registers when pointers load them an element at a time.
  if (!options.aligned && hl::contains<hl::DotOp>(*traced.module) &&
      !Config::parse(options.config).batchInvariant.value_or(false))
    reproducibly(options, [&] {
      draft.options.config = configs.chosen(options, 1).value_or(options.config);
    });
  start(draft);
  return draft;
}

void Program::Impl::start(Draft &draft) try {
  reproducibly(draft.options, [&] {
    llvm::SaveAndRestore holding(diagnostics.held, &draft.bindingRemarks);
    OwningOpRef<ModuleOp> module = lowered(Stage::Bound, draft.options);
    diagnostics.held = &draft.earlyRemarks;
    lower(*module, Stage::Bound, Stage::Expanded, draft.options);
    draft.expanded = std::move(module);
    attempt(draft);
  });
} catch (const SourceError &) {
  draft.failure = std::current_exception();
}

/// Lowers the draft and starts ptxas on it, unless a launch lacks memory and can give something up.
void Program::Impl::attempt(Draft &draft) {
  draft.remarks.clear();
  draft.ptx.clear();
  llvm::SaveAndRestore holding(diagnostics.held, &draft.remarks);
  const PipelineOptions &options = draft.options;
  OwningOpRef<ModuleOp> module = draft.expanded->clone();
  lower(*module, Stage::Expanded, Stage::Pipelined, options);
  // Each attempt is as slow as a compile, so the later ones give up more at once.
  int count = 1 << std::max(draft.attempts++ - 8, 0);
  if (giveUpMostDemanding(*draft.expanded, shortagesOf(kernelIn(*module)), count))
    return;

  lower(*module, Stage::Pipelined, Stage::Synchronized, options);
  draft.synchronized = std::move(module);
  if (!draft.needsCubin && !hasTightRegisters(*draft.expanded))
    return;
  requirePtxas();
  draft.ptx = finish(*draft.synchronized, options, TextForm::Ptx);
  draft.assembling = std::async(std::launch::async, assemble, draft.ptx, options.arch,
                                controlsFile(options.config, kernelIn(*traced.module).getLoc()));
}

/// The one loop in which a variant gives things up until it fits, whatever is then done with it.
void Program::Impl::fit(Draft &draft) try {
  if (draft.failure)
    return;
  auto awaitPtxas = [&] {
    try {
      draft.assembled = draft.assembling.get();
    } catch (const RegisterShortage &) {
      llvm::SaveAndRestore holding(diagnostics.held, &draft.remarks);
      size_t launches = shortagesOf(kernelIn(*draft.synchronized)).size();
      if (!giveUpMostDemanding(*draft.expanded, SmallVector(launches, Shortage::Registers), 1))
        throw;
      draft.synchronized = nullptr;
    } catch (const InternalError &failure) {
      blameInlinePtx(kernelIn(*traced.module), draft.ptx, failure.what(), diagnostics);
      throw;
    }
  };
  reproducibly(draft.options, [&] {
    for (;; attempt(draft)) {
      if (draft.assembling.valid())
        awaitPtxas();
      if (draft.synchronized)
        return;
    }
  });
} catch (const SourceError &) {
  draft.failure = std::current_exception();
}

/// Takes another config for the draft, if that gives less trouble.
void Program::Impl::tryInstead(Draft &draft, const std::string &config) {
  Draft other{draft.asked,
              {draft.asked.arch, config, draft.asked.aligned},
              draft.needsCubin,
              draft.conditions};
  start(other);
  fit(other);
  other.bindingRemarks = draft.bindingRemarks;
  if (other.trouble() < draft.trouble())
    draft = std::move(other);
}

/// The cost model only estimates what a config needs. If its choice turns out not to fit, it
/// chooses again with ever more to spare.
void Program::Impl::chooseAgain(Draft &draft) {
  auto choose = [&](double margin) {
    std::optional<std::string> config;
    reproducibly(draft.asked, [&] { config = configs.chosen(draft.asked, margin); });
    return config;
  };
  std::set tried{choose(1)};
  for (double margin : {1.4, 2.0, 2.75, 3.85, 5.4}) {
    if (!*tried.begin() || !draft.trouble())
      break;
    const auto [config, isNew] = tried.insert(choose(margin));
    if (isNew)
      tryInstead(draft, **config);
  }
}

/// An occupancy is chosen for vectors. Without them, each element takes a register of its own.
void Program::Impl::liftOccupancy(Draft &draft) {
  nlohmann::json config = parseEditedJson(draft.options.config);
  size_t lifted = config.erase("occupancy");
  if (config.contains("launches"))
    for (nlohmann::json &launch : config["launches"])
      lifted += launch.is_object() ? launch.erase("occupancy") : 0;
  if (lifted)
    tryInstead(draft, config.dump());
}

void Program::Impl::settle(Draft &draft) {
  fit(draft);
  if (draft.expanded && draft.trouble())
    chooseAgain(draft);
  if (draft.expanded && draft.trouble() && !draft.options.aligned)
    liftOccupancy(draft);
  auto report = [&](const std::vector<Diagnostics::Remark> &remarks) {
    for (const Diagnostics::Remark &remark : remarks)
      diagnostics.report(remark, variantQualifier(draft.options));
  };
  report(draft.bindingRemarks);
  // The passes take the cost model's choices for requests too.
  const bool hasRequests = draft.expanded && Config::parse(draft.asked.config).hasRequests();
  if (hasRequests)
    report(draft.earlyRemarks);
  if (draft.failure)
    std::rethrow_exception(draft.failure);
  if (hasRequests)
    report(draft.remarks);
}

CompiledVariant Program::Impl::package(Draft &draft) {
  Location loc = kernelIn(*traced.module).getLoc();
  if (draft.assembled.ignoredControls)
    emitRemark(loc) << "advanced_controls_file has no effect: this ptxas is too old to take one";
  Variant variant;
  reproducibly(draft.options, [&] { variant = describeVariant(kernelIn(*draft.synchronized)); });
  variant.arch = draft.options.arch;
  variant.signature = signature;
  variant.conditions = draft.conditions;
  variant.source = traced.sourceHash;
  recordUsage(draft.assembled, variant);
  for (const Launch &launch : variant.launches) {
    if (launch.spillBytes)
      emitRemark(loc) << launch.entry << " spills " << launch.spillBytes
                      << " bytes of registers on " << variant.arch
                      << variantQualifier(draft.options)
                      << "; smaller block_sizes or more num_warps may be faster";
  }
  std::string identity = hashOf(draft.ptx + Manifest{name, {variant}}.json());
  variant.name = (draft.options.aligned ? "aligned-" : "general-") + identity.substr(0, 12);
  return {variant, draft.ptx, draft.assembled.cubin};
}

/// The variants of each build, in the order in which a launch tries them.
std::vector<CompiledVariant> Program::Impl::compile(const std::vector<Build> &builds) {
  requirePtxas();
  std::vector<Draft> drafts;
  std::set<std::string> archs;
  for (const Build &build : builds) {
    const std::string &arch = Target::named(build.arch).arch;
    if (!archs.insert(arch).second)
      continue;
    auto add = [&](const std::vector<SizedConfig> &variants, bool aligned) {
      for (const auto &[conditions, config] : variants) {
        drafts.push_back(begin({arch, config, aligned}, /*needsCubin=*/true));
        drafts.back().conditions = conditions;
      }
    };
    if (build.alignments != Alignments::General)
      add(configs.aligned(build), /*aligned=*/true);
    if (build.alignments != Alignments::Aligned)
      add(configs.general(build), /*aligned=*/false);
  }
  std::vector<CompiledVariant> compiled;
  for (Draft &draft : drafts) {
    settle(draft);
    compiled.push_back(package(draft));
  }
  return compiled;
}

std::string Program::emit(TextForm form, const Build &build) {
  PipelineOptions options = impl->resolve(build);
  if (form == TextForm::Hl)
    return print(impl->tracedFor(options), false);
  Draft draft = impl->begin(options, /*needsCubin=*/false);
  impl->settle(draft);
  if (form == TextForm::Hlgpu)
    return print(*draft.synchronized, false);
  std::string text = draft.ptx;
  if (form != TextForm::Ptx || text.empty())
    impl->reproducibly(options, [&] { text = impl->finish(*draft.synchronized, options, form); });
  return text;
}

Manifest Program::compile(const std::filesystem::path &folder, const std::vector<Build> &builds) {
  return addToFolder(
      folder, impl->file, name(), impl->compile(builds),
      [&](const std::string &text) { emitRemark(kernelIn(*impl->traced.module).getLoc(), text); });
}

std::string Program::explain(const Build &build) {
  Draft draft = impl->begin(impl->resolve(build), /*needsCubin=*/true);
  impl->settle(draft);
  Variant variant = impl->package(draft).variant;
  std::string text =
      llvm::formatv("{0} for {1}\nconfig: {2}\n", name(), variant.arch, variant.config);
  for (const Expression &assumption : variant.assumptions)
    text += "assumes: " + assumption.str() + "\n";
  text += explainClasses(configs({build.arch, build.config}), draft.options.config);
  Config completed = Config::parse(variant.config);
  model::Sketch sketched = sketch(completed);
  Sizes typical = Config::parse(draft.options.config).typicalSizes;
  Prediction prediction(sketched, Target::named(variant.arch), completed,
                        build.sizes.value_or(Sizes()).empty() ? typical : *build.sizes);
  text += prediction.summary;
  impl->reproducibly(draft.options, [&] {
    for (auto [op, launch, time] :
         llvm::zip(kernelIn(*draft.synchronized).getOps<hlgpu::LaunchOp>(), variant.launches,
                   prediction.launches))
      text += "\n" + explainLaunch(op, launch, time);
  });
  return text;
}

reference::Evaluation Program::evaluate(std::span<const tilec_argument> arguments,
                                        const Build &build, reference::Mode mode,
                                        const reference::Progress &progress) {
  Sizes sizes = signature().bind(arguments);
  OwningOpRef<ModuleOp> module = impl->lowered(Stage::Bound, impl->resolve(build));
  auto evaluation = reference::evaluate(kernelIn(*module), arguments, sizes, mode, progress);
  impl->diagnostics.check(evaluation);
  return *evaluation;
}

std::map<std::string, reference::Sample> Program::samples(const Sizes &sizes) {
  auto samples = reference::samplesOf(kernelIn(*impl->traced.module), sizes);
  impl->diagnostics.check(samples);
  return *samples;
}

} // namespace tilec
