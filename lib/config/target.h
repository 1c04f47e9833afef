#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilec {

/// A GPU architecture that tilec compiles for.
struct Target {
  /// Throws Error, listing the targets, for an unknown name.
  static const Target &named(const std::string &name);

  /// The shared memory that a CTA may have if `ctas` of them are to share a multiprocessor.
  int64_t sharedBytesFor(int64_t ctas) const;

  /// Its own name, then its relative's, then that one's relative's, and so on.
  std::vector<std::string> lineage() const;

  std::string arch;
  /// The target whose rows of a config table it takes where it has none of its own. May be empty.
  std::string relative = {};
  /// The most that one CTA may have.
  int sharedBytes;
  /// That of the usual card. It only guides default block sizes.
  int smCount;
  /// The most warps that a multiprocessor holds at once.
  int warpsPerSm = 64;
  /// The matrix instructions that it has besides `mma.sync`, as the key `mma` spells them.
  std::string asyncMma = {};
  /// Whether those instructions multiply integers too.
  bool hasAsyncIntegerMma = true;
  bool hasTma = true;
  bool hasClusters = true;
  /// Whether a warpgroup can hand its registers to the others.
  bool hasSetmaxnreg = true;
  bool hasStmatrix = true;
  /// Whether `cvt` converts to and from the 8-bit floats.
  bool hasFp8Casts = true;
  /// Whether `cvt` converts to and from e2m1.
  bool hasFp4Casts = false;
  /// Whether `cvt` takes an integer straight to bf16.
  bool hasIntegerToBf16 = true;
  /// Whether one atomic can add a vector of floats.
  bool hasPackedAtomics = true;
  /// Whether a grid can start while the kernel before it is finishing.
  bool overlapsLaunches = true;
  /// Whether it compares f64s about as fast as integers.
  bool hasFastF64 = true;
};

} // namespace tilec
