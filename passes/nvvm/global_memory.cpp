// Loads, stores and asynchronous copies.
#include "dialects/hl/access.h"
#include "passes/nvvm/instruction.h"
#include "runtime/signature.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

namespace {

/// Where one thread's elements of an access are, and which of them exist.
class Box {
public:
  /// With a `shift`, the box is moved by that much along its last axis, and the tensor alone
  /// bounds it.
  Box(Emitter &e, hl::Access access, const Layout &layout, std::optional<int64_t> shift = {});

  /// Appends the element's address to `instruction`.
  void address(Instruction &instruction, uint32_t position);
  /// Null if the element is sure to exist.
  Value exists(uint32_t position);

private:
  struct Axis {
    uint32_t mask;
    Value strideBytes;
    /// Bounds on the part of the coordinate that the register gives. Null where idle.
    Value lowest, end;
    /// The coordinate that `cursor` is at.
    int64_t reached = 0;
  };

  Emitter &e;
  SmallVector<Axis> axes;
  /// The latest address, less its immediate.
  Value cursor;
  /// Whether the scalar subscripts are inside the tensor.
  Value inside;
};

} // namespace

/// `offset + shift`, in a form that is the same for all loads that end up at one address.
static Value shifted(Emitter &e, Value offset, int64_t shift) {
  if (auto sum = offset.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> constant = getConstantIntValue(sum.getRhs()))
      return e.fold<arith::AddIOp>(e.scalar(sum.getLhs()),
                                   e.i64(static_cast<uint64_t>(*constant) + shift));
  return e.fold<arith::AddIOp>(e.scalar(offset), e.i64(shift));
}

Box::Box(Emitter &e, hl::Access access, const Layout &layout, std::optional<int64_t> shift) : e(e) {
  RankedTensorType tile = access.getTileType();
  OperandRange sizes = hl::sizesOf(access.getTensor());
  Value stride = e.i64(hl::elementBytes(tile.getElementType())), boxBytes = e.i64(0),
        threadBytes = e.i64(0);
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
    accumulate(boxBytes, offset);

    size_t axis = llvm::find(access.getDims(), dim) - access.getDims().begin();
    if (axis == access.getDims().size()) {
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
      if (least < 0)
        entry.lowest = relative(e.fold<arith::SubIOp>(e.i64(0), offset));
    }
    stride = e.fold<arith::MulIOp>(stride, size);
  }
  cursor = e.advance(e.advance(e.scalar(access.getTensor()), threadBytes), boxBytes);
}

// Given `first + offset` for each element, LLVM would keep every offset in two registers across a
// loop. So constant offsets are immediates, and the others are steps from the address before.
void Box::address(Instruction &instruction, uint32_t position) {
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
  instruction << "[" << cursor << "+" << Twine(immediate) << "]";
}

Value Box::exists(uint32_t position) {
  Value condition = inside;
  for (const Axis &axis : axes) {
    Value offset = e.i32(layout::extract(position, axis.mask));
    if (axis.lowest)
      condition = e.both(condition, e.fold<arith::CmpIOp>(CmpIPredicate::sge, offset, axis.lowest));
    if (axis.end)
      condition = e.both(condition, e.fold<arith::CmpIOp>(CmpIPredicate::slt, offset, axis.end));
  }
  return condition;
}

static Value cachePolicy(Emitter &e, std::optional<hl::Eviction> eviction) {
  if (!eviction)
    return nullptr;
  Instruction create(e, e.b.getI64Type());
  create << "createpolicy.fractional.L2::evict_" << hl::stringifyEviction(*eviction)
         << ".b64 $0, 1.0";
  return create.emit(/*ordered=*/false).front();
}

static Values loadVector(Emitter &e, hl::LoadOp op, Box &box, uint32_t position, int64_t width) {
  Type element = op.getType().getElementType();
  int64_t bytes = width * hl::elementBytes(element);
  // The launch has checked that nothing written overlaps an input. Even so it is not loaded with
  // ld.global.nc, which ptxas would move past barriers, down to the value's first use.
  bool isConstant = hl::argumentOf(op.getTensor()).getRole() == hl::Role::Input;
  Value exists = box.exists(position), policy = cachePolicy(e, op.getEviction());

  Instruction load(e, SmallVector<Type>(llvm::divideCeil(bytes, 4), e.b.getI32Type()));
  if (exists)
    for (const std::string &word : load.results)
      load << "mov.b32 " << word << ", 0;\n\t";
  load.guard(exists) << "ld.global" << (policy ? ".L2::cache_hint" : "") << Instruction::type(bytes)
                     << " " << Instruction::list(load.results) << ", ";
  box.address(load, position);
  if (policy)
    load << ", " << policy;
  return e.unpack(load.emit(/*ordered=*/!isConstant), element, width);
}

void emitOp(Emitter &e, hl::LoadOp op) {
  Layout layout = hlgpu::layoutOf(op.getType());
  int64_t width = std::min<int64_t>(e.facts.shiftedWidth(op), layout.runLength());
  Values registers;
  if (width <= e.facts.alignedWidth(op) || width <= 2) {
    width = std::min(width, e.facts.alignedWidth(op));
    Box box(e, op, layout);
    for (uint32_t reg = 0; reg < layout.registerCount(); reg += width)
      llvm::append_range(registers, loadVector(e, op, box, layout.position(reg), width));
    return e.define(op, registers);
  }

  int64_t shift = *e.facts.residue(op.getOffsets().back(), width);
  Box lower(e, op, layout, -shift), upper(e, op, layout, width - shift);
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += width) {
    Values straddled = loadVector(e, op, lower, layout.position(reg), width);
    llvm::append_range(straddled, loadVector(e, op, upper, layout.position(reg), width));
    llvm::append_range(registers, ArrayRef(straddled).slice(shift, width));
  }
  Value zero = arith::ConstantOp::create(e.b, e.b.getZeroAttr(op.getType().getElementType()));
  for (auto [value, within] : llvm::zip(registers, withinExtents(e, op.getType(), op.getExtents())))
    if (within)
      value = e.fold<arith::SelectOp>(within, value, zero);
  e.define(op, registers);
}

// Loads cannot move down past the warp barrier, and what waits for them is not moved up past a
// loop. This one never repeats, since no grid is empty, but ptxas does not know that.
void emitOp(Emitter &e, hlgpu::IssueLoadsOp) {
  Value depth = NVVM::GridDimZOp::create(e.b, e.b.getI32Type());
  Instruction loop(e);
  loop << "{\n\t.reg .pred never;\n\tsetp.eq.u32 never, " << depth << ", 0;\n"
       << "issued:\n\tbar.warp.sync 0xffffffff;\n\t@never bra.uni issued;\n\t}";
  loop.emit();
}

void emitOp(Emitter &e, hl::StoreOp op) {
  Layout layout = hlgpu::layoutOf(op.getValue());
  int64_t width = std::min<int64_t>(e.facts.alignedWidth(op), layout.runLength());
  int64_t bytes = width * hl::elementBytes(op.getTileType().getElementType());
  Box box(e, op, layout);
  Value owns = e.ownsElements(layout);
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += width) {
    Instruction store(e);
    store.guard(e.both(owns, box.exists(layout.position(reg))))
        << "st.global" << Instruction::type(bytes) << " ";
    box.address(store, layout.position(reg));
    (store << ", " << e.pack(ArrayRef(e.registers(op.getValue())).slice(reg, width))).emit();
  }
}

void emitOp(Emitter &e, hlgpu::CopyAsyncOp op) {
  Layout layout = hlgpu::layoutOf(op);
  int64_t bytes = op.getWidth() * hl::elementBytes(op.getTileType().getElementType());
  Box box(e, op, layout);
  SlotAddresses slot(e, op.getBuffer(), op.getSlot(), layout.threads);
  Value runs =
      e.both(e.ownsElements(layout), op.getEnabled() ? e.scalar(op.getEnabled()) : nullptr);
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += op.getWidth()) {
    uint32_t position = layout.position(reg);
    Instruction copy(e);
    // Only whole 16 bytes can bypass L1.
    copy.guard(runs) << "cp.async." << (bytes == 16 ? "cg" : "ca") << ".shared.global ["
                     << slot.at(position) << "], ";
    box.address(copy, position);
    copy << ", " << Twine(bytes);
    // Reading none of the bytes fills them with zeros.
    if (Value exists = box.exists(position))
      copy << ", " << e.fold<arith::SelectOp>(exists, e.i32(bytes), e.i32(0));
    copy.emit();
  }
}

} // namespace tilec::nvvm
