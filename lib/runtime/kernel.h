#pragma once

#include "runtime/device.h"
#include "runtime/file.h"

namespace tilec {

struct LoadedVariant;

/// A compiled folder's kernel, loaded on a device: what `tilec_kernel` wraps. Nothing changes it
/// once it is loaded, so any number of threads may launch it at once.
class Kernel {
public:
  using FileReader = std::function<std::string(const std::filesystem::path &)>;

  /// `select` narrows the variants by option and by "arch". Must not outlive the device.
  Kernel(Device &device, const std::filesystem::path &folder, const Manifest &manifest,
         const std::map<std::string, std::string> &select, const FileReader &read = readFile);

  /// Enough for a launch on arguments of these shapes, wherever their data is.
  size_t workspaceBytes(std::span<const tilec_argument> arguments) const;
  /// Queues nothing unless every check passes.
  void launch(std::span<const tilec_argument> arguments, void *stream,
              std::span<std::byte> workspace = {}) const;

private:
  /// Throws Error saying why no variant accepts the arguments.
  [[noreturn]] void complain(std::span<const tilec_argument> arguments) const;
  void requireNoRival(const LoadedVariant &chosen, std::span<const tilec_argument> arguments) const;

  /// Most specific first.
  std::vector<std::shared_ptr<const LoadedVariant>> variants;
  bool optionsDiffer = false;
};

} // namespace tilec
