// The two things that tilec needs from CUDA: ptxas and libdevice.
#pragma once

#include "base/error.h"

#include <filesystem>
#include <map>
#include <string>

namespace tilec {

/// Throws Error, saying where it looked, if it is missing.
std::filesystem::path findLibdevice();
std::filesystem::path findPtxas();

/// Likewise. It lets a missing toolkit be reported before any work is done.
void requirePtxas();

/// ptxas cannot spill the registers of a matrix instruction, and found too few.
class RegisterShortage : public Error {
public:
  using Error::Error;
};

struct Assembled {
  struct Usage {
    int registers = 0, spillBytes = 0;
  };

  std::string cubin;
  /// By entry.
  std::map<std::string, Usage> usage;
  /// This ptxas is too old to take a file of controls.
  bool ignoredControls = false;
};

/// `controls` is empty, or the config's advanced_controls_file.
Assembled assemble(const std::string &ptx, const std::string &arch,
                   const std::filesystem::path &controls);

} // namespace tilec
