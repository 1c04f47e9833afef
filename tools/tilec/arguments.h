// A kernel's arguments, from `--input` and from random draws.
#pragma once

#include "npy.h"
#include "options.h"

namespace tilec::cli {

/// Throws Error if `given` names a size that the kernel lacks.
void requireSizes(const Signature &signature, const Sizes &given);

/// What `--input` gave.
class Inputs {
public:
  explicit Inputs(const Options &options);

  std::map<std::string, std::vector<int64_t>> shapes() const;

  /// What to do about inputs that were not given: nothing, draw them, or pick their sizes as well.
  enum class Missing { Refuse, Draw, DrawAndSize };

  /// Checks the inputs against the signature, and gives every size: those that the
  /// signature fixes, the files reveal or are `given`.
  Sizes sizes(const Signature &signature, const Sizes &given, Missing policy) const;

  /// One array for each parameter: as given, drawn at random or, for an output, poisoned.
  std::vector<Array> arguments(const Signature &signature, const Sizes &sizes,
                               const std::map<std::string, reference::Sample> &samples) const;

private:
  const Options &options;
  std::map<std::string, NpyFile> files;
  std::map<std::string, long double> scalars;
};

} // namespace tilec::cli
