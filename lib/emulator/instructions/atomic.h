// The arithmetic that atom, red and the bulk reductions share.
#pragma once

#include "emulator/instructions/addressing.h"

namespace tilec::emulator {

struct Update {
  /// As the modifier spells it: "add".
  std::string_view operation;
  Type type;
  /// Whether f32 subnormals become zero in global memory. No other type or space flushes them.
  bool flushes = true;

  /// `replacement` is the second operand of `cas`.
  uint64_t operator()(uint64_t old, uint64_t operand, uint64_t replacement, Space space) const;
};

/// Takes an operation that `red` has.
std::string_view takeReduction(Decoder &decoder);

/// Combines each element in `size` bytes of memory with its counterpart in `operands`, atomically.
void reduce(Warp &warp, Access access, Location location, uint32_t size, const Update &update,
            const std::byte *operands);

} // namespace tilec::emulator
