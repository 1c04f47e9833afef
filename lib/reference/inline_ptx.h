#pragma once

#include "emulator/emulator.h"
#include "reference/tile.h"

namespace tilec::reference {

/// Only the emulator knows what a piece of PTX means, so it runs in a small kernel of its own.
class InlinePtx {
public:
  /// Both throw Fault if the emulator cannot run it.
  explicit InlinePtx(hl::InlinePtxOp op);
  /// All the tiles have one shape.
  void run(ArrayRef<Tile> inputs, MutableArrayRef<Tile> results) const;

private:
  /// Those of the results, and then of the inputs.
  SmallVector<DType> dtypes;
  std::string text;
  std::optional<emulator::Program> program;
};

} // namespace tilec::reference
