#include "emulator/emulator.h"

#include "emulator/cluster.h"
#include "emulator/decoder.h"
#include "emulator/interruption.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <mutex>
#include <thread>

namespace tilec::emulator {
namespace {

uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

/// Puts `variable` at the end of a state space that is `end` bytes long.
uint32_t place(const Variable &variable, uint32_t &end) {
  uint64_t address = alignUp(end, variable.alignment);
  // The most local memory that a thread may have; the other spaces are smaller still.
  if (address + variable.bytes > 512 * 1024)
    fail(variable.name, " does not fit in its state space");
  end = address + variable.bytes;
  return address;
}

void placeVariable(const Variable &variable, Kernel &kernel, Symbols &symbols) {
  if (variable.space == Space::Parameter) {
    symbols[variable.name] = {place(variable, kernel.parameterBytes)};
    kernel.parameters.push_back({uint32_t(symbols[variable.name].address), variable.bytes});
  } else if (variable.space == Space::Local) {
    symbols[variable.name] = {place(variable, kernel.localBytes)};
  } else if (variable.space == Space::Shared) {
    symbols[variable.name] = {place(variable, kernel.dynamicSharedBase), true};
  }
}

Kernel decodeKernel(const ModuleSyntax &module, const EntrySyntax &entry, Symbols symbols) {
  Kernel kernel;
  kernel.name = entry.name;
  kernel.files = &module.files;
  kernel.requiredThreads = entry.requiredThreads;
  kernel.maxThreads = entry.maxThreads;
  kernel.cluster = entry.cluster;

  // Dynamic shared memory follows everything else.
  for (bool dynamic : {false, true})
    for (const auto *variables : {&entry.variables, &module.variables})
      for (const Variable &variable : *variables)
        if ((variable.bytes == 0) == dynamic)
          placeVariable(variable, kernel, symbols);

  Decoder decoder(entry, symbols, kernel);
  kernel.code.reserve(entry.statements.size() + 1);
  for (const Statement &statement : entry.statements) {
    try {
      kernel.code.push_back(decoder.decode(statement));
    } catch (const Fault &fault) {
      fail(module.files.prefix(statement.origin), fault.what(), "\n  at ",
           SourceFiles::quote(statement.origin), " in ", entry.name);
    }
  }
  Statement fallOffTheEnd;
  fallOffTheEnd.origin.text = fallOffTheEnd.opcode = "ret";
  kernel.code.push_back(decoder.decode(fallOffTheEnd));
  return kernel;
}

uint32_t sharedMemoryLimit(unsigned architecture) {
  unsigned kibibytes = architecture == 80                                  ? 163
                       : architecture / 10 == 9 || architecture / 10 == 10 ? 227
                                                                           : 99;
  return kibibytes * 1024;
}

/// Refuses what cuLaunchKernel would.
void checkLaunch(const Kernel &kernel, unsigned architecture, const LaunchOptions &options) {
  auto refuse = [&](auto... parts) { fail("cannot launch ", kernel.name, ": ", parts...); };
  auto [x, y, z] = options.grid;
  if (x == 0 || y == 0 || z == 0 || x > 0x7fffffff || y > 0xffff || z > 0xffff)
    refuse("the grid (", x, ", ", y, ", ", z, ") is empty or too large");
  if (options.threads == 0 || options.threads > kernel.maxThreads)
    refuse("it takes 1 to ", kernel.maxThreads, " threads, not ", options.threads);
  if (kernel.requiredThreads != 0 && options.threads != kernel.requiredThreads)
    refuse("it requires ", kernel.requiredThreads, " threads, not ", options.threads);
  if (options.parameters.size() != kernel.parameters.size())
    refuse("it takes ", kernel.parameters.size(), " parameters, not ", options.parameters.size());
  uint64_t shared = uint64_t(kernel.dynamicSharedBase - sharedBase) + options.dynamicSharedBytes;
  if (shared > sharedMemoryLimit(architecture))
    refuse("it needs ", shared, " bytes of shared memory, and sm_", architecture, " has ",
           sharedMemoryLimit(architecture));
}

/// Faults on a shape that cuLaunchKernelEx would refuse.
Extents clusterShapeOf(const Kernel &kernel, unsigned architecture, const LaunchOptions &options) {
  auto refuse = [&](const auto &...parts) { fail("cannot launch ", kernel.name, ": ", parts...); };
  auto text = [](const Extents &box) {
    return concat("(", box[0], ", ", box[1], ", ", box[2], ")");
  };
  const ClusterDirectives &directives = kernel.cluster;
  Extents shape = options.cluster.value_or(directives.shape.value_or(Extents{1, 1, 1}));
  if (directives.isRequired && !directives.shape && !options.cluster)
    refuse("it has .explicitcluster, and the launch gives no cluster shape");
  if (directives.shape.value_or(shape) != shape)
    refuse("it requires clusters of ", text(directives.shape.value_or(shape)), ", not ",
           text(shape));
  for (unsigned axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] == 0 || options.grid[axis] % shape[axis] != 0)
      refuse("clusters of ", text(shape), " do not divide the grid ", text(options.grid));
  uint32_t most = architecture < 90 ? 1 : options.nonPortableClusterSize ? 16 : 8;
  most = std::min(most, directives.maxCtas);
  if (volumeOf(shape) > most)
    refuse("a cluster may have at most ", most, " CTAs, not ", volumeOf(shape));
  if (kernel.ctaGroup == 2 && volumeOf(shape) % 2 != 0)
    refuse("it uses CTA pairs, and a cluster of ", volumeOf(shape), " does not divide into them");
  return shape;
}

/// Clusters are handed out in order and a started one always finishes, so the fault that is thrown
/// is that of the first faulty cluster, however many cores there are. For the same reason a cluster
/// may cancel only others of its own batch, which one core runs.
void runGrid(Launch &launch) {
  uint64_t clusters = volumeOf(launch.clusters()), batch = launch.kernel.cancelsClusters ? 16 : 1;
  std::atomic<uint64_t> next = 0;
  std::mutex mutex;
  std::map<uint64_t, std::exception_ptr> faults;
  auto work = [&] {
    uint64_t first = 0;
    try {
      Cluster cluster(launch);
      while ((first = next.fetch_add(batch)) < clusters)
        cluster.run(first, std::min(first + batch, clusters));
    } catch (...) {
      next = clusters;
      std::scoped_lock lock(mutex);
      faults[first] = std::current_exception();
    }
  };
  std::vector<std::future<void>> workers;
  unsigned cores = launch.kernel.ordersGrid ? 1 : std::thread::hardware_concurrency();
  while (workers.size() < std::clamp<uint64_t>(cores, 1, clusters))
    workers.push_back(std::async(std::launch::async, work));
  // The calling thread only watches, since it alone can ask whether it has been interrupted.
  for (const std::future<void> &worker : workers)
    while (worker.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout)
      launch.isCancelled = launch.isCancelled || Interruption::isRequested();
  if (launch.isCancelled)
    fail("the launch was interrupted");
  if (!faults.empty())
    std::rethrow_exception(faults.begin()->second);
}

} // namespace

struct Program::Impl {
  std::string text;
  ModuleSyntax module;
  std::deque<std::vector<std::byte>> variableStorage;
  std::vector<std::span<std::byte>> variables;
  std::vector<Kernel> kernels;

  Symbols allocateVariables() {
    Symbols symbols;
    for (const Variable &variable : module.variables) {
      if (variable.space != Space::Global)
        continue;
      auto &storage = variableStorage.emplace_back(variable.bytes + variable.alignment);
      auto base = reinterpret_cast<uintptr_t>(storage.data());
      symbols[variable.name] = {alignUp(base, variable.alignment)};
      variables.push_back(
          std::span(storage).subspan(symbols[variable.name].address - base, variable.bytes));
      std::ranges::copy(variable.initialValue, variables.back().begin());
    }
    return symbols;
  }
};

Program::Program(std::string_view ptx) : impl(std::make_unique<Impl>()) {
  impl->text = ptx;
  impl->module = parseModule(impl->text);
  Symbols symbols = impl->allocateVariables();
  for (const EntrySyntax &entry : impl->module.entries)
    impl->kernels.push_back(decodeKernel(impl->module, entry, symbols));
  impl->module.entries.clear();
}

Program::~Program() = default;

void Program::launch(std::string_view entry, const LaunchOptions &options) const {
  auto kernel = std::ranges::find(impl->kernels, entry, &Kernel::name);
  if (kernel == impl->kernels.end())
    fail("the PTX has no kernel named ", entry);
  checkLaunch(*kernel, impl->module.architecture, options);

  Launch launch{*kernel,
                options,
                clusterShapeOf(*kernel, impl->module.architecture, options),
                std::vector<std::byte>(kernel->parameterBytes),
                {options.memory.begin(), options.memory.end()}};
  launch.memory.insert(launch.memory.end(), impl->variables.begin(), impl->variables.end());
  for (size_t i = 0; i < kernel->parameters.size(); ++i)
    std::memcpy(&launch.parameters[kernel->parameters[i].offset], options.parameters[i],
                kernel->parameters[i].bytes);
  runGrid(launch);
}

} // namespace tilec::emulator
