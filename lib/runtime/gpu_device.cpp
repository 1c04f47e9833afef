#include "base/error.h"
#include "runtime/cuda_driver.h"
#include "runtime/device.h"
#include "runtime/gpu_timer.h"

#include <algorithm>
#include <cstring>
#include <elf.h>

namespace tilec {
namespace {

using cuda::ContextScope;
using cuda::Handle;

/// The dynamic shared memory that a function may use without opting in to more.
constexpr int defaultSharedLimit = 48 * 1024;

/// cuModuleLoadData is given no length, so it would read past the end of a truncated cubin. The
/// two tables of headers come last in the file.
bool isWholeElf(const std::string &image) {
  Elf64_Ehdr header;
  if (image.size() < sizeof header || !image.starts_with(ELFMAG))
    return false;
  std::memcpy(&header, image.data(), sizeof header);
  const auto holds = [&](uint64_t offset, uint64_t count, uint64_t entryBytes) {
    return offset <= image.size() && count * entryBytes <= image.size() - offset;
  };
  return holds(header.e_shoff, header.e_shnum, header.e_shentsize) &&
         holds(header.e_phoff, header.e_phnum, header.e_phentsize);
}

bool isDense(const TiledTensor &tensor) {
  uint64_t bytes = tensor.elementBytes();
  for (uint32_t axis = 1; axis < tensor.rank; ++axis) {
    bytes *= tensor.extents[axis - 1];
    if (tensor.strides[axis - 1] != bytes)
      return false;
  }
  return true;
}

/// On Blackwell, bit 85 makes TMA fault now and then if the map has gaps or overlaps itself, and
/// its allocation is under 128 KiB. NVIDIA's release notes still list this for driver 610, and say
/// to clear the bit. The tensor stands for its allocation here, since it may be all that a pool has
/// left.
void mendBlackwellTensorMap(const TiledTensor &tensor, EncodedTensorMap &map) {
  if (tensor.tensorBytes < size_t{128} * 1024 && !isDense(tensor))
    map.words[1] &= ~(uint64_t{1} << 21);
}

/// If the stream is not valid, the work that is put on it next will say so.
bool isCapturing(void *stream) {
  int status = 0;
  cuda::Driver::get().isCapturing.unchecked(stream, &status);
  return status != 0;
}

struct Capability {
  static Capability of(int device) {
    Capability capability;
    cuda::Driver::get().deviceGetAttribute(&capability.major, cuda::attributeMajor, device);
    cuda::Driver::get().deviceGetAttribute(&capability.minor, cuda::attributeMinor, device);
    return capability;
  }

  /// The targets whose cubins it runs, the one to compile for first.
  std::vector<std::string> archs() const {
    if (major == 8 && minor == 9)
      return {"sm_89", "sm_86", "sm_80"};
    // Jetson Orin has as much shared memory as an A100.
    if (major == 8 && minor == 7)
      return {"sm_80", "sm_86"};
    if (major == 8 && minor >= 6)
      return {"sm_86", "sm_80"};
    if (major == 8)
      return {"sm_80"};
    if (major == 9 && minor == 0)
      return {"sm_90a"};
    if (major == 10 && minor == 0)
      return {"sm_100a", "sm_100f"};
    // Drivers before CUDA 13 call Jetson Thor 10.1 rather than 11.0, but it is not of this family.
    if (major == 10 && minor != 1)
      return {"sm_100f"};
    if (major == 12)
      return {"sm_120f", "sm_120"};
    return {};
  }

  int major = 0, minor = 0;
};

class GpuModule final : public Module {
public:
  GpuModule(Handle context, const std::string &image, const std::string &cubin,
            const Variant &variant, int driverVersion)
      : context(context), launches(variant.launches) {
    if (!isWholeElf(image))
      throw Error("cannot load " + cubin + ": it is truncated or not a cubin");
    const ContextScope scope(context);
    Handle handle = nullptr;
    // The driver's own error for a cubin that is too new calls it invalid.
    if (const int status = driver.moduleLoadData.unchecked(&handle, image.data()))
      cuda::fail("loading " + cubin, status,
                 driverVersion >= 13000 ? ""
                                        : "; a cubin from CUDA 13's ptxas needs driver 580 or "
                                          "later, and this driver is for CUDA " +
                                              cuda::spellVersion(driverVersion));
    module = cuda::own(handle, driver.moduleUnload);
    for (const Launch &launch : launches)
      functions.push_back(prepare(launch, cubin));
  }

  void launch(size_t index, std::array<uint32_t, 3> grid, std::span<void *> parameters,
              std::span<const std::span<std::byte>>, void *stream) const override {
    const Launch &launch = launches[index];
    const ContextScope scope(context);
    // In a graph, plain edges are already tight, and a programmatic one delays a launch that
    // follows a long kernel.
    static constexpr cuda::LaunchAttribute overlap{cuda::LaunchAttribute::programmaticSerialization,
                                                   {1}};
    const cuda::LaunchConfig config{.grid = grid,
                                    .block = {static_cast<unsigned>(launch.threads), 1, 1},
                                    .sharedBytes = static_cast<unsigned>(launch.sharedBytes),
                                    .stream = stream,
                                    .attributes = &overlap,
                                    .attributeCount = launch.overlaps && !isCapturing(stream)};
    if (const int status =
            driver.launchKernel.unchecked(&config, functions[index], parameters.data(), nullptr))
      cuda::fail("launching " + launch.entry, status);
  }

  std::optional<int> residentCtas(size_t index) const override {
    const Launch &launch = launches[index];
    if (launch.cluster == 1)
      return std::nullopt;
    const ContextScope scope(context);
    const cuda::LaunchAttribute shape{cuda::LaunchAttribute::clusterShape, {launch.cluster, 1, 1}};
    const cuda::LaunchConfig config{.grid = {static_cast<unsigned>(launch.cluster), 1, 1},
                                    .block = {static_cast<unsigned>(launch.threads), 1, 1},
                                    .sharedBytes = static_cast<unsigned>(launch.sharedBytes),
                                    .stream = nullptr,
                                    .attributes = &shape,
                                    .attributeCount = 1};
    int clusters = 0;
    driver.residentClusters(&clusters, functions[index], &config);
    if (clusters == 0)
      throw Error("this GPU has no room for a cluster of " + std::to_string(launch.cluster) +
                  " CTAs of " + launch.entry + ": compile it with a smaller num_ctas");
    return clusters * launch.cluster;
  }

private:
  Handle prepare(const Launch &launch, const std::string &cubin) const {
    Handle function = nullptr;
    if (const int status =
            driver.moduleGetFunction.unchecked(&function, module.get(), launch.entry.c_str()))
      cuda::fail("finding " + launch.entry + " in " + cubin, status);
    if (launch.sharedBytes > defaultSharedLimit)
      if (const int status = driver.functionSetAttribute.unchecked(
              function, cuda::functionMaxDynamicSharedBytes, launch.sharedBytes))
        cuda::fail("reserving " + std::to_string(launch.sharedBytes) +
                       " bytes of shared memory for " + launch.entry,
                   status);
    return function;
  }

  const cuda::Driver &driver = cuda::Driver::get();
  Handle context;
  std::vector<Launch> launches;
  std::shared_ptr<void> module;
  std::vector<Handle> functions;
};

class Gpu final : public Device {
public:
  explicit Gpu(std::optional<int> ordinal) {
    if (const int status = driver.init.unchecked(0))
      cuda::fail("no GPU is available: starting the NVIDIA driver", status);
    if (!ordinal)
      driver.contextGetCurrent(&context);
    if (context)
      driver.contextGetDevice(&device);
    else
      driver.deviceGet(&device, ordinal.value_or(0));
    const Capability capability = Capability::of(device);
    archs = capability.archs();
    if (archs.empty())
      throw Error("tilec has no target for the " + name() + ", whose compute capability is " +
                  std::to_string(capability.major) + "." + std::to_string(capability.minor) +
                  "; it has targets for 8.x, 9.0, 10.0, 10.3 and 12.x");
    // Kept until exit, as the CUDA runtime keeps it: the last release would destroy it, and with it
    // the memory and streams that the application has made there since.
    if (!context)
      driver.primaryContextRetain(&context, device);
    isBlackwell = capability.major >= 10;
    reachesHostMemory = attribute(cuda::attributePageableAccess);
  }

  std::string name() const override {
    std::array<char, 256> text{};
    driver.deviceGetName(text.data(), text.size() - 1, device);
    return text.data();
  }

  std::string arch() const override { return archs.front(); }
  bool canRun(const std::string &arch) const override { return affinity(arch) > 0; }
  int affinity(const std::string &arch) const override {
    return static_cast<int>(archs.end() - std::ranges::find(archs, arch));
  }
  int sharedBytes() const override { return attribute(cuda::attributeSharedBytesOptIn); }
  int smCount() const override { return attribute(cuda::attributeSmCount); }
  int ordinal() const override { return device; }
  std::string codeExtension() const override { return "cubin"; }

  std::unique_ptr<Module> load(const std::string &code, const std::string &file,
                               const Variant &variant) override {
    return std::make_unique<GpuModule>(context, code, file, variant, driverVersion);
  }

  std::optional<size_t> findForeign(std::span<const std::span<std::byte>> tensors,
                                    void *stream) const override {
    const ContextScope scope(context);
    for (size_t i = 0; i < tensors.size(); ++i) {
      uint64_t address = 0;
      if (tensors[i].empty() || driver.pointerGetAttribute.unchecked(
                                    &address, cuda::pointerDeviceAddress, tensors[i].data()) == 0)
        continue;
      // Memory that a graph allocates is not mapped until the graph runs.
      unsigned type = 0;
      const bool isPlainHostMemory =
          driver.pointerGetAttribute.unchecked(&type, cuda::pointerMemoryType, tensors[i].data());
      if (!(isPlainHostMemory && (isCapturing(stream) || reachesHostMemory)))
        return i;
    }
    return std::nullopt;
  }

  void encode(const TiledTensor &tensor, EncodedTensorMap &map) const override {
    static constexpr std::array<uint32_t, TensorMap::maxRank> everyElement{1, 1, 1, 1, 1};
    const ContextScope scope(context);
    driver.encodeTiled(&map, tensor.elementCode(), tensor.rank, tensor.base, tensor.extents.data(),
                       tensor.strides.data(), tensor.box.data(), everyElement.data(),
                       /*interleave=*/0, tensor.swizzleCode(), cuda::promoteToL2By128,
                       /*fillWithNan=*/0);
    if (isBlackwell)
      mendBlackwellTensorMap(tensor, map);
  }

  void zero(const Rows &rows, void *stream) const override {
    const ContextScope scope(context);
    if (rows.count == 1)
      driver.fillBytes(rows.start, 0, rows.bytes, stream);
    else
      driver.fillRows(rows.start, rows.pitch, 0, rows.bytes, rows.count, stream);
  }

  std::shared_ptr<void> upload(std::span<const std::byte> bytes) override {
    const ContextScope scope(context);
    Handle handle = nullptr;
    // The driver refuses to allocate nothing.
    driver.memoryAllocate(&handle, std::max<size_t>(bytes.size(), 1));
    std::shared_ptr<void> memory = cuda::own(handle, driver.memoryFree);
    driver.copyToDevice(handle, bytes.data(), bytes.size());
    return memory;
  }

  void download(const void *memory, std::span<std::byte> bytes) override {
    const ContextScope scope(context);
    if (const int status = driver.contextSynchronize.unchecked())
      cuda::fail("running the kernel", status);
    driver.copyToHost(bytes.data(), memory, bytes.size());
  }

  double time(const std::function<void(void *stream)> &enqueue) override {
    const ContextScope scope(context);
    return cuda::timeWithColdCache(enqueue);
  }

private:
  int attribute(int which) const {
    int value = 0;
    driver.deviceGetAttribute(&value, which, device);
    return value;
  }

  const cuda::Driver &driver = cuda::Driver::get();
  Handle context = nullptr;
  int device = 0;
  std::vector<std::string> archs;
  int driverVersion = cuda::supportedVersion();
  bool isBlackwell = false;
  bool reachesHostMemory = false;
};

} // namespace

std::unique_ptr<Device> openGpu(std::optional<int> ordinal) {
  return std::make_unique<Gpu>(ordinal);
}

std::vector<std::string> gpuArchs() try {
  const cuda::Driver &driver = cuda::Driver::get();
  driver.init(0);
  int count = 0;
  driver.deviceCount(&count);
  std::set<std::string> archs;
  for (int ordinal = 0, device = 0; ordinal < count; ++ordinal) {
    driver.deviceGet(&device, ordinal);
    if (const std::vector<std::string> runs = Capability::of(device).archs(); !runs.empty())
      archs.insert(runs.front());
  }
  return {archs.begin(), archs.end()};
} catch (const Error &) {
  return {};
}

uint64_t currentContextId() {
  // A null context stands for the current one. The call fails if there is none.
  uint64_t id = 0;
  return cuda::Driver::get().contextGetId.unchecked(nullptr, &id) == 0 ? id + 1 : 0;
}

} // namespace tilec
