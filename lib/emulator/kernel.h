// A kernel in the form that runs: every name resolved, every instruction a closure.
#pragma once

#include "emulator/parser.h"

#include <bit>
#include <functional>

namespace tilec::emulator {

class Warp;

inline constexpr unsigned warpSize = 32;

/// One bit for each lane of a warp.
using LaneMask = uint32_t;
inline constexpr LaneMask allLanes = ~LaneMask(0);

/// The indices of the set bits of a mask, for a range-for.
struct SetBits {
  uint32_t mask;

  SetBits begin() const { return *this; }
  SetBits end() const { return {0}; }
  unsigned operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const SetBits &) const = default;
};

/// A warp's registers are rows of 32 words, one word to a lane. A 64-bit register takes two rows
/// and uses them as 32 double words; a narrower one leaves the rest of each word undefined.
/// Literals and special registers get rows too, so that instructions have one kind of operand.
struct Register {
  uint32_t row = 0;
  uint8_t bits = 0;
  /// For a predicate written `!p`.
  bool negated = false;

  /// A register of 128 bits is two of 64, the lower first.
  std::array<Register, 2> halves() const { return {{{row, 64}, {row + 2, 64}}}; }
};

/// Executes an instruction in the given lanes, of which there is at least one.
using Action = std::function<void(Warp &, LaneMask)>;

struct Instruction {
  Action action;
  std::optional<Register> guard;
  /// For a collective: the lanes that must arrive before any executes it.
  std::optional<Register> members;
  /// A move only renames its sources, so it may name one whose value is still in flight.
  bool isMove = false;

  std::vector<uint32_t> rowsRead;
  std::vector<uint32_t> rowsWritten;
  Origin origin;
};

/// A register that holds its value before the kernel starts.
struct Preset {
  Register target;
  uint64_t literal = 0;
  uint32_t (*special)(const Warp &, unsigned lane) = nullptr;
  /// Whether the literal is the offset of a shared variable, whose address has the CTA's rank too.
  bool isSharedAddress = false;
};

struct ParameterSlot {
  uint32_t offset;
  uint32_t bytes;
};

struct Kernel {
  std::string_view name;
  const SourceFiles *files = nullptr;
  std::vector<Instruction> code;
  std::vector<Preset> presets;
  std::vector<ParameterSlot> parameters;
  uint32_t registerRows = 0;
  uint32_t parameterBytes = 0;
  uint32_t localBytes = 0;
  /// The shared address at which the static variables end and dynamic shared memory begins.
  uint32_t dynamicSharedBase = sharedBase;
  uint32_t requiredThreads = 0;
  uint32_t maxThreads = 0;
  ClusterDirectives cluster;
  /// The .cta_group of its tcgen05 instructions; zero if it has none.
  unsigned ctaGroup = 0;
  /// Whether it uses cluster launch control.
  bool cancelsClusters = false;
  /// Whether it releases or acquires at the scope of the GPU.
  bool ordersGrid = false;
  /// The narrowest accesses in the code. Races are tracked in units of these many bytes.
  uint32_t sharedGranule = 16;
  uint32_t globalGranule = 16;
  /// Whether any instruction cares when a register's value arrives, which costs time to follow.
  bool tracksRegisters = false;
};

} // namespace tilec::emulator
