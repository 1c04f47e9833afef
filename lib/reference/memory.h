#pragma once

#include "reference/tile.h"
#include "reference/tile_order.h"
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

/// Ends a tile of a sample that cannot be evaluated.
struct Unknown {};

/// The elements of one tensor, numbered in row-major order.
class Memory {
public:
  /// Scratch has no `argument`.
  Memory(hl::TensorOp tensor, const Shape &sizes, const tilec_argument *argument);

  /// From now on it knows what has been written, and reports races between program instances.
  void keepHistory(TileOrder &tileOrder) {
    order = &tileOrder;
    history.resize(elements);
  }
  /// From now on only some tiles run, so it knows which elements have their true values, and throws
  /// Unknown at a read of any other. Threads may then access different elements at once.
  void keepKnowledge() { knowledge.assign(elements, beginsWritten ? Known : Lost); }
  /// If not all tiles have run, it loses every element but those that they stored.
  void endLaunch(bool isComplete, bool keepsStores);
  void forget(int64_t element) { knowledge[element] = Lost; }
  bool isKnown(int64_t element) const { return knowledge[element] != Lost; }

  /// Filling and peeking are not accesses by the kernel, so they leave the history as it is.
  void fill(Number value);
  Number peek(int64_t element) const { return loadNumber(dtype, addressOf(element)); }
  int64_t size() const { return elements; }

  Number load(int64_t element);
  void store(int64_t element, Number value);
  /// Atomically replaces the element with `next` of it, and gives what it was.
  Number update(int64_t element, function_ref<Number(Number)> next);
  /// Like a load, but it is an atomic, and so races with none.
  Number poll(int64_t element);
  /// What stands for the element in a `TileOrder`.
  uint64_t locationOf(int64_t element) const {
    return reinterpret_cast<uintptr_t>(addressOf(element));
  }
  /// Whether the element began with a value, or has been given one.
  bool isWritten(int64_t element) const { return beginsWritten || history[element].isWritten(); }
  int64_t unwritten() const;

  std::string name;
  DType dtype;
  bool wasReadUnwritten = false;

private:
  enum Knowledge : uint8_t { Lost, Known, JustStored };
  struct History {
    bool isWritten() const { return store != TileOrder::none || updates != TileOrder::none; }

    /// The last store, and the loads and atomics since.
    TileOrder::Accesses store = TileOrder::none, loads = TileOrder::none, updates = TileOrder::none;
  };

  std::byte *addressOf(int64_t element) const;
  void checkRace(int64_t element, TileOrder::Accesses earlier) const;

  Shape sizes;
  /// Empty if it is dense.
  Shape strides;
  std::vector<std::byte> scratch;
  std::byte *data;
  int64_t elements;
  bool beginsWritten;
  std::vector<History> history;
  std::vector<Knowledge> knowledge;
  TileOrder *order = nullptr;
};

} // namespace tilec::reference
