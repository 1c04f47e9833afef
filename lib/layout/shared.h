// Tiles in shared memory: the order of their elements, and the instructions that move them.
//
// Shared memory serves 128 bytes a cycle, if they are in different banks: eight chunks of 16 bytes.
// A swizzle fills each chunk with elements that threads move together, and then picks the chunk's
// bank so that the threads served in one cycle all get different ones.
#pragma once

#include "layout/layout.h"

namespace tilec::layout {

/// For each bit of an element's position in the tile, the bits it flips in its position in memory.
using Swizzle = std::vector<uint32_t>;

struct SharedUse {
  /// `MatrixWrite` is a write that may use `stmatrix`. `ldmatrix` cannot make a `RemoteRead`, of
  /// another CTA.
  enum class Kind { Read, RemoteRead, Write, MatrixWrite, Copy };
  Layout layout;
  Kind kind;
  /// Of `mma.sync`, which wants its words in another order than a right operand's.
  bool isLeftOperand = false;
};

/// The instruction with which a warp moves its part of a tile.
struct SharedAccess {
  enum class Kind { Vector, Matrix, TransposedMatrix };

  SharedAccess(const SharedUse &use, const Swizzle &swizzle, int elementBytes);

  /// Shared-memory cycles for one warp's whole part, bank conflicts included.
  int cycles;
  int instructions;
  Kind kind = Kind::Vector;
  /// The position bits that one instruction covers in a thread's registers, in the order of its
  /// operands.
  std::vector<uint32_t> registerBits;
  /// The step in the position whose address a thread supplies, for each bit of its number. For
  /// `ldmatrix` that is a row of the matrix, not an element that the thread receives.
  std::vector<uint32_t> addressSteps;
};

/// The swizzle that serves all of `uses` in the fewest cycles.
Swizzle chooseSwizzle(std::span<const SharedUse> uses, int elementBytes);

} // namespace tilec::layout
