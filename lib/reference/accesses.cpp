// Loads, stores, gathers, scatters and atomics.
#include "dialects/hl/access.h"
#include "reference/interpreter.h"

namespace tilec::reference {

Box Evaluator::boxOf(hl::Access access) const {
  Box box{{}, access.getDims(), clipped(access.getExtents(), access.getTileType().getShape())};
  for (auto [size, offset] : llvm::zip(hl::sizesOf(access.getTensor()), access.getOffsets()))
    box.dims.push_back({integer(size), integer(offset), INT64_MIN, INT64_MAX});
  auto bound = [](Box::Dim &dim, int64_t length, int64_t begin) {
    dim.low = std::max<__int128>(dim.low, 0) + begin;
    dim.high = std::min<__int128>(dim.high, length) + begin;
    dim.offset += begin;
  };
  for (auto part = access.getTensor().getDefiningOp<hl::NarrowOp>(); part;
       part = part.getSource().getDefiningOp<hl::NarrowOp>())
    bound(box.dims[part.getAxis()], integer(part.getLength()), integer(part.getBegin()));
  for (Box::Dim &dim : box.dims)
    bound(dim, dim.size, 0);

  if (auto indexed = dyn_cast<hl::Indexed>(*access)) {
    for (auto [dim, index] : llvm::zip(indexed.getIndexed(), indexed.getIndices()))
      box.dims[dim].index = crop(index, box.extents);
    if (indexed.getMask())
      box.mask = crop(indexed.getMask(), box.extents);
  }
  return box;
}

void Evaluator::access(hl::Access op) {
  Box box = boxOf(op);
  hl::TensorOp tensor = hl::argumentOf(op.getTensor());
  Memory &memory = memories.at(tensor);
  Tile loaded = zeros(op->getNumResults() ? box.extents : Shape());
  if (!hl::writes(op)) {
    if (!loaded.data.empty())
      box.forEachElement([&](int64_t element, int64_t lane) {
        loaded.data[lane] = memory.load(element, instance);
      });
  } else if (computes) {
    Tile value = crop(hl::tileOf(op), box.extents);
    auto atomic = dyn_cast<hl::AtomicOp>(*op);
    Tile expected =
        atomic && atomic.getExpected() ? crop(atomic.getExpected(), box.extents) : Tile();
    bool mayCollide = isa<hl::ScatterOp>(*op) && !variation;
    DenseMap<int64_t, uint64_t> stored;
    box.forEachElement([&](int64_t element, int64_t lane) {
      Number number = value.data[lane];
      if (atomic) {
        auto next = [&](Number old) {
          return round(memory.dtype,
                       updated(atomic.getUpdate(), memory.dtype, old, number,
                               expected.data.empty() ? Number() : expected.data[lane]));
        };
        loaded.data[lane] = memory.update(element, next, instance);
        return;
      }
      if (uint64_t bits = mayCollide ? bitsOf(memory.dtype, number) : 0;
          mayCollide && stored.try_emplace(element, bits).first->second != bits)
        throw Fault{"this is a race: two elements of a tile store different values to element " +
                    std::to_string(element) + " of '" + memory.name +
                    "'; use an atomic, or say with hl::sample that the indices are hl::distinct"};
      memory.store(element, number, instance);
    });
  }
  if (memory.wasReadUnwritten)
    unwrittenReads.try_emplace(tensor, op);
  if (op->getNumResults())
    tiles[op->getResult(0)] = std::move(loaded);
}

} // namespace tilec::reference
