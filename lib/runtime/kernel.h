#pragma once

#include "runtime/device.h"

namespace tilec {

/// A compiled folder's kernel, loaded on a device: what `tilec_kernel` wraps.
class Kernel {
public:
  /// `select` narrows the variants by option and by "arch". Must not outlive the device.
  Kernel(Device &device, const std::filesystem::path &folder, const Manifest &manifest,
         const std::map<std::string, std::string> &select);

  void launch(std::span<const tilec_argument> arguments, void *stream) const;

private:
  struct Loaded {
    Variant variant;
    std::unique_ptr<Module> module;
  };

  /// The variant to run on these arguments, and the sizes that they give it.
  std::pair<const Loaded *, Sizes> choose(std::span<const tilec_argument> arguments) const;

  /// Most specific first.
  std::vector<Loaded> variants;
  int smCount;
};

} // namespace tilec
