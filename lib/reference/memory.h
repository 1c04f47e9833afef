#pragma once

#include "reference/tile.h"

namespace tilec::reference {

/// A box of a tensor, as `hl.load` and `hl.store` name it.
struct Box {
  Shape sizes, offsets;
  ArrayRef<int64_t> dims;
  Shape extents;
};

/// The elements of one argument. It reports races between the program instances of a launch.
class Memory {
public:
  Memory(hl::TensorOp tensor, std::byte *data, int64_t elements);

  /// `tile` has the box's extents, and keeps its zeros outside the tensor.
  void load(const Box &box, Tile &tile, int64_t instance);
  void store(const Box &box, const Tile &tile, int64_t instance);
  /// Instances of earlier launches have finished, so they race with nothing.
  void startLaunch(int64_t instance) { firstInstance = instance; }
  /// How many elements no store has reached.
  int64_t unwritten() const;

private:
  struct History {
    static constexpr int64_t nobody = -1;
    /// The first in this launch to read the element, so that another's store can be told apart.
    int64_t reader = nobody, writer = nobody;
  };

  template <typename Visit>
  void forEachElement(const Box &box, const Tile &tile, const Visit &visit);
  void checkRace(int64_t element, int64_t other, int64_t instance) const;

  std::string name;
  DType dtype;
  std::byte *data;
  /// Empty for an input.
  std::vector<History> history;
  int64_t firstInstance = 0;
};

} // namespace tilec::reference
