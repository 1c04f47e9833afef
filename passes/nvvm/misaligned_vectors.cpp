#include "passes/nvvm/misaligned_vectors.h"

#include "dialects/hl/access.h"
#include "passes/analysis/misalignment.h"
#include "passes/nvvm/box.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

static Value hasBits(Emitter &e, Value word, int64_t bits) {
  return e.fold<arith::CmpIOp>(CmpIPredicate::ne, e.fold<arith::AndIOp>(word, e.i32(bits)),
                               e.i32(0));
}

/// The first half of `words`, once they have been moved down by fewer `bytes` than that half has.
static Values shiftedDown(Emitter &e, Values words, Value bytes) {
  for (size_t distance = words.size() / 4; distance; distance /= 2) {
    Value moves = hasBits(e, bytes, 4 * distance);
    for (size_t i = 0; i + distance < words.size(); ++i)
      words[i] = e.fold<arith::SelectOp>(moves, words[i + distance], words[i]);
    words.pop_back_n(distance);
  }
  Value bits = e.fold<arith::ShLIOp>(bytes, e.i32(3));
  for (size_t i = 0; i + 1 < words.size(); ++i)
    words[i] = e.call("llvm.fshr", e.b.getI32Type(), {words[i + 1], words[i], bits});
  words.pop_back();
  return words;
}

namespace {

/// Where a thread's run lies among the aligned vectors of its size.
struct Run {
  Run(Emitter &e, Value pointer, int64_t bytes) {
    Value address = LLVM::PtrToIntOp::create(e.b, e.b.getI64Type(), pointer);
    vector = e.fold<arith::AndIOp>(address, e.i64(-bytes));
    excess =
        e.fold<arith::AndIOp>(e.fold<arith::TruncIOp>(e.b.getI32Type(), address), e.i32(bytes - 1));
  }
  /// The address of the vector in which it starts, and the bytes by which it is past that.
  Value vector, excess;
};

/// Reads the aligned vectors around a run, without touching a byte outside the tensor.
class Surroundings {
public:
  /// It may read this many vectors before the one in which the run starts, and as many after it.
  static constexpr int64_t reach = 2;

  Surroundings(Emitter &e, hl::LoadOp op, Value vector);
  Values read(int64_t number);

private:
  Emitter &e;
  int64_t elementBytes, bytes;
  Value vector, policy, base, size, isInterior;
};

} // namespace

Surroundings::Surroundings(Emitter &e, hl::LoadOp op, Value vector)
    : e(e), elementBytes(hl::elementBytes(op.getType().getElementType())),
      bytes(misalignedRun * elementBytes), vector(vector), policy(cachePolicy(e, op.getEviction())),
      size(e.i64(elementBytes)) {
  hl::TensorOp argument = hl::argumentOf(op.getTensor());
  base = LLVM::PtrToIntOp::create(e.b, e.b.getI64Type(), e.scalar(argument));
  for (Value length : hl::sizesOf(argument))
    size = e.fold<arith::MulIOp>(size, e.scalar(length));
  Value first = e.fold<arith::AddIOp>(base, e.i64(reach * bytes));
  Value room =
      e.fold<arith::MaxSIOp>(e.fold<arith::SubIOp>(size, e.i64((2 * reach + 1) * bytes)), e.i64(0));
  Instruction vote(e, e.b.getI1Type());
  vote << "vote.sync.all.pred $0, "
       << e.fold<arith::CmpIOp>(CmpIPredicate::ult, e.fold<arith::SubIOp>(vector, first), room)
       << ", 0xffffffff";
  isInterior = vote.emit(/*ordered=*/false).front();
}

// Near the tensor's ends, a warp shifts the elements in one at a time.
Values Surroundings::read(int64_t number) {
  Instruction load(e, SmallVector<Type>(bytes / 4, e.b.getI32Type()));
  std::string start = load.name(vector) + "+" + std::to_string(number * bytes);
  load << "{\n\t.reg .pred p;\n\t.reg .b32 element, left;\n\t.reg .b64 at, offset;\n\t@!"
       << isInterior << " bra.uni edge;\n\tld.global" << (policy ? ".L2::cache_hint" : "")
       << Instruction::type(bytes) << " " << Instruction::list(load.results) << ", [" << start
       << "]";
  if (policy)
    load << ", " << policy;
  load << ";\n\tbra.uni done;\nedge:\n\tadd.s64 at, " << vector << ", " << Twine(number * bytes)
       << ";\n\tmov.b32 left, " << Twine(misalignedRun) << ";\n\t";
  for (const std::string &word : load.results)
    load << "mov.b32 " << word << ", 0;\n\t";
  load << "next:\n\t.pragma \"nounroll\";\n\tmov.b32 element, 0;\n\tsub.s64 offset, at, " << base
       << ";\n\tsetp.lt.u64 p, offset, " << size << ";\n\t@p ld.global"
       << Instruction::type(elementBytes) << " element, [at];\n\t";
  for (auto [i, word] : llvm::enumerate(load.results))
    load << "shf.r.wrap.b32 " << word << ", " << word << ", "
         << (i + 1 < load.results.size() ? load.results[i + 1] : "element") << ", "
         << Twine(8 * elementBytes) << ";\n\t";
  load << "add.s64 at, at, " << Twine(elementBytes)
       << ";\n\tsub.s32 left, left, 1;\n\tsetp.ne.s32 p, left, 0;\n\t@p bra.uni next;\ndone:\n\t}";
  return load.emit(/*ordered=*/false);
}

/// A small constant that is added to the load's last offset. Loads that differ only in that, as a
/// convolution's taps do, are taken from the same runs, which CSE then merges.
static int64_t smallTermOf(hl::LoadOp op) {
  auto sum = op.getOffsets().back().getDefiningOp<arith::AddIOp>();
  int64_t term = sum ? getConstantIntValue(sum.getRhs()).value_or(0) : 0;
  return -misalignedRun <= term && term <= misalignedRun ? term : 0;
}

/// The runs, counted from the thread's own, of which a load takes elements.
static llvm::iota_range<int64_t> runsOf(hl::LoadOp op) {
  int64_t term = smallTermOf(op);
  return llvm::seq_inclusive(llvm::divideFloorSigned(term, misalignedRun),
                             llvm::divideCeilSigned(term, misalignedRun));
}

/// All ones for each element of word `number` of a run that has its bit among `columns`.
static Value maskOfWord(Emitter &e, Value columns, int64_t number, int64_t elementBytes) {
  // The product has each of four bits at the top of a byte, which prmt can copy to a whole byte.
  int64_t first = number * 4 / elementBytes;
  Value four = e.fold<arith::AndIOp>(e.fold<arith::ShRUIOp>(columns, e.i32(first & ~3)), e.i32(15));
  Value signs = e.fold<arith::MulIOp>(four, e.i32(0x10204080));
  int64_t selector = elementBytes == 1 ? 0xba98 : first % 4 ? 0xbbaa : 0x9988;
  return e.call("llvm.nvvm.prmt", signs.getType(), {signs, e.i32(0), e.i32(selector)});
}

/// Turns the vectors that stand for a load into its elements.
static void realign(Emitter &e, hl::LoadOp op) {
  Layout layout = hlgpu::layoutOf(op.getType());
  Type element = op.getType().getElementType();
  int64_t elementBytes = hl::elementBytes(element), words = misalignedRun * elementBytes / 4;
  int64_t term = smallTermOf(op);
  SmallVector<Box> boxes;
  for (int64_t run : runsOf(op))
    boxes.emplace_back(e, op, layout,
                       term ? std::optional(run * misalignedRun - term) : std::nullopt);

  Values registers;
  for (ArrayRef<Value> rest = e.registers(op); !rest.empty(); rest = rest.drop_front(words)) {
    uint32_t position = layout.position(registers.size());
    Value excess = rest.consume_front();
    Values elements;
    for (Box &box : boxes) {
      Values run = shiftedDown(e, Values(rest.take_front(2 * words)), excess);
      rest = rest.drop_front(words);
      Value columns = box.columnsThatExist(position, misalignedRun), row = box.rowExists(position);
      row = row ? e.fold<arith::ExtSIOp>(e.b.getI32Type(), row) : e.i32(-1);
      // LLVM would make this conjunction of three into two instructions.
      for (auto [number, word] : llvm::enumerate(run)) {
        Instruction mask(e, word.getType());
        mask << "lop3.b32 $0, " << word << ", " << maskOfWord(e, columns, number, elementBytes)
             << ", " << row << ", 0x80";
        word = mask.emit(/*ordered=*/false).front();
      }
      elements.append(e.unpack(run, element, misalignedRun));
    }
    llvm::append_range(registers,
                       ArrayRef(elements).slice(term & (misalignedRun - 1), misalignedRun));
  }
  // The tensor alone bounds a shifted box.
  if (term && e.facts.min(op.getExtents().back()) < op.getType().getShape().back()) {
    Value zero = arith::ConstantOp::create(e.b, e.b.getZeroAttr(e.registerType(element)));
    for (auto [value, within] :
         llvm::zip(registers, withinExtents(e, op.getType(), op.getExtents())))
      value = e.fold<arith::SelectOp>(within, value, zero);
  }
  e.define(op, registers);
}

/// The op that ends the load's batch, if nothing needs the load before it. ptxas moves no load
/// past a branch, so a shift that came sooner would make the batch's latencies add up.
static Operation *endOfBatch(hl::LoadOp load) {
  Operation *op = load->getNextNode();
  while (op && !op->getNumRegions() && !llvm::is_contained(op->getOperands(), load.getResult())) {
    if (isa<hlgpu::IssueLoadsOp>(op))
      return op;
    op = op->getNextNode();
  }
  return nullptr;
}

// Until it is realigned, the load stands for each run's excess and the vectors around that run.
void loadMisalignedVectors(Emitter &e, hl::LoadOp op) {
  Layout layout = hlgpu::layoutOf(op.getType());
  int64_t bytes = misalignedRun * hl::elementBytes(op.getType().getElementType());
  Box origin(e, op, layout, -smallTermOf(op));
  Values words;
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += misalignedRun) {
    Run own(e, origin.pointer(layout.position(reg)), bytes);
    Surroundings vectors(e, op, own.vector);
    words.push_back(own.excess);
    words.append(vectors.read(*runsOf(op).begin()));
    for (int64_t run : runsOf(op))
      words.append(vectors.read(run + 1));
  }
  e.define(op, words);
  if (!endOfBatch(op))
    realign(e, op);
}

void realignLoads(Emitter &e, hlgpu::IssueLoadsOp end) {
  for (auto load : end->getBlock()->getOps<hl::LoadOp>())
    if (movesMisalignedVectors(load, hlgpu::layoutOf(load.getType()), e.facts) &&
        endOfBatch(load) == end)
      realign(e, load);
}

/// Stores each element of a run that has its bit in `chosen`. Written as one block, all the
/// predicates come from one instruction.
static void storeElements(Emitter &e, Value pointer, const Values &words, Value chosen) {
  int64_t elementBytes = 4 * std::ssize(words) / misalignedRun;
  Instruction store(e);
  std::string start = store.name(pointer), bits = store.name(chosen);
  store << "{\n\t.reg .pred p;\n\t.reg .b32 bit, element;\n\t";
  for (int64_t i : llvm::seq(misalignedRun)) {
    int64_t byte = i * elementBytes;
    store << "and.b32 bit, " << bits << ", " << Twine(1 << i) << ";\n\tsetp.ne.b32 p, bit, 0;\n\t"
          << "shr.u32 element, " << words[byte / 4] << ", " << Twine(byte % 4 * 8)
          << ";\n\t@p st.global" << Instruction::type(elementBytes) << " [" << start << "+"
          << Twine(byte) << "], element;\n\t";
  }
  (store << "}").emit();
}

void storeMisalignedVectors(Emitter &e, hl::Access op) {
  Layout layout = hlgpu::layoutOf(op.getTileType());
  int64_t elementBytes = hl::elementBytes(op.getTileType().getElementType());
  int64_t bytes = misalignedRun * elementBytes, lanes = lanesAlongRow(op.getTileType(), layout);
  Box box(e, op, layout);
  Value lane = e.threadTerm({1, 2, 4, 8, 16}), all = e.i32(-1), none = e.i32(0);
  Value ownBit = e.fold<arith::ShLIOp>(e.i32(1), lane);
  Value nextBit = e.fold<arith::ShLIOp>(ownBit, e.i32(1));
  Value laterLanes = e.i32(~(UINT32_MAX / llvm::maxUIntN(lanes)));

  for (uint32_t reg = 0; reg < layout.registerCount(); reg += misalignedRun) {
    uint32_t position = layout.position(reg);
    Value pointer = box.pointer(position), exist = box.columnsThatExist(position, misalignedRun);
    if (Value runs = e.both(e.ownsElements(layout), box.rowExists(position)))
      exist = e.fold<arith::SelectOp>(runs, exist, none);
    Run own(e, pointer, bytes);
    Value isOff = hasBits(e, own.excess, bytes - 1);

    // A lane writes a vector if its run is whole, and so is any that it takes elements from.
    Value isWhole =
        e.fold<arith::CmpIOp>(CmpIPredicate::eq, exist, e.i32(llvm::maxUIntN(misalignedRun)));
    Value whole = e.call("llvm.nvvm.vote.ballot.sync", all.getType(), {all, isWhole});
    Value joined = e.fold<arith::AndIOp>(e.fold<arith::ShLIOp>(whole, e.i32(1)), laterLanes);
    Value writers = e.fold<arith::AndIOp>(whole, e.fold<arith::SelectOp>(isOff, joined, all));
    auto writes = [&](Value bit) {
      return e.fold<arith::CmpIOp>(CmpIPredicate::ne, e.fold<arith::AndIOp>(writers, bit), none);
    };

    Values both, words = e.pack(ArrayRef(e.registers(hl::tileOf(op))).slice(reg, misalignedRun));
    Value source = e.fold<arith::SubIOp>(lane, e.fold<arith::ExtUIOp>(lane.getType(), isOff));
    for (Value word : words)
      both.push_back(shuffle(e, NVVM::ShflKind::idx, word, source));
    both.append(words);
    Value headBytes = e.fold<arith::SubIOp>(e.i32(bytes), own.excess);
    Instruction vector(e);
    vector.guard(writes(ownBit)) << "st.global" << Instruction::type(bytes) << " [" << own.vector
                                 << "], " << shiftedDown(e, both, headBytes);
    vector.emit();

    // The run's head belongs to this lane's vector, and its tail to the next lane's.
    Value tail = e.fold<arith::ShLIOp>(all, e.fold<arith::DivUIOp>(headBytes, e.i32(elementBytes)));
    Value head = e.fold<arith::XOrIOp>(tail, all);
    Value left = e.fold<arith::OrIOp>(e.fold<arith::SelectOp>(writes(ownBit), none, head),
                                      e.fold<arith::SelectOp>(writes(nextBit), none, tail));
    storeElements(e, pointer, words, e.fold<arith::AndIOp>(left, exist));
  }
}

} // namespace tilec::nvvm
