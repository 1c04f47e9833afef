#include "runtime/bundle.h"

#include "base/error.h"
#include "emulator/fork.h"

namespace tilec {

/// All bundles share one lock, so that a fork can wait for it.
static std::mutex loading;
[[maybe_unused]] static const bool isForkSafe = holdAcrossFork<loading>();

Bundle::Bundle(Manifest manifest, std::filesystem::path folder,
               std::map<std::string, std::string> files)
    : manifest(std::move(manifest)), folder(std::move(folder)), files(std::move(files)) {}

const tilec_kernel *Bundle::find(uint64_t key) const {
  for (const Entry *entry = newest; entry; entry = entry->next)
    if (entry->key == key)
      return &entry->kernel;
  return nullptr;
}

const tilec_kernel &Bundle::load(uint64_t key,
                                 const std::function<std::unique_ptr<Device>()> &open) {
  const std::lock_guard lock(loading);
  if (const tilec_kernel *found = find(key))
    return *found;
  std::unique_ptr<Device> device = open();
  Kernel kernel(*device, folder, manifest, {}, [&](const std::filesystem::path &file) {
    if (!files.contains(file.filename()))
      throw Error("cannot load " + file.string() + ": it is missing");
    return files.at(file.filename());
  });
  entries.push_back(
      std::make_unique<Entry>(Entry{key, {std::move(device), std::move(kernel)}, newest}));
  newest = entries.back().get();
  return entries.back()->kernel;
}

} // namespace tilec
