#include "dialects/hl/dialect.h"

#include <mlir/IR/TypeUtilities.h>

namespace tilec::hl {

LogicalResult BitcastOp::verify() {
  Type from = getElementTypeOrSelf(getSource()), to = getElementTypeOrSelf(getType());
  if (bitsTypeOf(from) != bitsTypeOf(to))
    return emitOpError("cannot change the width, from ") << from << " to " << to;
  return success();
}

OpFoldResult BitcastOp::fold(FoldAdaptor) {
  auto before = getSource().getDefiningOp<BitcastOp>();
  Value source = before ? before.getSource() : getSource();
  return source.getType() == getType() ? source : OpFoldResult();
}

LogicalResult Fp8CastOp::verify() {
  Type from = getElementTypeOrSelf(getSource()), to = getElementTypeOrSelf(getType());
  if (!(from.isF32() && isSmallFloat(to)) &&
      !(isSmallFloat(from) && (isE8m0(from) ? to.isF32() : to.isF16())))
    return emitOpError("converts f32 to a float of 8 or 4 bits, or that to f16 (e8m0 to f32), not ")
           << from << " to " << to;
  return success();
}

std::optional<std::string> InlinePtxOp::fault(StringRef text, TypeRange results, TypeRange inputs) {
  if (results.empty())
    return "needs a result";
  for (TypeRange types : {results, inputs})
    for (Type type : types)
      if (bitsTypeOf(getElementTypeOrSelf(type)).getWidth() == 8)
        return "has no 8-bit registers: convert to i32 or f32";
  size_t count = results.size() + inputs.size(), number;
  int depth = 0;
  while (!text.empty() && depth >= 0) {
    char next = text.front();
    text = text.drop_front();
    depth += (next == '{') - (next == '}');
    if (next == '$' && (text.consumeInteger(10, number) || number >= count))
      return "has a $ that is not one of $0 to $" + std::to_string(count - 1) +
             ", the results and then the inputs";
  }
  return depth ? std::optional<std::string>("has braces that do not match") : std::nullopt;
}

LogicalResult InlinePtxOp::verify() {
  if (auto message = fault(getText(), getResultTypes(), getOperandTypes()))
    return emitOpError(*message);
  return success();
}

} // namespace tilec::hl
