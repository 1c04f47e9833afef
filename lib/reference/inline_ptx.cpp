#include "reference/inline_ptx.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::reference {

constexpr size_t lanesPerWarp = 32;

static Fault cannotRun(const emulator::Fault &fault) {
  return {std::string("the emulator cannot run this PTX: ") + fault.what()};
}

// One warp walks over the elements, each of which has 8 bytes for every operand.
InlinePtx::InlinePtx(hl::InlinePtxOp op) {
  std::string declarations, loads, stores;
  for (auto [i, value] : llvm::enumerate(llvm::concat<Value>(op.getResults(), op.getInputs()))) {
    DType dtype = dtypes.emplace_back(dtypeOf(value));
    bool isBool = dtype == TILEC_BOOL;
    std::string type = isBool ? ".pred" : ".b" + std::to_string(8 * tilec::dtypes[dtype].bytes);
    declarations += llvm::formatv(".reg {0} %operand{1};\n", type, i);
    const char *load = isBool ? "ld.global.b32 %word, [%at+{2}]; setp.ne.b32 %operand{1}, %word, 0;"
                              : "ld.global{0} %operand{1}, [%at+{2}];";
    const char *store = isBool
                            ? "selp.b32 %word, 1, 0, %operand{1}; st.global.b32 [%at+{2}], %word;"
                            : "st.global{0} [%at+{2}], %operand{1};";
    bool isResult = i < op.getNumResults();
    (isResult ? stores : loads) += llvm::formatv(false, isResult ? store : load, type, i, 8 * i);
  }
  SmallVector<StringRef> pieces;
  op.getText().split(pieces, '$');
  size_t laneBytes = 8 * dtypes.size();
  text = llvm::formatv(R"(.version 8.8
.target sm_100a
.address_size 64
.entry lanes(.param .u64 first, .param .u64 end) {{
.reg .b64 %at, %end; .reg .b32 %word; .reg .pred %more;
{0}ld.param.u64 %at, [first]; ld.param.u64 %end, [end];
mov.u32 %word, %tid.x; mad.wide.u32 %at, %word, {1}, %at;
next: {2}
{{ {3}
}
{4}
add.u64 %at, %at, {5}; setp.lt.u64 %more, %at, %end; @%more bra next;
ret;
})",
                       declarations, laneBytes, loads, llvm::join(pieces, "%operand"), stores,
                       laneBytes * lanesPerWarp);
  try {
    program.emplace(text);
  } catch (const emulator::Fault &fault) {
    throw cannotRun(fault);
  }
}

void InlinePtx::run(ArrayRef<Tile> inputs, MutableArrayRef<Tile> results) const {
  size_t lanes = results[0].data.size(), operands = dtypes.size();
  if (lanes == 0)
    return;
  std::vector<uint64_t> slots(llvm::alignTo(lanes, lanesPerWarp) * operands);
  for (size_t i = results.size(); i < operands; ++i)
    for (auto [lane, number] : llvm::enumerate(inputs[i - results.size()].data))
      slots[lane * operands + i] = bitsOf(dtypes[i], number);

  uint64_t *first = slots.data(), *end = first + slots.size();
  void *parameters[] = {static_cast<void *>(&first), static_cast<void *>(&end)};
  std::span<std::byte> memory[] = {std::as_writable_bytes(std::span(slots))};
  try {
    program->launch("lanes", {.parameters = parameters, .memory = memory});
  } catch (const emulator::Fault &fault) {
    throw cannotRun(fault);
  }
  for (auto [i, result] : llvm::enumerate(results))
    for (auto [lane, number] : llvm::enumerate(result.data))
      number = fromBits(dtypes[i], slots[lane * operands + i]);
}

} // namespace tilec::reference
