// The small pieces that every lowering is made of.
#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

Value Emitter::both(Value first, Value second) {
  if (first && second)
    return fold<arith::AndIOp>(first, second);
  return first ? first : second;
}

Value Emitter::linear(Value number, ArrayRef<uint32_t> steps) {
  // Bits that move by the same distance take one mask and one shift between them.
  std::map<int, uint32_t> masks;
  for (auto [from, step] : llvm::enumerate(steps))
    for (uint32_t bit : layout::bitsOf(step))
      masks[std::countr_zero(bit) - static_cast<int>(from)] |= 1U << from;
  Value term = i32(0);
  for (auto [distance, mask] : masks) {
    Value bits = fold<arith::AndIOp>(number, i32(mask));
    term = fold<arith::XOrIOp>(term, distance < 0 ? fold<arith::ShRUIOp>(bits, i32(-distance))
                                                  : fold<arith::ShLIOp>(bits, i32(distance)));
  }
  return term;
}

Value Emitter::coordinate(const Layout &layout, uint32_t axisMask) {
  return threadTerm(layout.without((layout.elements - 1) & ~axisMask).threads);
}

Value Emitter::clampToAxis(Value bound, int64_t size) {
  Value clamped = fold<arith::MaxSIOp>(fold<arith::MinSIOp>(bound, i64(size)), i64(0));
  return fold<arith::TruncIOp>(b.getI32Type(), clamped);
}

Value Emitter::ownsElements(const Layout &layout) {
  if (!layout.copyMask())
    return nullptr;
  return fold<arith::CmpIOp>(arith::CmpIPredicate::eq,
                             fold<arith::AndIOp>(thread, i32(layout.copyMask())), i32(0));
}

Value Emitter::advance(Value pointer, Value bytes) {
  if (matchPattern(bytes, m_Zero()))
    return pointer;
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer, bytes);
}

Values Emitter::pack(ValueRange elements) {
  Type element = elements.front().getType();
  size_t bytes = hl::elementBytes(element);
  Values words;
  for (size_t next = 0; next < elements.size();) {
    size_t count = std::min(std::max<size_t>(4 / bytes, 1), elements.size() - next);
    Type stored = element.isInteger(1) ? b.getI8Type() : element;
    auto storedAt = [&](size_t i) {
      return stored == element ? elements[next + i]
                               : fold<arith::ExtUIOp>(stored, elements[next + i]);
    };
    Value group =
        count == 1 ? storedAt(0) : LLVM::PoisonOp::create(b, VectorType::get(count, stored));
    for (size_t i = 0; count > 1 && i < count; ++i)
      group = LLVM::InsertElementOp::create(b, group, storedAt(i), i32(i));
    next += count;

    Value bits = fold<LLVM::BitcastOp>(b.getIntegerType(8 * bytes * count), group);
    if (bytes == 8) {
      words.push_back(fold<arith::TruncIOp>(b.getI32Type(), bits));
      words.push_back(fold<arith::TruncIOp>(b.getI32Type(), fold<arith::ShRUIOp>(bits, i64(32))));
    } else {
      words.push_back(bytes * count == 4 ? bits : fold<arith::ExtUIOp>(b.getI32Type(), bits));
    }
  }
  return words;
}

Values Emitter::unpack(ValueRange words, Type element, size_t total) {
  element = registerType(element);
  size_t bytes = hl::elementBytes(element);
  Type stored = element.isInteger(1) ? b.getI8Type() : element;
  Values elements;
  for (auto word = words.begin(); elements.size() < total;) {
    size_t count = std::min(std::max<size_t>(4 / bytes, 1), total - elements.size());
    Type integer = b.getIntegerType(8 * bytes * count);
    Value bits = *word++;
    if (bytes == 8) {
      Value high = fold<arith::ShLIOp>(fold<arith::ExtUIOp>(integer, *word++), i64(32));
      bits = fold<arith::OrIOp>(fold<arith::ExtUIOp>(integer, bits), high);
    } else if (bytes * count < 4) {
      bits = fold<arith::TruncIOp>(integer, bits);
    }
    Value group = fold<LLVM::BitcastOp>(count == 1 ? stored : VectorType::get(count, stored), bits);
    for (size_t i = 0; i < count; ++i) {
      Value value = count == 1 ? group : LLVM::ExtractElementOp::create(b, group, i32(i));
      if (stored != element)
        value = fold<arith::CmpIOp>(arith::CmpIPredicate::ne, value, constant(stored, 0));
      elements.push_back(value);
    }
  }
  return elements;
}

Values Emitter::members(Value aggregate) {
  auto type = dyn_cast<LLVM::LLVMStructType>(aggregate.getType());
  if (!type)
    return {aggregate};
  return llvm::map_to_vector(llvm::seq<int64_t>(type.getBody().size()), [&](int64_t i) -> Value {
    return LLVM::ExtractValueOp::create(b, aggregate, i);
  });
}

/// Creates a symbol at the start of the module.
template <typename Op, typename... Args>
static Op declare(ImplicitLocOpBuilder b, ModuleOp module, const Args &...args) {
  b.setInsertionPointToStart(module.getBody());
  return Op::create(b, args...);
}

Value Emitter::call(StringRef name, Type result, ValueRange arguments) {
  if (name.starts_with("llvm."))
    return LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr(name), arguments).getResult(0);
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(name);
  if (!function)
    function = declare<LLVM::LLVMFuncOp>(
        b, module, name,
        LLVM::LLVMFunctionType::get(result, llvm::to_vector(arguments.getTypes())));
  return LLVM::CallOp::create(b, function, arguments).getResult();
}

Value Emitter::text(const std::string &characters) {
  // No kernel's name has a $.
  std::string name = "text$" + std::to_string(module.getBody()->getOperations().size());
  auto global = declare<LLVM::GlobalOp>(
      b, module, LLVM::LLVMArrayType::get(b.getI8Type(), characters.size() + 1), true,
      LLVM::Linkage::Internal, name, b.getStringAttr(characters + '\0'), 1, globalSpace);
  return LLVM::AddressOfOp::create(b, global);
}

Value Emitter::sharedBase() {
  constexpr StringLiteral name = "tilec_shared";
  auto global = module.lookupSymbol<LLVM::GlobalOp>(name);
  if (!global)
    global = declare<LLVM::GlobalOp>(b, module, LLVM::LLVMArrayType::get(b.getI8Type(), 0), false,
                                     LLVM::Linkage::External, name, Attribute(), 1024, sharedSpace);
  return LLVM::AddressOfOp::create(b, global);
}

} // namespace tilec::nvvm
