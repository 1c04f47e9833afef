#pragma once

#include "reference/tile.h"
#include "tilec/runtime.h"

namespace tilec::reference {

/// The lanes of an access, in terms of the argument or view that it finally reaches.
struct Box {
  struct Dim {
    int64_t size;
    /// Where lane 0 is, and the part of the dimension that the access may touch.
    __int128 offset, low, high;
    /// Each lane's own index. No data if there is none.
    Tile index = {};
  };

  /// Calls `visit` with the element and the lane, for each lane that is inside and not masked off.
  void forEachElement(function_ref<void(int64_t, int64_t)> visit) const;

  SmallVector<Dim> dims;
  /// The dimension that each axis runs along, and for how far.
  ArrayRef<int64_t> along;
  Shape extents;
  /// No data if there is none.
  Tile mask = {};
};

/// The elements of one tensor, numbered in row-major order. It reports races between the program
/// instances of a launch.
class Memory {
public:
  /// Scratch has no `argument`. Without `tracks`, only loads may follow.
  Memory(hl::TensorOp tensor, const Shape &sizes, const tilec_argument *argument, bool tracks);

  Number load(int64_t element, int64_t instance);
  void store(int64_t element, Number value, int64_t instance);
  /// Atomically replaces the element with `next` of it, and gives what it was.
  Number update(int64_t element, function_ref<Number(Number)> next, int64_t instance);
  /// Instances of earlier launches have finished, so they race with nothing.
  void startLaunch(int64_t instance) { firstInstance = instance; }
  /// How many elements have neither been zeroed nor stored to.
  int64_t unwritten() const;

  std::string name;
  DType dtype;

private:
  struct History {
    static constexpr int64_t nobody = -1;
    /// The first in this launch to read or update the element, so that another's store can be told
    /// apart, and the last to store to it.
    int64_t reader = nobody, writer = nobody;
  };

  std::byte *addressOf(int64_t element);
  void checkRace(int64_t element, int64_t other, int64_t instance) const;

  Shape sizes;
  /// Empty if it is dense.
  Shape strides;
  std::vector<std::byte> scratch;
  std::byte *data;
  bool zeroed;
  /// Empty for an input.
  std::vector<History> history;
  int64_t firstInstance = 0;
};

} // namespace tilec::reference
