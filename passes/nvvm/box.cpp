#include "passes/nvvm/box.h"

#include "base/signature.h"
#include "dialects/hl/access.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

/// `offset + shift`, in a form that is the same for all loads that end up at one address.
static Value shifted(Emitter &e, Value offset, int64_t shift) {
  if (auto sum = offset.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> constant = getConstantIntValue(sum.getRhs()))
      return e.fold<arith::AddIOp>(e.scalar(sum.getLhs()),
                                   e.i64(static_cast<uint64_t>(*constant) + shift));
  return e.fold<arith::AddIOp>(e.scalar(offset), e.i64(shift));
}

Box::Box(Emitter &e, hl::Access access, const Layout &layout, std::optional<int64_t> shift)
    : e(e), layout(layout) {
  RankedTensorType tile = access.getTileType();
  OperandRange sizes = hl::sizesOf(access.getTensor());
  hl::TensorOp argument = hl::argumentOf(access.getTensor());
  auto indexed = dyn_cast<hl::Indexed>(*access);
  Value elementBytes = e.i64(hl::elementBytes(tile.getElementType()));
  Value stride = elementBytes, boxBytes = e.i64(0), threadBytes = e.i64(0);
  auto accumulate = [&](Value &bytes, Value index) {
    bytes = e.fold<arith::AddIOp>(bytes, e.fold<arith::MulIOp>(index, stride));
  };
  for (size_t dim = sizes.size(); dim-- > 0;) {
    Value given = access.getOffsets()[dim], size = e.scalar(sizes[dim]);
    bool isShifted = shift && dim + 1 == sizes.size();
    Value offset = isShifted ? shifted(e, given, *shift) : e.scalar(given);
    __int128 least = e.facts.min(given), most = e.facts.max(given);
    if (isShifted) {
      least += *shift;
      most += *shift;
    }
    if (!argument.getStrides().empty() && (dim + 1 < sizes.size() || !hl::hasUnitStride(argument)))
      stride = e.fold<arith::MulIOp>(e.scalar(argument.getStrides()[dim]), elementBytes);
    accumulate(boxBytes, offset);

    size_t axis = llvm::find(access.getDims(), dim) - access.getDims().begin();
    if (indexed && llvm::is_contained(indexed.getIndexed(), dim)) {
      // Dimensions are met from the last.
      Value index = indexed.getIndices().drop_back(indices.size()).back();
      indices.push_back({index, offset, size, stride});
    } else if (axis == access.getDims().size()) {
      if (least < 0 || most >= e.facts.min(sizes[dim]))
        inside = e.both(inside, e.fold<arith::CmpIOp>(CmpIPredicate::ult, offset, size));
    } else {
      int64_t length = tile.getDimSize(axis);
      Value extent = access.getExtents()[axis], end;
      Axis &entry =
          axes.emplace_back(Axis{layout::axisMask(tile.getShape(), axis), stride, {}, {}});
      Value coordinate = e.coordinate(layout, entry.mask);
      accumulate(threadBytes, e.fold<arith::ExtUIOp>(e.b.getI64Type(), coordinate));
      auto relative = [&](Value bound) {
        return e.fold<arith::SubIOp>(e.clampToAxis(bound, length), coordinate);
      };

      if (!isShifted && e.facts.min(extent) < length)
        end = e.scalar(extent);
      int64_t reach = isShifted ? length : std::min(length, e.facts.max(extent));
      if (most + reach > e.facts.min(sizes[dim]) || least < -maxSize) {
        Value room = e.fold<arith::SubIOp>(size, offset);
        end = end ? e.fold<arith::MinSIOp>(end, room) : room;
      }
      if (end)
        entry.end = relative(end);
      if (least < 0) {
        entry.lowest = relative(e.fold<arith::SubIOp>(e.i64(0), offset));
        entry.firstSafe = static_cast<int64_t>(std::min<__int128>(-least, length));
      }
    }
    stride = e.fold<arith::MulIOp>(stride, size);
  }
  cursor = e.advance(e.advance(e.scalar(access.getTensor()), threadBytes), boxBytes);

  mask = indexed ? indexed.getMask() : nullptr;
  for (auto [axis, extent] : llvm::enumerate(access.getExtents())) {
    if (access.getDims()[axis] != hl::noDim || e.facts.min(extent) >= tile.getDimSize(axis))
      continue;
    uint32_t bits = layout::axisMask(tile.getShape(), axis);
    Value end = e.fold<arith::SubIOp>(e.clampToAxis(e.scalar(extent), tile.getDimSize(axis)),
                                      e.coordinate(layout, bits));
    axes.push_back({bits, e.i64(0), nullptr, end});
  }
}

Value Box::indexAt(const Index &index, uint32_t position) {
  return e.registers(index.tile)[layout.registerAt(position)];
}

// Given `first + offset` for each element, LLVM would keep every offset in two registers across a
// loop. So constant offsets are immediates, and the others are steps from the address before.
std::pair<Value, int64_t> Box::locate(uint32_t position) {
  constexpr int64_t maxImmediate = 1 << 23;
  int64_t immediate = 0;
  for (Axis &axis : axes) {
    int64_t coordinate = layout::extract(position, axis.mask);
    std::optional<int64_t> stride = getConstantIntValue(axis.strideBytes);
    if (stride && *stride >= 0 && *stride < maxImmediate >> std::popcount(axis.mask))
      immediate += coordinate * *stride;
    else if (int64_t step = coordinate - std::exchange(axis.reached, coordinate))
      cursor = e.advance(cursor, e.fold<arith::MulIOp>(axis.strideBytes, e.i64(step)));
  }
  Value base = cursor;
  for (const Index &index : indices)
    base = e.advance(base, e.fold<arith::MulIOp>(indexAt(index, position), index.strideBytes));
  return {base, immediate};
}

void Box::address(Instruction &instruction, uint32_t position) {
  auto [base, immediate] = locate(position);
  instruction << "[" << base << "+" << Twine(immediate) << "]";
}

Value Box::pointer(uint32_t position) {
  auto [base, immediate] = locate(position);
  return e.advance(base, e.i64(immediate));
}

Value Box::columnsThatExist(uint32_t position, int64_t count) {
  const Axis &axis = axes.front();
  int64_t first = layout::extract(position, axis.mask);
  auto from = [&](Value bound) {
    Value column = e.fold<arith::MaxSIOp>(e.fold<arith::SubIOp>(bound, e.i32(first)), e.i32(0));
    return e.call("llvm.nvvm.fshl.clamp", column.getType(), {e.i32(-1), e.i32(0), column});
  };
  Value bits = e.i32(llvm::maxUIntN(count));
  if (first < axis.firstSafe)
    bits = e.fold<arith::AndIOp>(bits, from(axis.lowest));
  if (axis.end)
    bits = e.fold<arith::AndIOp>(bits, e.fold<arith::XOrIOp>(from(axis.end), e.i32(-1)));
  return bits;
}

Value Box::existsAlong(ArrayRef<Axis> some, uint32_t position) {
  Value condition = inside;
  for (const Axis &axis : some) {
    int64_t coordinate = layout::extract(position, axis.mask);
    Value offset = e.i32(coordinate);
    if (coordinate < axis.firstSafe)
      condition = e.both(condition, e.fold<arith::CmpIOp>(CmpIPredicate::sge, offset, axis.lowest));
    if (axis.end)
      condition = e.both(condition, e.fold<arith::CmpIOp>(CmpIPredicate::slt, offset, axis.end));
  }
  for (const Index &index : indices) {
    Value at = e.fold<arith::AddIOp>(indexAt(index, position), index.offset);
    condition = e.both(condition, e.fold<arith::CmpIOp>(CmpIPredicate::ult, at, index.size));
  }
  return mask ? e.both(condition, e.registers(mask)[layout.registerAt(position)]) : condition;
}

} // namespace tilec::nvvm
