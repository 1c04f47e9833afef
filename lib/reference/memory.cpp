#include "reference/memory.h"

namespace tilec::reference {

Memory::Memory(hl::TensorOp tensor, std::byte *data, int64_t elements)
    : name(tensor.getName()), dtype(*hl::dtypeOf(tensor.getType().getElementType())), data(data),
      history(tensor.getRole() == hl::Role::Input ? 0 : elements) {}

/// Visits the part of the box that is inside the tensor, as (element of the tensor, of the tile).
template <typename Visit>
void Memory::forEachElement(const Box &box, const Tile &tile, const Visit &visit) {
  Shape tensorStrides = computeSuffixProduct(box.sizes), tileStrides = tile.strides();
  Shape inside, strides;
  int64_t element = 0, lane = 0;
  for (auto [dim, offset] : llvm::enumerate(box.offsets)) {
    size_t axis = llvm::find(box.dims, dim) - box.dims.begin();
    bool isAxis = axis < box.dims.size();
    __int128 end =
        std::min<__int128>(__int128{offset} + (isAxis ? box.extents[axis] : 1), box.sizes[dim]);
    int64_t begin = std::max<int64_t>(offset, 0);
    if (begin >= end)
      return;
    element += begin * tensorStrides[dim];
    if (isAxis) {
      lane += (begin - offset) * tileStrides[axis];
      inside.push_back(end - begin);
      strides.push_back(tensorStrides[dim]);
    }
  }
  forEachPoint(inside, strides, tileStrides, visit, element, lane);
}

void Memory::checkRace(int64_t element, int64_t other, int64_t instance) const {
  if (other >= firstInstance && other != instance)
    throw Fault{"this is a race: tiles " + std::to_string(other - firstInstance) + " and " +
                std::to_string(instance - firstInstance) + " of the grid both touch element " +
                std::to_string(element) + " of '" + name + "', and one of them stores to it"};
}

void Memory::load(const Box &box, Tile &tile, int64_t instance) {
  forEachElement(box, tile, [&](int64_t element, int64_t lane) {
    tile.data[lane] = loadNumber(dtype, data + element * dtypes[dtype].bytes);
    if (history.empty())
      return;
    checkRace(element, history[element].writer, instance);
    if (history[element].reader < firstInstance)
      history[element].reader = instance;
  });
}

void Memory::store(const Box &box, const Tile &tile, int64_t instance) {
  forEachElement(box, tile, [&](int64_t element, int64_t lane) {
    checkRace(element, history[element].reader, instance);
    checkRace(element, std::exchange(history[element].writer, instance), instance);
    storeNumber(dtype, data + element * dtypes[dtype].bytes, tile.data[lane]);
  });
}

int64_t Memory::unwritten() const {
  return llvm::count_if(history, [](History entry) { return entry.writer == History::nobody; });
}

} // namespace tilec::reference
