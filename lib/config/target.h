#pragma once

#include <string>

namespace tilec {

/// A GPU architecture that tilec compiles for.
struct Target {
  /// Throws Error, listing the targets, for an unknown name.
  static const Target &named(const std::string &name);

  std::string arch;
  /// The most that one CTA may have.
  int sharedBytes;
  /// That of the usual card. It only guides default block sizes.
  int smCount;
};

} // namespace tilec
