// Elementwise arithmetic.
#include "base/error.h"
#include "dialects/hl/signature.h"
#include "trace/tracer.h"

#include <llvm/Support/Regex.h>

namespace tilec::trace {

using dsl::detail::Op;

Traced Tracer::readCondition(const Term &term, StringRef what) {
  Traced condition = read(term);
  if (!isBool(condition.element()))
    fail("{0} must be bool, not {1}: compare it with something", what,
         describe(condition.value.getType()));
  return condition;
}

Value Tracer::readIndex(const Term &term, StringRef what) {
  Traced index = read(term);
  if (hl::isTile(index.value) || isFloat(index.element()))
    fail("{0} must be an integer scalar, not {1}", what, describe(index.value.getType()));
  return convert(index, builder.getI64Type()).value;
}

int64_t Tracer::fixedValue(Value size, StringRef what, StringRef advice) {
  // The driver traces the kernel again for each other choice of a tunable that is read here.
  auto readTunable = [&](Value leaf) -> std::optional<Expression> {
    auto op = leaf.getDefiningOp<hl::TunableOp>();
    if (!op)
      return std::nullopt;
    int64_t value = tunables.try_emplace(op.getName().str(), op.getChoices()[0]).first->second;
    op.setTraced(value);
    return Expression::constant(value);
  };
  std::optional<Expression> expression = asSize(size, readTunable);
  if (!expression && asSize(size, hl::readTuned))
    fail("{0} must be known while tracing, but the config chooses this one: use an hl::blockSize "
         "itself, with any factor as an axis of its own, or an hl::tunable",
         what);
  if (!expression)
    fail("{0} must be known while tracing, but this one is computed at run time{1}", what, advice);
  Sizes fixed = hl::fixedSizes(kernel);
  if (auto missing = hl::missingSizes(*expression, fixed); !missing.empty())
    fail("{0} must be fixed, but {1} is not: add --set {2}=...{3}", what, expression->str(),
         llvm::join(missing, "=...,"), advice);
  try {
    return expression->evaluate(fixed);
  } catch (const Error &error) {
    fail("{0}", error.what());
  }
}

SmallVector<Value> Tracer::align(MutableArrayRef<Traced> operands) {
  SmallVector<Axis> axes;
  for (Traced &operand : operands) {
    auto combined = broadcastAxes(axes, operand.axes());
    if (!combined)
      fail("shapes {0} and {1} do not broadcast: from the right, each pair of axes must be the "
           "same, or one of them 1",
           describe(axes), describe(operand.axes()));
    axes = *combined;
  }
  SmallVector<Value> extents(axes.size());
  if (axes.empty())
    return extents;
  for (Traced &operand : operands) {
    operand = broadcast(operand, axes);
    for (auto [shared, own] : llvm::zip(extents, operand.extents))
      shared = shorter(shared, own);
  }
  return extents;
}

/// `number` with the type and shape of `x`.
static Value filledLike(Tracer &t, Value x, int64_t number) {
  Traced scalar = t.readAs(Term(number), getElementTypeOrSelf(x));
  return hl::isTile(x) ? t.broadcast(scalar, hl::axesOf(x.getType())).value : scalar.value;
}

/// A count that is negative, or the width or more, shifts every bit out.
static Value emitShift(Tracer &t, Op op, Value x, Value count, bool isUnsigned) {
  Type element = getElementTypeOrSelf(x);
  if (isFloat(element))
    t.fail("a shift needs integers, not {0}", t.describe(x.getType()));
  Value most = filledLike(t, x, element.getIntOrFloatBitWidth() - 1);
  Value limited = t.make<arith::MinUIOp>(count, most);
  if (op == Op::Shr && !isUnsigned)
    return t.make<arith::ShRSIOp>(x, limited);
  Value fits = t.make<arith::CmpIOp>(arith::CmpIPredicate::ule, count, most);
  Value shifted =
      op == Op::Shr ? Value(t.make<arith::ShRUIOp>(x, limited)) : t.make<arith::ShLIOp>(x, limited);
  return t.make<arith::SelectOp>(fits, shifted, filledLike(t, x, 0));
}

static Value emitBinary(Tracer &t, Op op, Value a, Value b) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  bool real = isFloat(getElementTypeOrSelf(a));
  auto either = [&]<typename FloatOp, typename IntOp>() -> Value {
    return real ? t.make<FloatOp>(a, b) : Value(t.make<IntOp>(a, b));
  };
  auto integer = [&]<typename IntOp>(const char *name) -> Value {
    if (real)
      t.fail("{0} needs integers, not {1}", name, t.describe(a.getType()));
    return t.make<IntOp>(a, b);
  };
  auto compare = [&](F floats, I integers) -> Value {
    return real ? t.make<arith::CmpFOp>(floats, a, b)
                : Value(t.make<arith::CmpIOp>(integers, a, b));
  };
  // clang-format off
  switch (op) {
  case Op::Add: return either.operator()<arith::AddFOp, arith::AddIOp>();
  case Op::Sub: return either.operator()<arith::SubFOp, arith::SubIOp>();
  case Op::Mul: return either.operator()<arith::MulFOp, arith::MulIOp>();
  case Op::Div: return either.operator()<arith::DivFOp, arith::DivSIOp>();
  case Op::Max: return either.operator()<arith::MaximumFOp, arith::MaxSIOp>();
  case Op::Min: return either.operator()<arith::MinimumFOp, arith::MinSIOp>();
  case Op::Rem: return integer.operator()<arith::RemSIOp>("%");
  case Op::FloorDiv: return integer.operator()<arith::FloorDivSIOp>("hl::floordiv");
  case Op::CeilDiv: return integer.operator()<arith::CeilDivSIOp>("hl::cdiv");
  case Op::And: return integer.operator()<arith::AndIOp>("&");
  case Op::Or: return integer.operator()<arith::OrIOp>("|");
  case Op::Xor: return integer.operator()<arith::XOrIOp>("^");
  case Op::Shl: case Op::Shr: return emitShift(t, op, a, b, /*isUnsigned=*/false);
  case Op::Pow: return t.make<math::PowFOp>(a, b);
  case Op::Eq: return compare(F::OEQ, I::eq);
  case Op::Ne: return compare(F::UNE, I::ne);
  case Op::Lt: return compare(F::OLT, I::slt);
  case Op::Le: return compare(F::OLE, I::sle);
  case Op::Gt: return compare(F::OGT, I::sgt);
  case Op::Ge: return compare(F::OGE, I::sge);
  default: llvm_unreachable("not a binary operation");
  }
  // clang-format on
}

/// `a` and `b` are the bits of unsigned integers.
static Value emitUnsigned(Tracer &t, Op op, Value a, Value b) {
  using I = arith::CmpIPredicate;
  if (op == Op::CeilDiv) {
    Value quotient = t.make<arith::DivUIOp>(a, b), remainder = t.make<arith::RemUIOp>(a, b);
    return t.make<arith::AddIOp>(quotient, t.make<arith::MinUIOp>(remainder, filledLike(t, a, 1)));
  }
  // clang-format off
  switch (op) {
  case Op::Div: case Op::FloorDiv: return t.make<arith::DivUIOp>(a, b);
  case Op::Rem: return t.make<arith::RemUIOp>(a, b);
  case Op::Max: return t.make<arith::MaxUIOp>(a, b);
  case Op::Min: return t.make<arith::MinUIOp>(a, b);
  case Op::Shr: return emitShift(t, op, a, b, /*isUnsigned=*/true);
  case Op::Lt: return t.make<arith::CmpIOp>(I::ult, a, b);
  case Op::Le: return t.make<arith::CmpIOp>(I::ule, a, b);
  case Op::Gt: return t.make<arith::CmpIOp>(I::ugt, a, b);
  case Op::Ge: return t.make<arith::CmpIOp>(I::uge, a, b);
  default: return emitBinary(t, op, a, b);
  }
  // clang-format on
}

/// The operations that are computed in f32 or f64, whatever their operand's type.
static Value emitFunction(Tracer &t, Op op, Value x) {
  // clang-format off
  switch (op) {
  case Op::Exp: return t.make<math::ExpOp>(x);
  case Op::Exp2: return t.make<math::Exp2Op>(x);
  case Op::FastExp2: return t.make<math::Exp2Op>(x, arith::FastMathFlags::afn);
  case Op::FastRcp: return t.make<arith::DivFOp>(filledLike(t, x, 1), x, arith::FastMathFlags::afn);
  case Op::Expm1: return t.make<math::ExpM1Op>(x);
  case Op::Log2: return t.make<math::Log2Op>(x);
  case Op::Log1p: return t.make<math::Log1pOp>(x);
  case Op::Erf: return t.make<math::ErfOp>(x);
  case Op::Sin: return t.make<math::SinOp>(x);
  case Op::Cos: return t.make<math::CosOp>(x);
  case Op::Floor: return t.make<math::FloorOp>(x);
  case Op::Ceil: return t.make<math::CeilOp>(x);
  case Op::Round: return t.make<math::RoundEvenOp>(x);
  case Op::Log: return t.make<math::LogOp>(x);
  case Op::Sqrt: return t.make<math::SqrtOp>(x);
  case Op::Rsqrt: return t.make<math::RsqrtOp>(x);
  case Op::Tanh: return t.make<math::TanhOp>(x);
  default: llvm_unreachable("not a function");
  }
  // clang-format on
}

/// Compares an integer with a real literal by way of an integer bound, since f32 would round both.
template <typename Bound>
static dsl::Value compareWithReal(Op op, const Term &x, double real) {
  using dsl::detail::apply;
  using Limits = std::numeric_limits<Bound>;
  double bound = op == Op::Lt || op == Op::Ge ? std::ceil(real) : std::floor(real);
  bool isEquality = op == Op::Eq || op == Op::Ne;
  if (bound >= Limits::min() && bound < std::ldexp(1, Limits::digits) &&
      (bound == real || !isEquality))
    return apply(op, x, static_cast<Bound>(bound));
  bool isAlwaysTrue =
      isEquality ? op == Op::Ne : (op == Op::Lt || op == Op::Le ? real > 0 : real < 0);
  return apply(isAlwaysTrue ? Op::Le : Op::Gt, x, Limits::max());
}

static dsl::Value integerPower(Tracer &t, const Term &base, const Term &exponent) {
  if (exponent.kind == Term::Kind::Value || exponent.integer < 0)
    t.fail("hl::pow of two integers needs a literal exponent that is not negative: convert one "
           "with .to(hl::f32), or shift for a power of 2");
  dsl::Value square = t.wrap(t.readAs(base, t.builder.getI64Type()));
  dsl::Value power = dsl::fullLike(square, 1);
  for (int64_t bits = exponent.integer; bits; bits >>= 1, square *= square)
    if (bits & 1)
      power *= square;
  return power;
}

/// The opcode of the first instruction that does more than write registers or the thread's stack.
static std::optional<StringRef> firstEffect(StringRef ptx) {
  static const llvm::Regex instruction("(^|[;{}:/\n]|@[!%$_[:alnum:]]+[[:space:]])[[:space:]]*"
                                       "([a-z][a-z0-9]*)(\\.[._[:alnum:]]+|[;[:space:]]|$)");
  static const StringRef effects[] = {"applypriority",
                                      "atom",
                                      "bar",
                                      "barrier",
                                      "brkpt",
                                      "call",
                                      "clusterlaunchcontrol",
                                      "cp",
                                      "discard",
                                      "exit",
                                      "fence",
                                      "griddepcontrol",
                                      "mbarrier",
                                      "membar",
                                      "multimem",
                                      "nanosleep",
                                      "pmevent",
                                      "prefetch",
                                      "prefetchu",
                                      "red",
                                      "ret",
                                      "setmaxnreg",
                                      "st",
                                      "stmatrix",
                                      "sured",
                                      "sust",
                                      "tcgen05",
                                      "tensormap",
                                      "trap",
                                      "wgmma"};
  for (SmallVector<StringRef> parts; instruction.match(ptx, &parts);
       ptx = ptx.drop_front(parts[2].end() - ptx.begin()).drop_until([](char c) {
         return c == ';' || c == '\n';
       }))
    if (llvm::is_contained(effects, parts[2]) && !parts[3].contains(".local"))
      return parts[2];
  return std::nullopt;
}

} // namespace tilec::trace

using namespace tilec::trace;

dsl::Value dsl::detail::apply(Op op, const Term &left, const Term &right) {
  Tracer &t = Tracer::at(left.site);
  mlir::Type element = t.promoted(t.commonType(left, right));
  auto isInteger = [&](const Term &term) {
    return term.kind == Term::Kind::Value && !isFloat(t.read(term).element());
  };
  // Each comparison is beside the one that it becomes when its operands change places.
  static const std::map<Op, Op> mirrored{{Op::Eq, Op::Eq}, {Op::Ne, Op::Ne}, {Op::Lt, Op::Gt},
                                         {Op::Le, Op::Ge}, {Op::Gt, Op::Lt}, {Op::Ge, Op::Le}};
  bool compares = mirrored.contains(op);
  auto compareFor = [&](const Term &term) {
    return t.read(term).element().isUnsignedInteger(64) ? compareWithReal<uint64_t>
                                                        : compareWithReal<int64_t>;
  };
  if (compares && right.kind == Term::Kind::Real && isInteger(left))
    return compareFor(left)(op, left, right.real);
  if (compares && left.kind == Term::Kind::Real && isInteger(right))
    return compareFor(right)(mirrored.at(op), right, left.real);

  bool ignoresSign = llvm::is_contained(
      {Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Shl, Op::Eq, Op::Ne}, op);
  if ((left.exceedsI64 || right.exceedsI64) && element.isSignlessInteger() && !ignoresSign)
    t.fail("only u64 holds {0}, and this operation would take its bits for a negative i64: convert "
           "the other operand with .to(hl::u64)",
           static_cast<uint64_t>((left.exceedsI64 ? left : right).integer));
  if (op == Op::Pow && !isFloat(element))
    return integerPower(t, left, right);

  // As in C++, arithmetic on bools is done in int.
  if (isBool(element) && !llvm::is_contained({Op::And, Op::Or, Op::Xor, Op::Eq, Op::Ne}, op))
    element = t.builder.getI32Type();
  auto isWideInteger = [&](const Term &term) {
    return isInteger(term) && t.read(term).element().getIntOrFloatBitWidth() > 8;
  };
  bool needsWidth =
      op == Op::Pow || (element.isBF16() && (isWideInteger(left) || isWideInteger(right)));
  mlir::Type computed = needsWidth ? t.realType(element) : element;
  bool isUnsigned = element.isUnsignedInteger();
  if (isUnsigned)
    computed = tilec::hl::bitsTypeOf(element);
  Traced operands[] = {t.readAs(left, computed), t.readAs(right, computed)};
  auto extents = t.align(operands);
  Traced result{
      (isUnsigned ? emitUnsigned : emitBinary)(t, op, operands[0].value, operands[1].value),
      extents};
  return t.wrap(compares ? result : t.convert(result, element));
}

dsl::Value dsl::detail::apply(Op op, const Term &operand) {
  Tracer &t = Tracer::at(operand.site);
  Traced x = t.read(operand);
  if (!isFloat(x.element()) && llvm::is_contained({Op::Floor, Op::Ceil, Op::Round}, op))
    return t.wrap(x);
  x = t.convert(x, t.promoted(x.element()));
  bool real = isFloat(x.element());
  if (op == Op::Not && real)
    t.fail("~ needs integers, not {0}", t.describe(x.value.getType()));
  if (op == Op::Not)
    return apply(Op::Xor, operand, t.wrap(t.readAs(Term(-1), x.element())));
  if (op == Op::Neg && real)
    return t.wrap({t.make<mlir::arith::NegFOp>(x.value), x.extents});
  // Every dtype holds `false`, whereas a 0 would make a bool an i64.
  if (op == Op::Neg)
    return apply(Op::Sub, {false, operand.site}, operand);
  if (op == Op::Abs && real)
    return t.wrap({t.make<mlir::math::AbsFOp>(x.value), x.extents});
  if (op == Op::Abs && x.element().isUnsignedInteger())
    return t.wrap(x);
  if (op == Op::Abs)
    return apply(Op::Max, operand, apply(Op::Neg, operand));

  bool isFast = op == Op::FastExp2 || op == Op::FastRcp;
  mlir::Type computed = isFast ? t.builder.getF32Type() : t.realType(x.element());
  Traced result{emitFunction(t, op, t.readAs(operand, computed).value), x.extents};
  return t.wrap(real ? t.convert(result, x.element()) : result);
}

dsl::Value dsl::where(const Term &condition, const Term &ifTrue, const Term &ifFalse) {
  Tracer &t = Tracer::at(condition.site);
  Traced chooser = t.readCondition(condition, "the condition of hl::where");
  mlir::Type element = t.commonType(ifTrue, ifFalse);
  Traced operands[] = {chooser, t.readAs(ifTrue, element), t.readAs(ifFalse, element)};
  auto extents = t.align(operands);
  return t.wrap(
      {t.make<mlir::arith::SelectOp>(operands[0].value, operands[1].value, operands[2].value),
       extents});
}

void dsl::detail::inlinePtx(Name text, const DType *dtypes, Value *results, int count,
                            std::initializer_list<Term> inputs) {
  Tracer &t = Tracer::at(text.site);
  auto operands = llvm::map_to_vector(inputs, [&](const Term &term) { return t.read(term); });
  auto extents = t.align(operands);
  auto values = llvm::map_to_vector(operands, [](const Traced &x) { return x.value; });
  llvm::SmallVector<mlir::Type> types;
  for (DType dtype : llvm::ArrayRef(dtypes, count))
    types.push_back(values.empty() ? t.typeOf(dtype)
                                   : tilec::hl::withElement(values[0].getType(), t.typeOf(dtype)));
  if (auto fault = tilec::hl::InlinePtxOp::fault(text.text, types, mlir::ValueRange(values)))
    t.fail("this PTX {0}", *fault);
  if (std::optional<llvm::StringRef> opcode = firstEffect(text.text))
    t.fail("this PTX has '{0}', but hl::inlinePtx can only compute its results: it may be moved or "
           "repeated, and is dropped if they are unused",
           *opcode);
  auto op = t.make<tilec::hl::InlinePtxOp>(types, text.text, values);
  for (int i = 0; i < count; ++i)
    results[i] = t.wrap({op.getResult(i), extents});
}

void dsl::detail::print(Name label, std::initializer_list<Term> values) {
  Tracer &t = Tracer::at(label.site);
  if (t.scope == 0)
    t.fail("hl::print runs on the device, so it must be inside an hl::tile or hl::grid loop");
  auto operands = llvm::map_to_vector(values, [&](const Term &term) {
    mlir::Type element = t.read(term).element();
    if (isFloat(element))
      return t.readAs(term, t.realType(element));
    return t.readAs(term, t.typeOf(element.isUnsignedInteger(64) ? u64 : i64));
  });
  auto extents = t.align(operands);
  auto axes = operands[0].axes();
  auto tiles = llvm::map_to_vector(operands, [&](auto &x) { return t.broadcast(x, axes).value; });
  t.make<tilec::hl::PrintOp>(label.text, tiles, t.extentOperands(extents, axes));
}

void dsl::expect(const Term &condition, const char *message) {
  Tracer &t = Tracer::at(condition.site);
  if (t.scope == 0)
    t.fail("hl::expect runs on the device, so it must be inside an hl::tile or hl::grid loop; "
           "hl::require states a condition on sizes");
  Traced holds = t.readCondition(condition, "the condition of hl::expect");
  if (!tilec::hl::isTile(holds.value))
    holds = t.broadcast(holds, {});
  const Scope *outermost = &t.scopes[t.scope];
  while (outermost->parent != 0)
    outermost = &t.scopes[outermost->parent];
  llvm::SmallVector<mlir::Value> tile;
  if (auto grid = mlir::dyn_cast<tilec::hl::LoopOp>(outermost->op))
    llvm::append_range(tile, grid.getIds());
  t.make<tilec::hl::ExpectOp>(holds.value, message, t.extentOperands(holds.extents, holds.axes()),
                              tile, /*on_gpu=*/false);
}

dsl::Value dsl::Value::to(DType dtype, Site site) const {
  Tracer &t = Tracer::at(site);
  return t.wrap(t.readAs(*this, t.typeOf(dtype)));
}

dsl::DType dsl::Value::dtype(Site site) const {
  return static_cast<DType>(*tilec::hl::dtypeOf(Tracer::at(site).read(*this).element()));
}

int64_t dsl::specialize(const Term &size) {
  Tracer &t = Tracer::at(size.site);
  const char *what = "the size given to hl::specialize";
  return t.fixedValue(t.readIndex(size, what), what);
}
