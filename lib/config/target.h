#pragma once

#include <cstdint>
#include <string>

namespace tilec {

/// A GPU architecture that tilec compiles for.
struct Target {
  /// Throws Error, listing the targets, for an unknown name.
  static const Target &named(const std::string &name);

  /// The shared memory that a CTA may have if `ctas` of them are to share a multiprocessor.
  int64_t sharedBytesFor(int64_t ctas) const;

  std::string arch;
  /// The most that one CTA may have.
  int sharedBytes;
  /// That of the usual card. It only guides default block sizes.
  int smCount;
  /// The matrix instructions that it has besides `mma.sync`, as the key `mma` spells them.
  std::string nativeMma = {};
  bool hasTma = true;
  /// Whether a warpgroup can hand its registers to the others.
  bool hasSetmaxnreg = true;
  bool hasStmatrix = true;
  /// Whether a grid can start while the kernel before it is finishing.
  bool overlapsLaunches = true;
};

} // namespace tilec
