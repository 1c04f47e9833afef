#include "reference/memory.h"

namespace tilec::reference {

void Box::forEachElement(function_ref<void(int64_t, int64_t)> visit) const {
  // Each dimension bounds the axis that runs along it, so only indices are checked element by
  // element.
  Shape sizes = llvm::map_to_vector(dims, [](const Dim &dim) { return dim.size; });
  Shape tensorStrides = computeSuffixProduct(sizes), laneStrides = computeSuffixProduct(extents);
  Shape inside = extents, strides(extents.size());
  int64_t firstElement = 0, firstLane = 0;
  SmallVector<size_t> indexed;
  for (auto [number, dim] : llvm::enumerate(dims)) {
    if (!dim.index.data.empty()) {
      indexed.push_back(number);
      continue;
    }
    size_t axis = llvm::find(along, number) - along.begin();
    bool isAxis = axis < along.size();
    __int128 begin = std::max(dim.offset, dim.low);
    __int128 end = std::min(dim.offset + (isAxis ? extents[axis] : 1), dim.high);
    if (begin >= end)
      return;
    firstElement += begin * tensorStrides[number];
    if (isAxis) {
      firstLane += (begin - dim.offset) * laneStrides[axis];
      inside[axis] = end - begin;
      strides[axis] = tensorStrides[number];
    }
  }
  auto visitIfKept = [&](int64_t element, int64_t lane) {
    for (size_t number : indexed) {
      __int128 index = dims[number].offset + dims[number].index.data[lane].integer;
      if (index < dims[number].low || index >= dims[number].high)
        return;
      element += index * tensorStrides[number];
    }
    if (mask.data.empty() || mask.data[lane].integer)
      visit(element, lane);
  };
  forEachPoint(inside, strides, laneStrides, visitIfKept, firstElement, firstLane);
}

Memory::Memory(hl::TensorOp tensor, const Shape &sizes, const tilec_argument *argument)
    : name(tensor.getName()), dtype(*hl::dtypeOf(tensor.getType().getElementType())), sizes(sizes),
      beginsWritten(tensor.getZeroed() || tensor.getRole() == hl::Role::Inout) {
  // Far more than could be evaluated in any useful time.
  constexpr double mostScratch = 0x1p32;
  double count = 1;
  for (int64_t size : sizes)
    count *= size < 0 ? INFINITY : size;
  if (!argument && !(count <= mostScratch))
    throw Fault{"this scratch has a negative size, or is too large for the reference evaluator"};
  elements = count;

  // Unwritten scratch is a NaN, so that a result which depends on it shows that.
  if (!argument)
    scratch.resize(elements * dtypes[dtype].bytes, std::byte{0xff});
  data = argument ? static_cast<std::byte *>(argument->data) : scratch.data();
  if (!tensor.getStrides().empty() && argument->strides)
    strides.assign(argument->strides, argument->strides + argument->rank);
}

void Memory::fill(Number value) {
  for (int64_t element = 0; element < elements; ++element)
    storeNumber(dtype, addressOf(element), value);
}

std::byte *Memory::addressOf(int64_t element) const {
  int64_t offset = strides.empty() ? element : 0;
  for (size_t dim = strides.size(); dim-- > 0; element /= sizes[dim])
    offset += element % sizes[dim] * strides[dim];
  return data + offset * dtypes[dtype].bytes;
}

void Memory::checkRace(int64_t element, TileOrder::Accesses earlier) const {
  std::optional<int64_t> rival = order->rivalAmong(earlier);
  if (!rival)
    return;
  throw Fault{"this is a race: tiles " + std::to_string(*rival) + " and " +
              std::to_string(order->tile()) + " of the grid both touch element " +
              std::to_string(element) + " of '" + name + "', and one of them stores to it; " +
              (order->hasOrderedAtomics()
                   ? "the first must release after its access, and the second acquire before this"
                   : "use an atomic, or a second outermost loop")};
}

void Memory::endLaunch(bool isComplete, bool keepsStores) {
  for (Knowledge &each : knowledge)
    each = (isComplete ? each != Lost : each == JustStored && keepsStores) ? Known : Lost;
}

Number Memory::poll(int64_t element) {
  if (!knowledge.empty() && !isKnown(element))
    throw Unknown();
  if (!history.empty()) {
    History &past = history[element];
    checkRace(element, past.store);
    past.loads = order->add(past.loads);
    wasReadUnwritten |= !isWritten(element);
  }
  return peek(element);
}

Number Memory::load(int64_t element) {
  // A launch that orders nothing may read an element at any stage of its updates.
  if (!history.empty() && order->hasOrderedAtomics())
    checkRace(element, history[element].updates);
  return poll(element);
}

void Memory::store(int64_t element, Number value) {
  if (!history.empty()) {
    History &past = history[element];
    for (TileOrder::Accesses earlier : {past.loads, past.updates, past.store})
      checkRace(element, earlier);
    past = {.store = order->add(TileOrder::none)};
  }
  if (!knowledge.empty())
    knowledge[element] = JustStored;
  storeNumber(dtype, addressOf(element), value);
}

Number Memory::update(int64_t element, function_ref<Number(Number)> next) {
  Number old = poll(element);
  storeNumber(dtype, addressOf(element), next(old));
  if (!history.empty())
    history[element].updates = order->add(history[element].updates);
  return old;
}

int64_t Memory::unwritten() const {
  auto isUnwritten = [](History entry) { return !entry.isWritten(); };
  return beginsWritten ? 0 : llvm::count_if(history, isUnwritten);
}

} // namespace tilec::reference
