// Which bytes of global and shared memory a bulk copy pairs with one another.
#pragma once

#include "emulator/instructions/addressing.h"
#include "emulator/tensor_map.h"

namespace tilec::emulator {

/// The unit in which a bulk copy moves.
struct Piece {
  static constexpr uint32_t bytes = 16;
  /// Gives `size` back if it is a whole number of pieces.
  static uint32_t checkWhole(uint32_t size);

  uint32_t shared;
  uint64_t global;
  /// How many of its bytes lie inside the tensor.
  uint32_t inside;
};

struct Plan {
  /// The shared address that the instruction names.
  uint32_t first = 0;
  std::vector<Piece> pieces;
  /// Left at its default by a copy that has no tensor map.
  TensorMap map;

  /// How many bytes of global memory make a piece.
  uint32_t packedBytes() const {
    return map.element == TensorElement::PaddedUint4 ? Piece::bytes / 2 : Piece::bytes;
  }
};

/// How a copy names its part of global memory.
struct BulkMode {
  /// Zero for a plain range of bytes.
  unsigned rank = 0;
  /// Whether it lists four rows of a matrix, as gather4 and scatter4 do, and not a box's corner.
  bool listsRows = false;

  BulkMode(Decoder &decoder, bool loads);
  unsigned coordinates() const { return listsRows ? 5 : rank; }
};

/// The global side of a copy, a box of a tensor or a plain range, and how it maps to shared memory.
class Geometry {
public:
  Geometry(Decoder &decoder, BulkMode mode, bool loads, Space space);
  Plan plan(Warp &warp, unsigned lane) const;

private:
  Plan planRange(Warp &warp, unsigned lane) const;
  Plan planBox(Warp &warp, unsigned lane) const;
  TensorMap readMap(Warp &warp, unsigned lane) const;

  BulkMode mode;
  bool loads;
  /// That of `shared`.
  Space space;
  Address shared, global;
  std::vector<Register> coordinates;
  Register size;
};

} // namespace tilec::emulator
