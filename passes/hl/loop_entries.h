#pragma once

#include "config/config.h"
#include "dialects/hl/dialect.h"

namespace tilec {

/// Drops the entries of a list that the kernel has nothing for.
template <typename T>
void trim(std::vector<T> &list, size_t count, StringRef key, Location loc) {
  if (list.size() <= count)
    return;
  emitRemark(loc) << key << " has " << list.size() << " entries, but the kernel has a use for "
                  << count << "; the rest are ignored";
  list.resize(count);
}

/// Gives each loop its own entry in `loop_orders`, `l2_groupings` and the `range_` lists, which
/// Helion counts otherwise. Afterwards `entries_per_loop` is set if the kernel can tell the two
/// apart.
void giveEachLoopItsEntries(hl::KernelOp kernel, Config &config);

} // namespace tilec
