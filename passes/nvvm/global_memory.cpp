// Loads, stores and asynchronous copies. They are inline PTX, which alone can predicate an access
// without a branch.
#include "dialects/hl/access.h"
#include "passes/nvvm/emitter.h"
#include "runtime/signature.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::nvvm {

using arith::CmpIPredicate;

namespace {

/// The operands of one instruction.
struct Instruction {
  /// The name of a new input.
  std::string operand(Value value) {
    inputs.push_back(value);
    return "$" + std::to_string(outputs + inputs.size() - 1);
  }
  std::string guard(Value condition) { return condition ? "@" + operand(condition) + " " : ""; }

  size_t outputs = 0;
  Values inputs = {};
};

/// Where one thread's elements of an access are, and which of them exist.
class Box {
public:
  /// With a `shift`, the box is moved by that much along its last axis, and the tensor alone
  /// bounds it.
  Box(Emitter &e, hl::Access access, const Layout &layout, std::optional<int64_t> shift = {});

  /// The element's address, as an operand of `instruction`.
  std::string address(Instruction &instruction, uint32_t position);
  /// Null if the element is sure to exist.
  Value exists(uint32_t position);

private:
  struct Axis {
    uint32_t mask;
    Value strideBytes;
    /// Bounds on the part of the coordinate that the register gives. Null where idle.
    Value lowest, end;
  };

  Emitter &e;
  SmallVector<Axis> axes;
  Value first, inside;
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
  first = e.advance(e.advance(e.scalar(access.getTensor()), threadBytes), boxBytes);
}

std::string Box::address(Instruction &instruction, uint32_t position) {
  Value bytes = e.i64(0);
  for (const Axis &axis : axes)
    bytes = e.fold<arith::AddIOp>(
        bytes,
        e.fold<arith::MulIOp>(axis.strideBytes, e.i64(layout::extract(position, axis.mask))));
  // Left to itself, LLVM would keep a 64-bit address for each constant, and add to each every trip.
  if (std::optional<int64_t> constant = getConstantIntValue(bytes);
      constant && llvm::isInt<32>(*constant))
    return llvm::formatv("[{0}+{1}]", instruction.operand(first), *constant);
  return "[" + instruction.operand(e.advance(first, bytes)) + "]";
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

static std::string vectorType(int64_t bytes) {
  return bytes > 4 ? llvm::formatv(".v{0}.b32", bytes / 4).str()
                   : llvm::formatv(".u{0}", 8 * bytes).str();
}

static std::string braced(ArrayRef<std::string> names) {
  return names.size() == 1 ? names.front() : "{" + llvm::join(names, ", ") + "}";
}

static Value cachePolicy(Emitter &e, std::optional<hl::Eviction> eviction) {
  if (!eviction)
    return nullptr;
  return e
      .ptx(("createpolicy.fractional.L2::evict_" + hl::stringifyEviction(*eviction) +
            ".b64 $0, 1.0;")
               .str(),
           {}, e.b.getI64Type(), false)
      .front();
}

static Values loadVector(Emitter &e, hl::LoadOp op, Box &box, uint32_t position, int64_t width) {
  Type element = op.getType().getElementType();
  int64_t bytes = width * hl::elementBytes(element);
  // The launch has checked that nothing written overlaps an input. Even so it is not loaded with
  // ld.global.nc, which ptxas would move past barriers, down to the value's first use.
  bool isConstant = hl::argumentOf(op.getTensor()).getRole() == hl::Role::Input;
  Value exists = box.exists(position), policy = cachePolicy(e, op.getEviction());

  Instruction load{llvm::divideCeil(bytes, 4)};
  std::string text;
  SmallVector<std::string> words;
  for (size_t i = 0; i < load.outputs; ++i) {
    words.push_back("$" + std::to_string(i));
    if (exists)
      text += "mov.b32 " + words.back() + ", 0;\n\t";
  }
  text += load.guard(exists);
  text += llvm::formatv("ld.global{0}{1} {2}, {3}", policy ? ".L2::cache_hint" : "",
                        vectorType(bytes), braced(words), box.address(load, position));
  text += policy ? ", " + load.operand(policy) + ";" : ";";
  return e.unpack(
      e.ptx(text, load.inputs, SmallVector<Type>(load.outputs, e.b.getI32Type()), !isConstant),
      element, width);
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
  e.ptx("{\n\t.reg .pred never;\n\tsetp.eq.u32 never, $0, 0;\nissued:\n\t"
        "bar.warp.sync 0xffffffff;\n\t@never bra.uni issued;\n\t}",
        depth, {}, true);
}

void emitOp(Emitter &e, hl::StoreOp op) {
  Layout layout = hlgpu::layoutOf(op.getValue());
  int64_t width = std::min<int64_t>(e.facts.alignedWidth(op), layout.runLength());
  int64_t bytes = width * hl::elementBytes(op.getTileType().getElementType());
  Box box(e, op, layout);
  Value owns = e.ownsElements(layout);
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += width) {
    Instruction store;
    std::string text = store.guard(e.both(owns, box.exists(layout.position(reg))));
    text += "st.global" + vectorType(bytes) + " " + box.address(store, layout.position(reg)) + ", ";
    Values words = e.pack(ArrayRef(e.registers(op.getValue())).slice(reg, width));
    text +=
        braced(llvm::map_to_vector(words, [&](Value word) { return store.operand(word); })) + ";";
    e.ptx(text, store.inputs, {}, true);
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
    Instruction copy;
    std::string text = copy.guard(runs);
    // Only whole 16 bytes can bypass L1.
    text += llvm::formatv(
        "cp.async.{0}.shared.global [{1}], ", bytes == 16 ? "cg" : "ca",
        copy.operand(LLVM::PtrToIntOp::create(e.b, e.b.getI32Type(), slot.at(position))));
    text += llvm::formatv("{0}, {1}", box.address(copy, position), bytes);
    // Reading none of the bytes fills them with zeros.
    if (Value exists = box.exists(position))
      text += ", " + copy.operand(e.fold<arith::SelectOp>(exists, e.i32(bytes), e.i32(0)));
    e.ptx(text + ";", copy.inputs, {}, true);
  }
}

} // namespace tilec::nvvm
