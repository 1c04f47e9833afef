#include "base/error.h"
#include "emulator/emulator.h"
#include "emulator/tensor_map.h"
#include "runtime/device.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>

namespace tilec {
namespace {

/// Few enough that a persistent loop takes several trips even on a small problem.
constexpr int emulatedSmCount = 4;
constexpr std::align_val_t memoryAlignment{256};

uint64_t scheduleSeed() {
  const char *variable = std::getenv("TILEC_EMULATOR_SEED");
  const std::string text = variable ? variable : "0";
  uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || *end != '\0')
    throw Error("TILEC_EMULATOR_SEED must be a non-negative integer, not '" + text + "'");
  return seed;
}

class EmulatorModule final : public Module {
public:
  EmulatorModule(const std::string &ptx, const Variant &variant)
      : program(ptx), launches(variant.launches) {}

  void launch(size_t index, std::array<uint32_t, 3> grid, std::span<void *> parameters,
              std::span<const std::span<std::byte>> tensors, void *) const override {
    const Launch &launch = launches[index];
    emulator::LaunchOptions options;
    options.grid = grid;
    options.threads = launch.threads;
    options.dynamicSharedBytes = launch.sharedBytes;
    options.parameters = parameters;
    options.memory = tensors;
    options.overlaps = launch.overlaps;
    options.seed = scheduleSeed();
    try {
      program.launch(launch.entry, options);
    } catch (const emulator::Fault &fault) {
      throw Error(launch.entry + " faulted in the emulator: " + fault.what());
    }
  }

private:
  emulator::Program program;
  std::vector<Launch> launches;
};

class Emulator final : public Device {
public:
  std::string name() const override { return "emulator"; }
  std::string arch() const override { return "sm_100a"; }
  bool canRun(const std::string &) const override { return true; }
  int affinity(const std::string &) const override { return 0; }
  /// It plays the card that each variant's PTX names, and checks that card's limit at launch.
  int sharedBytes() const override { return INT_MAX; }
  int smCount() const override { return emulatedSmCount; }
  int ordinal() const override { return -1; }
  std::string codeExtension() const override { return "ptx"; }

  std::unique_ptr<Module> load(const std::string &code, const std::string &file,
                               const Variant &variant) override {
    try {
      return std::make_unique<EmulatorModule>(code, variant);
    } catch (const emulator::Fault &fault) {
      throw Error("cannot load " + file + ": " + fault.what());
    }
  }

  std::optional<size_t> findForeign(std::span<const std::span<std::byte>>, void *) const override {
    return std::nullopt;
  }

  void encode(const TiledTensor &tensor, EncodedTensorMap &map) const override {
    try {
      const emulator::EncodedTensorMap bytes =
          emulator::encodeTensorMap({.element = emulator::TensorElement(tensor.elementCode()),
                                     .swizzle = emulator::Swizzle(tensor.swizzleCode()),
                                     .rank = tensor.rank,
                                     .base = tensor.base,
                                     .extents = tensor.extents,
                                     .strides = tensor.strides,
                                     .box = tensor.box,
                                     .checksBase = tensor.claimsBaseInside});
      std::memcpy(map.words.data(), bytes.data(), bytes.size());
    } catch (const emulator::Fault &fault) {
      throw Error(fault.what());
    }
  }

  void zero(const Rows &rows, void *) const override {
    for (size_t row = 0; row < rows.count; ++row)
      std::memset(rows.start + row * rows.pitch, 0, rows.bytes);
  }

  std::shared_ptr<void> upload(std::span<const std::byte> bytes) override {
    std::shared_ptr<void> memory(operator new(bytes.size(), memoryAlignment),
                                 [](void *owned) { operator delete(owned, memoryAlignment); });
    std::ranges::copy(bytes, static_cast<std::byte *>(memory.get()));
    return memory;
  }

  void download(const void *memory, std::span<std::byte> bytes) override {
    std::copy_n(static_cast<const std::byte *>(memory), bytes.size(), bytes.begin());
  }

  double time(const std::function<void(void *stream)> &) override {
    throw Error("timing needs a GPU: the emulator does not model time");
  }
};

} // namespace

std::unique_ptr<Device> openEmulator() { return std::make_unique<Emulator>(); }

} // namespace tilec
