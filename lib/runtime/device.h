#pragma once

#include "runtime/manifest.h"

#include <cstddef>
#include <functional>
#include <memory>

namespace tilec {

/// One variant's code, loaded on a device.
class Module {
public:
  virtual ~Module() = default;
  /// Queues launch `index` of the variant. `parameters` point at the values that its entry takes;
  /// `tensors` is the device memory that they name.
  virtual void launch(size_t index, std::array<uint32_t, 3> grid, std::span<void *> parameters,
                      std::span<const std::span<std::byte>> tensors, void *stream) const = 0;
  /// The most CTAs of launch `index` that the device can hold at once, if its clusters set a limit.
  virtual std::optional<int> residentCtas(size_t /*index*/) const { return std::nullopt; }
};

/// A tensor map at one launch's sizes, as cuTensorMapEncodeTiled takes it: innermost axis first.
struct TiledTensor {
  void *base;
  DType dtype;
  int swizzleBytes;
  uint32_t rank;
  std::array<uint64_t, TensorMap::maxRank> extents;
  /// In bytes, of axes 1 and up.
  std::array<uint64_t, TensorMap::maxRank - 1> strides;
  std::array<uint32_t, TensorMap::maxRank> box;
  /// From the tensor's first byte to its last, whatever the extents reach.
  size_t tensorBytes;
  /// As `Variant::mapsInside` says.
  bool claimsBaseInside;

  int elementBytes() const { return dtypes[dtype].bytes; }
  /// As CUtensorMapDataType numbers them. Only sums care what the bits mean, so all but the floats
  /// that TMA can add pass for unsigned integers.
  int elementCode() const {
    switch (dtype) {
    case TILEC_F16:
      return 6;
    case TILEC_F32:
      return 7;
    case TILEC_BF16:
      return 9;
    default:
      return elementBytes() == 8 ? 4 : elementBytes() / 2;
    }
  }
  /// As CUtensorMapSwizzle numbers them.
  int swizzleCode() const { return swizzleBytes == 128 ? 3 : swizzleBytes / 32; }
};

struct alignas(128) EncodedTensorMap {
  std::array<uint64_t, 16> words;
};

/// Somewhere to run kernels. Every method throws Error on failure.
class Device {
public:
  /// Throws Error saying what is missing: the driver, or a GPU that tilec has a target for.
  static std::unique_ptr<Device> open(tilec_device kind);

  virtual ~Device() = default;
  /// For people: "NVIDIA H100 80GB HBM3", "emulator".
  virtual std::string name() const = 0;
  /// The target to compile for when none is named.
  virtual std::string arch() const = 0;
  virtual bool canRun(const std::string &arch) const = 0;
  /// Of two targets that it can run, it prefers the code of the one with the greater affinity.
  virtual int affinity(const std::string &arch) const = 0;
  /// The most shared memory that a CTA may have.
  virtual int sharedBytes() const = 0;
  virtual int smCount() const = 0;
  /// The CUDA device's number, or -1 if its memory is the host's.
  virtual int ordinal() const = 0;
  /// The extension of the file that it runs: "cubin" or "ptx".
  virtual std::string codeExtension() const = 0;
  /// `code` is the contents of the variant's `file`.
  virtual std::unique_ptr<Module> load(const std::string &code, const std::string &file,
                                       const Variant &variant) = 0;

  /// The index of the first of `tensors` that a kernel on `stream` could not reach, if any.
  virtual std::optional<size_t> findForeign(std::span<const std::span<std::byte>> tensors,
                                            void *stream) const = 0;
  virtual void encode(const TiledTensor &tensor, EncodedTensorMap &map) const = 0;
  /// Queues the clearing of device memory.
  virtual void zero(const Rows &rows, void *stream) const = 0;

  /// A copy of `bytes` in device memory, aligned to 256 bytes. Must not outlive the device.
  virtual std::shared_ptr<void> upload(std::span<const std::byte> bytes) = 0;
  /// Waits for queued work, then copies device memory to `bytes`.
  virtual void download(const void *memory, std::span<std::byte> bytes) = 0;
  /// The microseconds that the work `enqueue` puts on the given stream takes with a cold L2 cache.
  virtual double time(const std::function<void(void *stream)> &enqueue) = 0;
};

/// In the primary context of device `ordinal`, or without one as TILEC_GPU says.
std::unique_ptr<Device> openGpu(std::optional<int> ordinal = std::nullopt);
std::unique_ptr<Device> openEmulator();

/// The distinct targets of those of this machine's GPUs that have one: none if it has no driver. It
/// makes no context.
std::vector<std::string> gpuArchs();
/// Tells the calling thread's CUDA context from every other, past or present. 0 if it has none.
uint64_t currentContextId();

} // namespace tilec
