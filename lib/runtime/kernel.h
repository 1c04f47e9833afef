#pragma once

#include "base/file.h"
#include "runtime/device.h"

#include <memory_resource>

namespace tilec {

class Arena;
struct LoadedVariant;

using FileReader = std::function<std::string(const std::filesystem::path &)>;

/// One of a variant's files. Throws Error if its checksum is not the manifest's.
std::string readCode(const std::filesystem::path &file, const Variant &variant,
                     const FileReader &read);

/// Those whose options and "arch" are as `select` says. Throws Error if there are none.
std::vector<Variant> selectVariants(const Manifest &manifest,
                                    const std::map<std::string, std::string> &select);

/// Thrown by a launch that would run a deferred variant, before it has queued anything.
struct VariantNeeded {
  std::string name;
};

/// A compiled folder's kernel, loaded on a device: what `tilec_kernel` wraps. Nothing changes it
/// once it is loaded, so any number of threads may launch it at once.
class Kernel {
public:
  /// `select` narrows the variants by option and by "arch". Must not outlive the device.
  Kernel(Device &device, const std::filesystem::path &folder, const Manifest &manifest,
         const std::map<std::string, std::string> &select, const FileReader &read = readFile);

  /// Of the most specific variant. All have the same names and kinds.
  const std::vector<Parameter> &parameters() const;

  /// Fills in each argument whose rank is `Binder::absent`, but for its data. There must be one
  /// argument for each parameter. The shapes are kept in `memory`.
  void describeOutputs(std::span<tilec_argument> arguments,
                       std::pmr::memory_resource &memory) const;

  bool hasScratch() const;
  /// Enough for a launch on arguments of these shapes, wherever their data is.
  size_t workspaceBytes(std::span<const tilec_argument> arguments) const;
  /// Queues nothing unless every check passes.
  void launch(std::span<const tilec_argument> arguments, void *stream,
              std::span<std::byte> workspace = {}) const;

private:
  /// Whether a variant accepts the arguments. It answers as a Binder does.
  using Test = bool(const LoadedVariant &, std::span<const tilec_argument>, Arena &,
                    std::string *why);

  /// Calls `visit` with each variant that the arguments' shapes suit and that is meant for their
  /// sizes, and with a bound call of it, until that gives true. Says whether it did.
  template <typename Visit>
  bool forEachSuited(std::span<const tilec_argument> arguments, Visit visit) const;

  /// Throws Error saying why no variant accepts the arguments.
  [[noreturn]] void complain(Test &test, std::span<const tilec_argument> arguments) const;
  void requireNoRival(Test &test, const LoadedVariant &chosen,
                      std::span<const tilec_argument> arguments) const;

  /// Most specific first.
  std::vector<std::shared_ptr<const LoadedVariant>> variants;
  /// Whether each has the signature of the one before it.
  std::vector<bool> repeatsSignature;
  bool optionsDiffer = false;
};

} // namespace tilec
