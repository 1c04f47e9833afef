// Guesses at the dynamic sizes of the calls that a kernel will get.
#pragma once

#include "model/sketch.h"

namespace tilec::model {

/// What a size is to a kernel's loops.
enum class SizeRole {
  /// A grid takes it one at a time, as it does heads or sequences, of which there may be few.
  Count,
  /// It is tiled, or an inner loop runs along it.
  Length,
  /// No loop depends on it, as on the size of a table.
  Other
};

/// For each of the signature's sizes.
std::vector<SizeRole> rolesOf(const Sketch &sketch);

/// Halves the open sizes that no loop depends on until the kernel's requirements hold, if they can.
void meetRequirements(const Sketch &sketch, const std::vector<bool> &isOpen,
                      std::vector<int64_t> &sizes);

Sizes named(const Sketch &sketch, const std::vector<int64_t> &sizes);

} // namespace tilec::model
