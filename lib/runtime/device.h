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
};

/// Somewhere to run kernels. Every method throws Error on failure.
class Device {
public:
  /// Throws Error saying what is missing: the driver, or a GPU.
  static std::unique_ptr<Device> open(tilec_device kind);

  virtual ~Device() = default;
  /// For people: "NVIDIA H100 80GB HBM3", "emulator".
  virtual std::string name() const = 0;
  /// The target to compile for when none is named.
  virtual std::string arch() const = 0;
  virtual bool canRun(const std::string &arch) const = 0;
  virtual int smCount() const = 0;
  /// `stem` is the path of the variant's files, less the extension.
  virtual std::unique_ptr<Module> load(const std::filesystem::path &stem,
                                       const Variant &variant) = 0;

  /// A copy of `bytes` in device memory, aligned to 256 bytes. Must not outlive the device.
  virtual std::shared_ptr<void> upload(std::span<const std::byte> bytes) = 0;
  /// Waits for queued work, then copies device memory to `bytes`.
  virtual void download(const void *memory, std::span<std::byte> bytes) = 0;
  /// The microseconds that the work `enqueue` puts on the given stream takes with a cold L2 cache.
  virtual double time(const std::function<void(void *stream)> &enqueue) = 0;
};

std::unique_ptr<Device> openGpu();
std::unique_ptr<Device> openEmulator();

} // namespace tilec
