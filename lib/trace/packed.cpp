// Tensors of e2m1, which hold two elements in each byte along their last axis. In the IR and at a
// launch they are tensors of u8, so `x[m, k]` loads `x[m, k / 2]` and takes each byte apart.
#include "dialects/hl/signature.h"
#include "trace/tracer.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>

namespace tilec::trace {

using dsl::detail::Subscript;

Value Tracer::countInBytes(SmallVector<Value> &sizes, StringRef name) {
  if (sizes.empty())
    fail("'{0}' holds e2m1, two to a byte along its last axis, so it needs an axis", name);
  Value length = sizes.back(), two = constant(2);
  // A view inside a loop has no place for a requirement.
  if (std::optional<Expression> size = asSize(length); size && scope == 0) {
    Value rest = make<arith::RemSIOp>(length, two);
    make<hl::RequireOp>(make<arith::CmpIOp>(arith::CmpIPredicate::eq, rest, constant(0)),
                        ("'" + name + "' holds e2m1, so its last size must be even").str());
    evenSizes.push_back(*size);
  } else {
    halve(length, "the last size");
  }
  sizes.back() = make<arith::DivSIOp>(length, two);
  return length;
}

// The half has the form that the whole has, so the passes can prove as much of the bytes as they
// could of the elements: above all, that a ragged tile ends where its tensor does.
Value Tracer::exactHalf(Value number) {
  number = outside(number);
  if (std::optional<int64_t> known = getConstantIntValue(number))
    return *known % 2 ? nullptr : constant(*known / 2);
  if (std::optional<Expression> size = asSize(number)) {
    Sizes fixed = hl::fixedSizes(kernel);
    if (llvm::is_contained(evenSizes, *size) ||
        (hl::missingSizes(*size, fixed).empty() && fixedValue(number, "a size") % 2 == 0))
      return make<arith::DivSIOp>(number, constant(2));
  }
  Operation *op = number.getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::MinSIOp, arith::MaxSIOp>(
          op))
    return nullptr;
  SmallVector<Value> operands(op->getOperands());
  if (isa<arith::MulIOp>(op)) {
    auto halves = [&](Value &factor) {
      Value half = exactHalf(factor);
      return half && (factor = half);
    };
    if (llvm::none_of(llvm::reverse(operands), halves))
      return nullptr;
  } else if (!llvm::all_of(operands, [&](Value &term) {
               return static_cast<bool>(term = exactHalf(term));
             })) {
    return nullptr;
  }
  return builder.create(loc(), op->getName().getIdentifier(), operands, number.getType())
      ->getResult(0);
}

Value Tracer::halve(Value number, StringRef what) {
  Value half = exactHalf(number);
  if (!half)
    fail("a row of e2m1 has two elements in each byte, but {0} is not known to be even: write it "
         "as 2 * x",
         what);
  return half;
}

static Value bytesCovering(Tracer &t, Value elements) {
  return t.make<arith::CeilDivSIOp>(elements, t.constant(2));
}

std::pair<SmallVector<Subscript>, Lanes> Tracer::subscriptBytes(Value tensor,
                                                                ArrayRef<Subscript> given) {
  SmallVector<Subscript> subscripts(given);
  if (!given.empty() && given.back().kind == Term::Kind::All)
    return {subscripts,
            {axisOf(packedLengths[tensor], "an axis that hl::all takes"), nullptr, nullptr, scope}};

  bool isRange = !given.empty() && given.back().kind == Term::Kind::Range;
  RangeInfo elements = isRange ? range(given.back()) : RangeInfo();
  if (!isRange || elements.axis.isTuned() || elements.axis.size % 2)
    fail("a row of e2m1 has two elements in each byte, so its subscript must be hl::all or a range "
         "with a fixed, even block, as from hl::tile(K, 128)");
  RangeInfo bytes = elements;
  bytes.axis.size /= 2;
  bytes.begin = halve(elements.begin, "the start of this range");
  bytes.extent = nullptr;
  if (elements.extent && !bytes.axis.isUnit()) {
    bytes.extent = exactHalf(elements.extent);
    bytes.extent = bytes.extent ? bytes.extent : bytesCovering(*this, elements.extent);
  }
  subscripts.back().integer = declare({bytes.begin}).id;
  subscripts.back().second = ranges.size();
  ranges.push_back(bytes);
  return {subscripts, elements};
}

Traced Tracer::unpack(const Traced &bytes, const Lanes &lanes) {
  Traced pairs = splitBits(bytes, typeOf(dsl::e2m1)), numbers = bytes;
  SmallVector<Axis> axes = bytes.axes();
  axes.back() = lanes.axis;
  numbers.value = make<hl::ReshapeOp>(tileType(axes, pairs.element()), pairs.value);
  numbers.extents.back() = lanes.extent;
  // After an odd number of valid elements, the last byte holds one that is not.
  if (!lanes.extent || exactHalf(lanes.extent))
    loadedAs[{numbers.value, lanes.extent}] = bytes;
  return numbers;
}

Traced Tracer::pack(const Traced &numbers) {
  if (auto found = loadedAs.find({numbers.value, numbers.extents.back()}); found != loadedAs.end())
    return found->second;
  SmallVector<Axis> axes = numbers.axes();
  Traced pairs = numbers;
  Value &extent = pairs.extents.back();
  if (extent) {
    pairs.value = zeroPadded(numbers).value;
    extent = bytesCovering(*this, extent);
  }
  axes.back().size /= 2;
  if (axes.back().isUnit())
    extent = nullptr;
  axes.push_back({2});
  pairs.extents.push_back(nullptr);
  pairs.value = make<hl::ReshapeOp>(tileType(axes, numbers.element()), pairs.value);
  return joinBits(pairs, typeOf(dsl::u8));
}

} // namespace tilec::trace
