// Variables, and what is computed elementwise.
#pragma once

#include "terms.h"

namespace hl {

// NOLINTBEGIN(bugprone-macro-parentheses): `op` is an operator's name.
#define HL_COMPOUND(op, name)                                                                      \
  Value &operator op(const detail::Operand &other) & {                                             \
    return *this = detail::apply(detail::Op::name, {*this, other.site}, other);                    \
  }                                                                                                \
  void operator op(const detail::Operand &other) && {                                              \
    store({detail::apply(detail::Op::name, {*this, other.site}, other), other.site});              \
  }

/// A variable that holds a scalar or a tile.
///
/// A subscript gives one too. Assigning to the subscript itself stores to the tensor or updates the
/// tile. Once it has a name, it is a variable like any other.
class Value {
public:
  Value();
  Value(const Value &other, detail::Site site = detail::Site::current());
  template <detail::Literal T>
  Value(T literal, detail::Site site = detail::Site::current()) : Value() {
    assign({literal, site});
  }
  explicit Value(detail::Handle handle) : id(handle.id) {}
  ~Value();

  /// Making the parameter is what tells the tracer the assignment's line.
  Value &operator=(Value other) &;
  void operator=(const detail::Operand &value) && { store(value); }
  HL_COMPOUND(+=, Add)
  HL_COMPOUND(-=, Sub)
  HL_COMPOUND(*=, Mul)
  HL_COMPOUND(/=, Div)
  HL_COMPOUND(%=, Rem)
  HL_COMPOUND(&=, And)
  HL_COMPOUND(|=, Or)
  HL_COMPOUND(^=, Xor)
  HL_COMPOUND(<<=, Shl)
  HL_COMPOUND(>>=, Shr)

  DType dtype(detail::Site site = detail::Site::current()) const;
  /// Converts each element, rounding to nearest even. Floats become integers by truncation.
  Value to(DType dtype, detail::Site site = detail::Site::current()) const;
  /// Swaps the last two axes.
  Value T(detail::Site site = detail::Site::current()) const;

#ifdef __cpp_multidimensional_subscript
  template <typename... Rest>
  Value operator[](const detail::Subscript &first, const Rest &...rest) & {
    return subscript({first, rest...}, /*assignable=*/true);
  }
  template <typename... Rest>
  Value operator[](const detail::Subscript &first, const Rest &...rest) const & {
    return subscript({first, rest...}, /*assignable=*/false);
  }
#endif

  template <typename Never = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<Never>,
                  "a traced value is not known while the kernel is traced, so C++ cannot branch on "
                  "it: use hl::where, hl::when or hl::whileLoop, or hl::specialize for a size");
    return false;
  }

private:
  friend struct detail::Term;
  void assign(const detail::Operand &other);
  void store(const detail::Operand &value) const;
  Value subscript(std::initializer_list<detail::Subscript> subscripts, bool assignable) const;

  int id;
};

#undef HL_COMPOUND
// NOLINTEND(bugprone-macro-parentheses)

/// What subscripting a tensor gives.
using Access = Value;

inline detail::Term::Term(const Value &value, Site site) : Term(Kind::Value, value.id, site) {}

#define HL_UNARY(function, name)                                                                   \
  inline Value function(const detail::Operand &x) { return detail::apply(detail::Op::name, x); }
#define HL_BINARY(function, name)                                                                  \
  inline Value function(const detail::Operand &a, const detail::Operand &b) {                      \
    return detail::apply(detail::Op::name, a, b);                                                  \
  }

HL_BINARY(operator+, Add)
HL_BINARY(operator-, Sub)
HL_BINARY(operator*, Mul)
HL_BINARY(operator/, Div)
HL_BINARY(operator%, Rem)
HL_BINARY(operator&, And)
HL_BINARY(operator|, Or)
HL_BINARY(operator^, Xor)
HL_BINARY(operator<<, Shl)
HL_BINARY(operator>>, Shr)
HL_BINARY(operator==, Eq)
HL_BINARY(operator!=, Ne)
HL_BINARY(operator<, Lt)
HL_BINARY(operator<=, Le)
HL_BINARY(operator>, Gt)
HL_BINARY(operator>=, Ge)
HL_BINARY(floordiv, FloorDiv)
HL_BINARY(cdiv, CeilDiv)
HL_BINARY(maximum, Max)
HL_BINARY(minimum, Min)
HL_BINARY(pow, Pow)
HL_UNARY(operator-, Neg)
HL_UNARY(operator~, Not)
HL_UNARY(abs, Abs)
HL_UNARY(exp, Exp)
HL_UNARY(exp2, Exp2)
/// One instruction: results below 2^-126 are flushed to zero.
HL_UNARY(fastExp2, FastExp2)
HL_UNARY(expm1, Expm1)
HL_UNARY(log, Log)
HL_UNARY(log2, Log2)
HL_UNARY(log1p, Log1p)
HL_UNARY(sqrt, Sqrt)
HL_UNARY(rsqrt, Rsqrt)
/// 1 / x in one instruction, to one unit in the last place. Subnormal numbers count as zero.
HL_UNARY(fastRcp, FastRcp)
HL_UNARY(tanh, Tanh)
HL_UNARY(erf, Erf)
HL_UNARY(sin, Sin)
HL_UNARY(cos, Cos)
HL_UNARY(floor, Floor)
HL_UNARY(ceil, Ceil)
/// To the nearest integer, and to the even one from half way.
HL_UNARY(round, Round)

#undef HL_UNARY
#undef HL_BINARY

inline Value operator+(const detail::Operand &x) { return x * 1; }

// These take a Value itself. Through an Operand they would match no better than C++'s own, which
// convert it to bool. Unlike those, they evaluate both sides.
// NOLINTBEGIN(performance-unnecessary-value-param): the copy tells the tracer the line.
inline Value operator!(Value x) { return x == false; }
template <typename A, typename B>
  requires std::is_same_v<Value, A> || std::is_same_v<Value, B>
Value operator&&(A a, B b) {
  return (detail::Operand(a) != false) & (detail::Operand(b) != false);
}
template <typename A, typename B>
  requires std::is_same_v<Value, A> || std::is_same_v<Value, B>
Value operator||(A a, B b) {
  return (detail::Operand(a) != false) | (detail::Operand(b) != false);
}
// NOLINTEND(performance-unnecessary-value-param)

inline Value clamp(const detail::Operand &x, const detail::Operand &low,
                   const detail::Operand &high) {
  return minimum(maximum(x, low), high);
}
inline Value relu(const detail::Operand &x) { return maximum(x, 0); }
inline Value isnan(const detail::Operand &x) { return detail::apply(detail::Op::Ne, x, x); }
/// fastExp2(x * log2(e)): two instructions, where `exp` takes eight.
Value fastExp(const detail::Operand &x);
Value sigmoid(const detail::Operand &x);
Value silu(const detail::Operand &x);
Value softplus(const detail::Operand &x);

/// Selects elementwise. What is on the side not chosen has no effect, even a NaN.
Value where(const detail::Operand &condition, const detail::Operand &ifTrue,
            const detail::Operand &ifFalse);

/// The same bits as another dtype. A narrower one adds a last axis for the parts of each element,
/// lowest first, and a wider one takes such an axis away.
Value bitcast(const detail::Operand &x, DType dtype);

/// Number `offset` of the Philox4x32-10 stream that `seed` names, as an i32.
Value randomBits(const detail::Operand &seed, const detail::Operand &offset);
/// That number as an f32 from 0 up to, but not including, 1.
Value rand(const detail::Operand &seed, const detail::Operand &offset);
/// A standard normal f32, made of numbers `2 * offset` and `2 * offset + 1`.
Value randn(const detail::Operand &seed, const detail::Operand &offset);

namespace detail {
void inlinePtx(Name text, const DType *dtypes, Value *results, int count,
               std::initializer_list<Operand> inputs);
} // namespace detail

/// Runs PTX on each element. `$0` is the result, and `$1`, `$2` and so on are the inputs.
inline Value inlinePtx(detail::Name text, DType dtype,
                       std::initializer_list<detail::Operand> inputs) {
  Value result;
  detail::inlinePtx(text, &dtype, &result, 1, inputs);
  return result;
}
/// Likewise with several results, which are numbered before the inputs.
template <std::size_t N>
std::array<Value, N> inlinePtx(detail::Name text, const DType (&dtypes)[N],
                               std::initializer_list<detail::Operand> inputs) {
  std::array<Value, N> results;
  detail::inlinePtx(text, dtypes, results.data(), N, inputs);
  return results;
}

/// At run time, ends the kernel with an error if a valid element of `condition` is false. A GPU
/// tests it only if the config has `expect_on_gpu`.
void expect(const detail::Operand &condition, const char *message);

namespace detail {
void print(Name label, std::initializer_list<Operand> values);
} // namespace detail

/// At run time, prints a line for each valid element of the values, which broadcast together.
template <typename... Rest>
void print(detail::Name label, const detail::Operand &first, const Rest &...rest) {
  detail::print(label, {first, rest...});
}

} // namespace hl
