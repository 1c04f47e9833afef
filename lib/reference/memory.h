#pragma once

#include "reference/tile.h"
#include "tilec/runtime.h"

namespace tilec::reference {

/// The elements of an access, in terms of the argument or view that it finally reaches.
struct Box {
  struct Dim {
    int64_t size;
    /// Where element 0 is, and the part of the dimension that the access may touch.
    __int128 offset, low, high;
    /// Each element's own index. No data if there is none.
    Tile index = {};
  };

  /// Calls `visit` with the position in the tensor and the position in the tile, for each element
  /// that is inside and not masked off.
  void forEachElement(function_ref<void(int64_t, int64_t)> visit) const;

  SmallVector<Dim> dims;
  /// The dimension that each axis runs along, and for how far.
  ArrayRef<int64_t> along;
  Shape extents;
  /// No data if there is none.
  Tile mask = {};
};

/// The elements of one tensor, numbered in row-major order.
class Memory {
public:
  /// Scratch has no `argument`.
  Memory(hl::TensorOp tensor, const Shape &sizes, const tilec_argument *argument);

  /// From now on it knows what has been written, and reports races between program instances.
  void keepHistory() { history.resize(elements); }
  /// Filling and peeking are not accesses by the kernel, so they leave the history as it is.
  void fill(Number value);
  Number peek(int64_t element) const { return loadNumber(dtype, addressOf(element)); }
  int64_t size() const { return elements; }

  Number load(int64_t element, int64_t instance);
  void store(int64_t element, Number value, int64_t instance);
  /// Atomically replaces the element with `next` of it, and gives what it was.
  Number update(int64_t element, function_ref<Number(Number)> next, int64_t instance);
  /// Instances of earlier launches have finished, so they race with nothing.
  void startLaunch(int64_t instance) { firstInstance = instance; }
  /// Whether the element began with a value, or has been given one.
  bool isWritten(int64_t element) const {
    return beginsWritten || history[element].writer != History::nobody;
  }
  int64_t unwritten() const;

  std::string name;
  DType dtype;
  bool wasReadUnwritten = false;

private:
  struct History {
    static constexpr int64_t nobody = -2, atomics = -1;
    /// The first in this launch to read or update the element, so that another's store can be told
    /// apart, and the last to store to it. Atomics, which race with no other, are one writer.
    int64_t reader = nobody, writer = nobody;
  };

  std::byte *addressOf(int64_t element) const;
  void checkRace(int64_t element, int64_t other, int64_t instance) const;

  Shape sizes;
  /// Empty if it is dense.
  Shape strides;
  std::vector<std::byte> scratch;
  std::byte *data;
  int64_t elements;
  bool beginsWritten;
  std::vector<History> history;
  int64_t firstInstance = 0;
};

} // namespace tilec::reference
