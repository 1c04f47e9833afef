// The program that a kernel file becomes: it traces one kernel and writes its IR.
#include "base/file.h"
#include "base/text.h"
#include "trace/request.h"
#include "trace/tracer.h"

#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <unistd.h>

namespace tilec::trace {

namespace {
struct Registered {
  dsl::detail::Name name;
  void (*body)();
};
} // namespace

static std::vector<Registered> &kernels() {
  static std::vector<Registered> registered;
  return registered;
}

/// Null until main runs, which a kernel file's own globals do not wait for.
static const char *errorFile = nullptr;

void failAt(Site site, const std::string &message) {
  if (errorFile)
    std::ofstream(errorFile) << site.line() << '\0' << site.file_name() << '\0' << message;
  else
    llvm::errs() << message << "\n";
  std::fflush(nullptr);
  std::_Exit(1);
}

/// Records the last line that the kernel was seen at. The heap may be damaged, or in use.
static void failOnSignal(int number) {
  Site site = Tracer::active ? Tracer::active->site : Site();
  const char *after = site.line() ? ", after this line" : "";
  int file = open(errorFile, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  dprintf(file, "%u%c%s%c", site.line(), 0, site.file_name(), 0);
  if (number == SIGALRM)
    dprintf(file,
            "the kernel file was still running after %u s of tracing%s; does a C++ loop in it "
            "never end?",
            traceSeconds, after);
  else
    dprintf(file, "the kernel file crashed while it was being traced%s: %s", after,
            strsignal(number));
  _exit(1);
}

static void catchSignals() {
  // A stack that has overflowed has no room for the handler.
  static char spare[1 << 16];
  stack_t stack{spare, 0, sizeof spare};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = failOnSignal;
  action.sa_flags = SA_ONSTACK;
  for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGALRM})
    sigaction(number, &action, nullptr);
  alarm(traceSeconds);
}

static const Registered &chooseKernel(const std::string &name) {
  if (kernels().empty())
    failAt({}, "the file has no HL_KERNEL");
  for (const Registered &kernel : kernels())
    if (name.empty() ? kernels().size() == 1 : name == kernel.name.text)
      return kernel;
  std::string names = commaSeparated(kernels(), [](auto &kernel) { return kernel.name.text; });
  failAt({}, name.empty() ? "the file has several kernels; choose one with --kernel: " + names
                          : "the file has no kernel named '" + name + "'; it has " + names);
}

static void traceKernel(const Request &request, const char *output) {
  const Registered &chosen = chooseKernel(request.kernel);
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<hl::HLDialect>();
  Tracer tracer(context, chosen.name.text, chosen.name.site);
  OwningOpRef<hl::KernelOp> owner(tracer.kernel);
  tracer.settings = request.settings;
  tracer.shapes = request.shapes;
  tracer.tunables = request.tunables;

  Tracer::active = &tracer;
  try {
    chosen.body();
  } catch (const std::exception &exception) {
    tracer.fail("the kernel threw an exception after this line: {0}", exception.what());
  }
  Tracer::active = nullptr;

  tracer.site = chosen.name.site;
  for (const auto &[name, value] : request.settings)
    if (!llvm::is_contained(tracer.settable, name))
      tracer.fail("--set {0}: the kernel has no such size or option; it has {1}", name,
                  tracer.settable.empty() ? "none" : commaSeparated(tracer.settable));
  normalizeOrder(tracer.kernel);

  std::string text;
  llvm::raw_string_ostream stream(text);
  tracer.kernel->print(stream, OpPrintingFlags().enableDebugInfo());
  std::ofstream(output) << text;
}

} // namespace tilec::trace

bool dsl::detail::registerKernel(Name name, void (*body)()) {
  tilec::trace::kernels().push_back({name, body});
  return true;
}

int dsl::detail::traceMain(int argc, char **argv) {
  if (argc != 4)
    return 2;
  tilec::trace::errorFile = argv[3];
  tilec::trace::catchSignals();
  tilec::trace::traceKernel(nlohmann::json::from_cbor(tilec::readFile(argv[1])), argv[2]);
  return 0;
}
