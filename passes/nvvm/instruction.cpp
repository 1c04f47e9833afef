#include "passes/nvvm/instruction.h"

namespace tilec::nvvm {

Instruction::Instruction(Emitter &e, TypeRange resultTypes) : e(e), resultTypes(resultTypes) {
  for (size_t i = 0; i < resultTypes.size(); ++i)
    results.push_back("$" + std::to_string(i));
}

std::string Instruction::name(Value operand) {
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(operand.getType());
  if (pointer && pointer.getAddressSpace() == sharedSpace)
    operand = LLVM::PtrToIntOp::create(e.b, e.b.getI32Type(), operand);
  inputs.push_back(operand);
  return "$" + std::to_string(results.size() + inputs.size() - 1);
}

Instruction &Instruction::operator<<(const Twine &more) {
  text += more.str();
  return *this;
}

Instruction &Instruction::operator<<(Value operand) { return *this << name(operand); }

Instruction &Instruction::operator<<(const Values &words) {
  return *this << list(llvm::map_to_vector(words, [&](Value word) { return name(word); }));
}

Instruction &Instruction::guard(Value condition) {
  return condition ? *this << "@" << condition << " " : *this;
}

Instruction &Instruction::tie(const Values &initial) {
  inputs = initial;
  tied = initial.size();
  return *this;
}

Values Instruction::emit(bool ordered) {
  auto constraint = [](Type type) {
    if (type.isF32())
      return "f";
    return type.isInteger(1) ? "b" : type.isInteger(16) ? "h" : type.isInteger(32) ? "r" : "l";
  };
  SmallVector<std::string> constraints;
  // A block may write a result before it reads an input, so they must not share a register, as a
  // tied one would with an input of the same value.
  bool isBlock = StringRef(text).front() == '{';
  for (Type type : resultTypes)
    constraints.push_back(std::string(isBlock ? "=&" : "=") + constraint(type));
  for (auto [index, input] : llvm::enumerate(inputs))
    constraints.push_back(index < tied ? std::to_string(index) : constraint(input.getType()));
  // Without this, LLVM's back end moves loads of shared memory past the release of their slot.
  if (ordered)
    constraints.push_back("~{memory}");
  if (!isBlock)
    text += ';';
  Type result = resultTypes.empty() ? Type() : resultTypes.front();
  if (resultTypes.size() > 1)
    result = LLVM::LLVMStructType::getLiteral(e.b.getContext(), resultTypes);
  auto op = LLVM::InlineAsmOp::create(e.b, result, inputs, text, llvm::join(constraints, ","),
                                      ordered, false, LLVM::TailCallKind::None, nullptr, nullptr);
  return result ? e.members(op.getRes()) : Values();
}

std::string Instruction::type(int64_t bytes) {
  return bytes > 4 ? ".v" + std::to_string(bytes / 4) + ".b32" : ".u" + std::to_string(8 * bytes);
}

std::string Instruction::list(ArrayRef<std::string> names) {
  return names.size() == 1 ? names.front() : "{" + llvm::join(names, ", ") + "}";
}

} // namespace tilec::nvvm
