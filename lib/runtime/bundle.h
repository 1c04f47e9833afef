#pragma once

#include "runtime/kernel.h"

#include <atomic>

/// A kernel, and the device that it is loaded on.
struct tilec_kernel {
  std::unique_ptr<tilec::Device> device;
  tilec::Kernel kernel;
};

namespace tilec {

/// A compiled folder in memory, loaded on each device when it is first wanted there. Any number of
/// threads may use it at once.
class Bundle {
public:
  /// `files` are by their names within `folder`, which only messages use.
  Bundle(Manifest manifest, std::filesystem::path folder, std::map<std::string, std::string> files);

  const Manifest &getManifest() const { return manifest; }
  const std::map<std::string, std::string> &getFiles() const { return files; }

  /// What is loaded under `key`, which at first is the kernel on the device that `open` gives.
  template <typename Open>
  const tilec_kernel &on(uint64_t key, Open open) {
    const tilec_kernel *found = find(key);
    return found ? *found : load(key, open);
  }

private:
  struct Entry {
    uint64_t key;
    tilec_kernel kernel;
    const Entry *next;
  };

  const tilec_kernel *find(uint64_t key) const;
  const tilec_kernel &load(uint64_t key, const std::function<std::unique_ptr<Device>()> &open);

  Manifest manifest;
  std::filesystem::path folder;
  std::map<std::string, std::string> files;
  /// A list that only grows, so that finding takes no lock.
  std::atomic<const Entry *> newest = nullptr;
  std::vector<std::unique_ptr<Entry>> entries;
};

} // namespace tilec
