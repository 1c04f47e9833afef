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

/// Tiles run in order, so all that could end a wait has happened already.
static Number wait(Memory &memory, int64_t element, int64_t least, bool mayFail) {
  Number seen = memory.poll(element);
  if (mayFail && seen.integer < least)
    throw Fault{"this wait can never end: element " + std::to_string(element) + " of '" +
                memory.name + "' is " + std::to_string(seen.integer) + ", not at least " +
                std::to_string(least) +
                ", when all earlier tiles have finished; a tile cannot wait for a later one"};
  return seen;
}

void Evaluator::update(hl::AtomicOp op, const Box &box, Memory &memory, Tile &olds) {
  Tile value = crop(op.getValue(), box.extents);
  Tile expected = op.getExpected() ? crop(op.getExpected(), box.extents) : Tile();
  if (op.getReleases())
    order.release();
  box.forEachElement([&](int64_t element, int64_t lane) {
    auto next = [&](Number old) {
      return round(memory.dtype, updated(op.getUpdate(), memory.dtype, old, value.data[lane],
                                         expected.data.empty() ? Number() : expected.data[lane]));
    };
    if (op.getAcquires())
      order.acquire(memory.locationOf(element));
    // A rerun's made-up data is not the kernel's fault.
    olds.data[lane] = op.getUpdate() == hl::Update::Wait
                          ? wait(memory, element, value.data[lane].integer, !variation)
                          : memory.update(element, next);
    if (op.getReleases())
      order.publish(memory.locationOf(element));
  });
}

void Evaluator::access(hl::Access op) {
  Box box = boxOf(op);
  hl::TensorOp tensor = hl::argumentOf(op.getTensor());
  Memory &memory = memories.at(tensor);
  Tile loaded = zeros(op->getNumResults() ? box.extents : Shape());
  if (!hl::writes(op)) {
    if (!loaded.data.empty())
      box.forEachElement(
          [&](int64_t element, int64_t lane) { loaded.data[lane] = memory.load(element); });
  } else if (auto atomic = dyn_cast<hl::AtomicOp>(*op); atomic && computes) {
    update(atomic, box, memory, loaded);
  } else if (computes) {
    Tile value = crop(hl::tileOf(op), box.extents);
    bool mayCollide = isa<hl::ScatterOp>(*op) && !variation;
    DenseMap<int64_t, uint64_t> stored;
    box.forEachElement([&](int64_t element, int64_t lane) {
      Number number = value.data[lane];
      if (uint64_t bits = mayCollide ? bitsOf(memory.dtype, number) : 0;
          mayCollide && stored.try_emplace(element, bits).first->second != bits)
        throw Fault{"this is a race: two elements of a tile store different values to element " +
                    std::to_string(element) + " of '" + memory.name +
                    "'; use an atomic, or say with hl::sample that the indices are hl::distinct"};
      memory.store(element, number);
      if (samples)
        stores.emplace_back(&memory, element);
    });
  }
  if (memory.wasReadUnwritten)
    unwrittenReads.try_emplace(tensor, op);
  if (op->getNumResults())
    tiles[op->getResult(0)] = std::move(loaded);
}

} // namespace tilec::reference
