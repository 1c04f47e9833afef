#pragma once

#include "array.h"
#include "options.h"
#include "runtime/kernel.h"

namespace tilec::cli {

/// The device that was asked for. The best is the GPU if there is one that runs `arch`, which may
/// be empty for any, and otherwise the emulator.
std::unique_ptr<Device> openDevice(DeviceChoice choice, const std::string &arch);

/// A loaded kernel, with its arguments in the device's memory.
class Runner {
public:
  Runner(Device &device, const std::filesystem::path &folder, const Manifest &manifest,
         const std::map<std::string, std::string> &select, const Signature &signature,
         std::vector<Array> &arrays);

  /// Launches once, and copies what was written back into the arrays.
  void run();
  double microseconds();

private:
  Device &device;
  Kernel kernel;
  const Signature &signature;
  std::vector<Array> &arrays;
  std::vector<std::shared_ptr<void>> memory;
  std::vector<tilec_argument> arguments;
  std::span<std::byte> workspace;
};

} // namespace tilec::cli
