#pragma once

#include "config/config.h"
#include "config/target.h"
#include "dialects/hl/dialect.h"

namespace tilec {

/// Fills in what `config` leaves out, from the shapes of the kernel's tiles and the size of the
/// chip. Lists with an entry for each loop or load get only the entries that matter.
void completeConfig(Config &config, hl::KernelOp kernel, const Target &target);

} // namespace tilec
