#pragma once

#include "dialects/hl/dialect.h"
#include "reference/number.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/IR/TypeUtilities.h>

namespace tilec::reference {

using Shape = SmallVector<int64_t>;

/// The valid elements of a tile and no others, row-major. A scalar has rank 0.
struct Tile {
  Shape strides() const { return computeSuffixProduct(shape); }

  Shape shape;
  /// Empty, whatever the shape, when only the work is being counted.
  SmallVector<Number, 1> data;
};

/// Ends an evaluation, with a message about the op being evaluated.
struct Fault {
  std::string message;
};

inline DType dtypeOf(Value value) { return *hl::dtypeOf(getElementTypeOrSelf(value)); }

/// Calls `visit` for each point of `shape`, with its offsets under two sets of strides.
template <typename Visit>
void forEachPoint(ArrayRef<int64_t> shape, ArrayRef<int64_t> first, ArrayRef<int64_t> second,
                  const Visit &visit, int64_t a = 0, int64_t b = 0) {
  if (shape.empty())
    return visit(a, b);
  for (int64_t i = 0; i < shape[0]; ++i, a += first[0], b += second[0]) {
    if (shape.size() == 1)
      visit(a, b);
    else
      forEachPoint(shape.drop_front(), first.drop_front(), second.drop_front(), visit, a, b);
  }
}

/// Computes one element of an `arith` or `math` op, in double precision or i64. The caller narrows
/// it.
using LaneFunction = std::function<Number(const Number *operands)>;
LaneFunction laneFunction(Operation *op);

Number combine(hl::Combiner combiner, bool isReal, Number a, Number b);
/// What an atomic leaves in an element.
Number updated(hl::Update update, DType dtype, Number old, Number value, Number expected);
Number identity(hl::Combiner combiner, DType dtype);

} // namespace tilec::reference
