#pragma once

#include "runtime/signature.h"

#include <array>
#include <filesystem>

namespace tilec {

/// One grid launch. Its entry takes the signature's parameters in order (a pointer for a tensor,
/// the value for a scalar), then each dynamic size in order as an i64.
struct Launch {
  std::string entry;
  std::array<Expression, 3> grid;
  int threads = 0;
  /// All of it dynamic shared memory.
  int sharedBytes = 0;
  /// As ptxas reported them.
  int registers = 0;
  int spillBytes = 0;
};

/// One cubin, and the arguments it is valid for.
struct Variant {
  std::string name;
  std::string arch;
  Signature signature;
  /// The bytes of alignment that it relies on in every tensor's base, beyond an element's own.
  int alignment = 1;
  /// Conditions on dynamic sizes that it relies on. Unlike a requirement, one that fails only rules
  /// out this variant.
  std::vector<Expression> assumptions;
  std::vector<Launch> launches;
  /// The config it was compiled with, as JSON text. For the reader; the runtime ignores it.
  std::string config;
  /// A hash of the kernel's source, by which the compiler tells a stale variant.
  std::string source = {};
};

/// `NAME.json` in a compiled folder.
struct Manifest {
  static constexpr int version = 1;

  /// Throws Error, naming the file, if it is missing, damaged or from a newer version.
  static Manifest read(const std::filesystem::path &file);
  /// The manifest of kernel `name` in `folder`, or with an empty name the only one there.
  static Manifest find(const std::filesystem::path &folder, const std::string &name);
  std::string json() const;

  /// "NAME.ARCH.VARIANT", to which ".cubin" and ".ptx" are added.
  std::string fileStem(const Variant &variant) const {
    return kernel + "." + variant.arch + "." + variant.name;
  }

  std::string kernel;
  std::vector<Variant> variants;
};

} // namespace tilec
