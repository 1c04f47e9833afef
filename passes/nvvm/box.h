#pragma once

#include "passes/nvvm/instruction.h"

namespace tilec::nvvm {

/// Where one thread's elements of an access are, and which of them exist.
class Box {
public:
  /// With a `shift`, the box is moved by that much along its last axis, and the tensor alone
  /// bounds it.
  Box(Emitter &e, hl::Access access, const Layout &layout, std::optional<int64_t> shift = {});

  /// Appends the element's address to `instruction`.
  void address(Instruction &instruction, uint32_t position);
  Value pointer(uint32_t position);
  /// Null if the element is sure to exist.
  Value exists(uint32_t position) { return existsAlong(axes, position); }
  /// The two halves of that question for a run along the tensor's last dimension: whether its row
  /// exists, and an i32 with a bit for each of `count` columns that does.
  Value rowExists(uint32_t position) { return existsAlong(ArrayRef(axes).drop_front(), position); }
  Value columnsThatExist(uint32_t position, int64_t count);

private:
  struct Axis {
    uint32_t mask;
    Value strideBytes;
    /// Bounds on the part of the coordinate that the register gives. Null where idle.
    Value lowest, end;
    /// The coordinate that `cursor` is at.
    int64_t reached = 0;
    /// From this coordinate on, no element can lie before the tensor.
    int64_t firstSafe = 0;
  };

  /// A dimension along which each element has an index of its own.
  struct Index {
    Value tile, offset, size, strideBytes;
  };

  /// The element's address, as a pointer and an immediate.
  std::pair<Value, int64_t> locate(uint32_t position);
  Value existsAlong(ArrayRef<Axis> some, uint32_t position);
  Value indexAt(const Index &index, uint32_t position);

  Emitter &e;
  Layout layout;
  SmallVector<Axis> axes;
  SmallVector<Index> indices;
  Value mask;
  /// The latest address, less its immediate.
  Value cursor;
  /// Whether the scalar subscripts are inside the tensor.
  Value inside;
};

} // namespace tilec::nvvm
