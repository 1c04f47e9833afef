#pragma once

#include "base/signature.h"

#include <array>
#include <filesystem>

namespace tilec {

/// How TMA sees a tensor, in elements of its dtype's size.
struct TensorMap {
  static constexpr size_t maxRank = 5;

  /// The name of a parameter or scratch tensor.
  std::string tensor;
  /// Outermost first, in elements. The last stride is 1.
  std::vector<Expression> extents, strides;
  std::vector<int> box;
  /// 0, 32, 64 or 128.
  int swizzleBytes = 0;
  /// From the tensor's base to the map's, in elements. See `Variant::mapsInside`.
  Expression start = Expression::constant(0);
  bool operator==(const TensorMap &) const = default;
};

/// A dense tensor in the caller's workspace.
struct Scratch {
  /// Each starts at a multiple of this from the workspace's start, in order.
  static constexpr int64_t spacing = 256;
  /// What the workspace, and so each tensor's base, is aligned to.
  static constexpr int alignment = 16;

  std::string name;
  DType dtype = TILEC_F32;
  std::vector<Expression> shape;
  /// The runtime clears it before the first launch.
  bool zeroed = false;
  bool operator==(const Scratch &) const = default;
};

/// One grid launch. Its entry takes, each group in order:
///  1. the signature's parameters: a pointer for a tensor, the value for a scalar;
///  2. a pointer for each of the variant's scratch tensors;
///  3. each dynamic size, as an i64;
///  4. every stride of each strided tensor, as an i64;
///  5. its own tensor maps, each as 128 bytes aligned to 64.
struct Launch {
  std::string entry;
  std::array<Expression, 3> grid;
  int threads = 0;
  /// All of it dynamic shared memory.
  int sharedBytes = 0;
  /// As ptxas reported them.
  int registers = 0;
  int spillBytes = 0;
  std::vector<TensorMap> tensorMaps = {};
  /// Whether its code waits for the kernel before it, and so may be started before that has ended.
  bool overlaps = false;
  /// The CTAs of a cluster, along the grid's first axis. The entry's code says so too.
  int cluster = 1;
};

/// One cubin, and the arguments it is valid for.
struct Variant {
  std::string name;
  std::string arch;
  Signature signature;
  /// The bytes of alignment that it relies on in every tensor's base, beyond an element's own.
  int alignment = 1;
  /// Conditions on dynamic sizes and strides that it relies on. Unlike a requirement, one that
  /// fails only rules out this variant.
  std::vector<Expression> assumptions;
  std::vector<Launch> launches;
  /// The config it was compiled with, as JSON text. For the reader; the runtime ignores it.
  std::string config;
  /// A hash of the kernel's source, by which the compiler tells a stale variant.
  std::string source = {};
  /// Here and not in the signature, since a config may change their shapes.
  std::vector<Scratch> scratch = {};
  /// The `checksum` of those of its files that have one, by extension.
  std::map<std::string, std::string> checksums = {};
  /// Whether the base of each tensor map is meant to lie inside its tensor, as the emulator then
  /// checks. It is false only in folders from tilec 0.1.0, whose maps may have a negative `start`.
  bool mapsInside = true;
  /// The calls that its config was chosen for. It is right for others too, but they go on to a
  /// later variant.
  std::vector<Expression> conditions = {};
  /// Whether it only holds the place of a variant that has not been compiled yet. No manifest has
  /// such a one.
  bool isDeferred = false;
};

/// `NAME.json` in a compiled folder.
struct Manifest {
  /// Version 3 lacks only `cluster` and `conditions`. Its runtime made every tensor map one of
  /// integers, and so would get TMA's sums of floats wrong.
  static constexpr int version = 4, oldestVersion = 3;

  /// Throws Error, naming the file, if it is missing, damaged or of a version that it cannot read.
  static Manifest read(const std::filesystem::path &file);
  /// Likewise, from the text of `file`.
  static Manifest parse(const std::string &text, const std::string &file);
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
