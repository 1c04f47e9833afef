// Atomics. Only the first of the threads that hold a copy of an element makes its update.
#include "dialects/hl/access.h"
#include "passes/nvvm/box.h"

namespace tilec::nvvm {

using hl::Update;

static std::string floatName(Type element) {
  return std::string(dtypes[*hl::dtypeOf(element)].name);
}

/// "add.f32", or nothing if the target has no such instruction.
static std::optional<std::string> instructionFor(hl::AtomicOp op) {
  Type element = op.getType().getElementType();
  std::string name = hl::stringifyUpdate(op.getUpdate()).str();
  std::string bits = std::to_string(element.getIntOrFloatBitWidth());
  bool isExtreme = op.getUpdate() == Update::Max || op.getUpdate() == Update::Min;
  if (op.getUpdate() == Update::Exch && bits == "16")
    return std::nullopt;
  if (op.getUpdate() != Update::Add && !isExtreme)
    return name + ".b" + bits;
  if (element.isInteger())
    return name + (isExtreme && !element.isUnsignedInteger() ? ".s" : ".u") + bits;
  if (isExtreme || (element.isBF16() && !op.getPacked()))
    return std::nullopt;
  return (bits == "16" ? "add.noftz." : "add.") + floatName(element);
}

/// Whether the CTA may have touched anything but inputs before `op`. If not, a release has nothing
/// to order, and its fence would only wait for the stores of the multiprocessor's other CTAs.
static bool followsSharedAccess(hl::AtomicOp op) {
  auto launch = op->getParentOfType<hlgpu::LaunchOp>();
  Operation *first = nullptr;
  launch.walk([&](hl::Access access) {
    if (!first && hl::argumentOf(access.getTensor()).getRole() != hl::Role::Input)
      first = access;
  });
  return first != op || op->getParentOfType<scf::ForOp>();
}

static StringRef orderOf(hl::AtomicOp op) {
  bool releases = op.getReleases() && followsSharedAccess(op);
  if (op.getAcquires())
    return releases ? ".acq_rel.gpu" : ".acquire.gpu";
  return releases ? ".release.gpu" : "";
}

static void pollUntilReached(Instruction &text, hl::AtomicOp op, Box &box, uint32_t position,
                             Value runs, Value least) {
  std::string bits = std::to_string(op.getType().getElementTypeBitWidth());
  text << "{\n\t.reg .pred below;\n\t.reg .b" << bits << " seen;\n\tmov.b" << bits
       << " seen, 0;\n\t";
  if (runs)
    text << "@!" << runs << " bra done;\n";
  text << "again:\n\tld.acquire.gpu.global.b" << bits << " seen, ";
  box.address(text, position);
  text << ";\n\tsetp.lt.s" << bits << " below, seen, " << least << ";\n\t@below bra again;\n"
       << "done:\n\tbar.warp.sync 0xffffffff;\n\tmov.b" << bits << " $0, seen;\n\t}";
}

/// Swaps in the updated value until no other thread has come between. The first swap changes
/// nothing, and only reads the element.
static void retryUntilSwapped(Instruction &text, hl::AtomicOp op, Box &box, uint32_t position,
                              Value runs, Value operand) {
  Type element = op.getType().getElementType();
  std::string bits = ".b" + std::to_string(element.getIntOrFloatBitWidth());
  auto swap = [&](StringRef expected, StringRef replacement) {
    text << "atom" << orderOf(op) << ".global.cas" << bits << " seen, ";
    box.address(text, position);
    text << ", " << expected << ", " << replacement << ";\n\t";
  };
  text << "{\n\t.reg .pred same;\n\t.reg " << bits << " operand, seen, old, new, one;\n\tmov"
       << bits << " old, 0;\n\tmov" << bits << " operand, " << operand << ";\n\t";
  if (runs)
    text << "@!" << runs << " bra done;\n\t";
  swap("operand", "operand");
  text << "again:\n\tmov" << bits << " old, seen;\n\t";
  if (op.getUpdate() == Update::Exch)
    text << "mov.b16 new, operand;";
  else if (op.getUpdate() == Update::Add)
    text << "mov.b16 one, 0x3f80;\n\tfma.rn.bf16 new, old, one, operand;";
  else if (element.isF64())
    // There is no .NaN for f64.
    text << hl::stringifyUpdate(op.getUpdate()) << ".f64 new, old, operand;\n\t"
         << "setp.nan.f64 same, old, operand;\n\t@same mov.b64 new, 0x7fffffffffffffff;";
  else
    text << hl::stringifyUpdate(op.getUpdate()) << ".NaN." << floatName(element)
         << " new, old, operand;";
  text << "\n\tsetp.eq" << bits << " same, new, old;\n\t@same bra done;\n\t";
  swap("old", "new");
  text << "setp.eq" << bits << " same, seen, old;\n\t@!same bra again;\n"
       << "done:\n\tbar.warp.sync 0xffffffff;\n\tmov" << bits << " $0, old;\n\t}";
}

static void addVectors(Emitter &e, hl::AtomicOp op, Box &box, const Layout &layout, int64_t width) {
  Type element = op.getType().getElementType();
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += width) {
    Values words = e.pack(ArrayRef(e.registers(op.getValue())).slice(reg, width));
    Instruction add(e);
    add.guard(e.both(e.ownsElements(layout), box.exists(layout.position(reg))))
        << "red.global.add" << (element.isF32() ? "" : ".noftz")
        << (words.size() > 1 ? ".v" + std::to_string(words.size()) : "") << "."
        << floatName(element) << (element.isF32() ? " " : "x2 ");
    box.address(add, layout.position(reg));
    (add << ", " << words).emit();
  }
}

void emitOp(Emitter &e, hl::AtomicOp op) {
  Layout layout = hlgpu::layoutOf(op.getType());
  Box box(e, op, layout);
  if (int64_t width = std::min<int64_t>(e.facts.alignedWidth(op), layout.runLength()); width > 1)
    return addVectors(e, op, box, layout, width);

  Type element = op.getType().getElementType();
  Type bits = e.b.getIntegerType(element.getIntOrFloatBitWidth());
  std::optional<std::string> name = instructionFor(op);
  bool givesOld = !op->use_empty() || op.getAcquires() || !name || op.getUpdate() == Update::Exch ||
                  op.getExpected();
  Values olds;
  for (uint32_t reg = 0; reg < layout.registerCount(); ++reg) {
    auto bitsOf = [&](Value tile) { return e.fold<LLVM::BitcastOp>(bits, e.registers(tile)[reg]); };
    uint32_t position = layout.position(reg);
    Value runs = e.both(e.ownsElements(layout), box.exists(position));
    Instruction text(e, givesOld ? TypeRange(bits) : TypeRange());
    if (op.getUpdate() == Update::Wait) {
      pollUntilReached(text, op, box, position, runs, bitsOf(op.getValue()));
    } else if (!name) {
      retryUntilSwapped(text, op, box, position, runs, bitsOf(op.getValue()));
    } else {
      if (givesOld)
        text << "mov.b" << Twine(bits.getIntOrFloatBitWidth()) << " $0, 0;\n\t";
      text.guard(runs) << (givesOld ? "atom" : "red") << orderOf(op) << ".global." << *name
                       << (givesOld ? " $0, " : " ");
      box.address(text, position);
      if (op.getExpected())
        text << ", " << bitsOf(op.getExpected());
      text << ", " << bitsOf(op.getValue());
    }
    for (Value old : text.emit())
      olds.push_back(e.fold<LLVM::BitcastOp>(e.registerType(element), old));
  }
  e.define(op, olds);
}

} // namespace tilec::nvvm
