// The tilec language. A kernel is C++23 that runs once, at compile time, and records a program:
//
//   HL_KERNEL(scale) {
//     auto [N] = hl::dims("N");
//     auto x = hl::inout("x", hl::f32, {N});
//     for (auto i : hl::tile(N))
//       x[i] = x[i] * 2;
//   }
//
// docs/language.md has the rules. Everything here is a thin handle on state that the compiler
// keeps, and only light standard headers are included, because each compile parses this one.
#pragma once

#if !defined(__cpp_multidimensional_subscript) && !defined(TILEC_TRACER)
#error "tilec kernels need C++23's x[a, b]: use g++ 12, clang 15 or later, with -std=c++2b"
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <type_traits>
#include <utility>

namespace hl {

enum class DType { F32, F16, BF16, I32, I64, Bool };
inline constexpr DType f32 = DType::F32, f16 = DType::F16, bf16 = DType::BF16, i32 = DType::I32,
                       i64 = DType::I64, boolean = DType::Bool;

/// How `dot` multiplies f32 operands.
enum class Precision { Ieee, Tf32x3, Bf16x3, Tf32 };
inline constexpr Precision ieee = Precision::Ieee, tf32x3 = Precision::Tf32x3,
                           bf16x3 = Precision::Bf16x3, tf32 = Precision::Tf32;

/// The subscript that takes a whole axis.
inline constexpr struct All {
} all;
/// The subscript that adds an axis of size 1.
inline constexpr struct NewAxis {
} newaxis;
/// The block size that the config chooses.
inline constexpr struct Tuned {
} tuned;

inline constexpr float inf = __builtin_huge_valf();

class Value;
class Range;
class Tensor;
struct Span;

namespace detail {

using Site = std::source_location;

template <typename T>
concept Literal = std::is_arithmetic_v<T>;

/// Anything that a kernel hands to the tracer, with the line that did so. Operators cannot have
/// defaulted parameters, so the line arrives through the conversion to one of the types below.
struct Term {
  enum class Kind { Value, Integer, Real, Bool, Range, Span, All, NewAxis, Tuned };

  Term(Kind kind, int64_t integer, Site site) : kind(kind), integer(integer), site(site) {}
  Term(const Value &value, Site site = Site::current());
  template <Literal T>
  Term(T literal, Site site = Site::current()) : site(site) {
    if constexpr (std::is_floating_point_v<T>) {
      kind = Kind::Real;
      real = literal;
    } else {
      kind = std::is_same_v<T, bool> ? Kind::Bool : Kind::Integer;
      integer = literal;
    }
  }

  Kind kind;
  /// The literal, or the number of the variable or range.
  int64_t integer = 0;
  double real = 0;
  Site site;
};

/// A value or a literal.
using Operand = Term;

/// An entry of a tile's shape: a size or a range.
struct Extent : Term {
  using Term::Term;
  Extent(const Range &range, Site site = Site::current());
};

struct Subscript : Extent {
  using Extent::Extent;
  Subscript(All, Site site = Site::current()) : Extent(Kind::All, 0, site) {}
  Subscript(NewAxis, Site site = Site::current()) : Extent(Kind::NewAxis, 0, site) {}
};

/// What a loop runs over: a length or a span.
struct Bound : Term {
  using Term::Term;
  Bound(const Span &span, Site site = Site::current());
};

struct Block : Term {
  using Term::Term;
  Block(Tuned, Site site = Site::current()) : Term(Kind::Tuned, 0, site) {}
};

struct Name {
  Name(const char *text, Site site = Site::current()) : text(text), site(site) {}
  const char *text;
  Site site;
};

/// Marks a number as that of something the tracer has made.
struct Handle {
  int id;
};

enum class Op {
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  FloorDiv,
  CeilDiv,
  Max,
  Min,
  And,
  Or,
  Xor,
  Eq,
  Ne,
  Lt,
  Le,
  Gt,
  Ge,
  Neg,
  Not,
  Abs,
  Exp,
  Exp2,
  Log,
  Sqrt,
  Rsqrt,
  Tanh,
};

Value apply(Op op, const Operand &operand);
Value apply(Op op, const Operand &left, const Operand &right);
Value dim(Name name);
int64_t integerOption(Name name, int64_t fallback, int64_t least, int64_t most);
bool boolOption(Name name, bool fallback);
double realOption(Name name, double fallback);
bool registerKernel(Name name, void (*body)());
int traceMain(int argc, char **argv);

} // namespace detail

// Values --------------------------------------------------------------------------------------

#define HL_COMPOUND(op, name)                                                                      \
  Value &operator op(const detail::Operand &other) & {                                             \
    return *this = detail::apply(detail::Op::name, {*this, other.site}, other);                    \
  }

/// A variable that holds a scalar or a tile.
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

  Value &operator=(const Value &other) &;
  template <detail::Literal T>
  Value &operator=(T literal) & {
    assign({literal, detail::Site()});
    return *this;
  }
  HL_COMPOUND(+=, Add)
  HL_COMPOUND(-=, Sub)
  HL_COMPOUND(*=, Mul)
  HL_COMPOUND(/=, Div)

  DType dtype(detail::Site site = detail::Site::current()) const;
  /// Converts each element, rounding to nearest even. Floats become integers by truncation.
  Value to(DType dtype, detail::Site site = detail::Site::current()) const;
  /// Swaps the last two axes.
  Value T(detail::Site site = detail::Site::current()) const;

#ifdef __cpp_multidimensional_subscript
  template <typename... Rest>
  Value operator[](const detail::Subscript &first, const Rest &...rest) const {
    return subscript({first, rest...});
  }
#endif

  template <typename Never = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<Never>,
                  "a traced value is not known while the kernel is traced, so C++ cannot branch on "
                  "it: use hl::where, or hl::specialize for a size");
    return false;
  }

private:
  friend struct detail::Term;
  void assign(const detail::Operand &other);
  Value subscript(std::initializer_list<detail::Subscript> subscripts) const;

  int id;
};

#undef HL_COMPOUND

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
HL_UNARY(operator-, Neg)
HL_UNARY(operator~, Not)
HL_UNARY(abs, Abs)
HL_UNARY(exp, Exp)
HL_UNARY(exp2, Exp2)
HL_UNARY(log, Log)
HL_UNARY(sqrt, Sqrt)
HL_UNARY(rsqrt, Rsqrt)
HL_UNARY(tanh, Tanh)

#undef HL_UNARY
#undef HL_BINARY

namespace detail {
Value isTrue(const auto &x) { return apply(Op::Ne, Operand(x, {}), false); }
} // namespace detail

// These take a Value itself. Through an Operand they would match no better than C++'s own, which
// convert it to bool. Unlike those, they evaluate both sides.
inline Value operator!(const Value &x) { return detail::Operand(x, {}) == false; }
template <typename A, typename B>
  requires std::is_base_of_v<Value, A> || std::is_base_of_v<Value, B>
Value operator&&(const A &a, const B &b) {
  return detail::Operand(detail::isTrue(a), {}) & detail::isTrue(b);
}
template <typename A, typename B>
  requires std::is_base_of_v<Value, A> || std::is_base_of_v<Value, B>
Value operator||(const A &a, const B &b) {
  return detail::Operand(detail::isTrue(a), {}) | detail::isTrue(b);
}

inline Value clamp(const detail::Operand &x, const detail::Operand &low,
                   const detail::Operand &high) {
  return minimum({maximum(x, low), x.site}, high);
}

/// Selects lane by lane. What is on the side not chosen has no effect, even a NaN.
Value where(const detail::Operand &condition, const detail::Operand &ifTrue,
            const detail::Operand &ifFalse);

Value full(std::initializer_list<detail::Extent> shape, const detail::Operand &value, DType dtype);
inline Value zeros(std::initializer_list<detail::Extent> shape, DType dtype = f32,
                   detail::Site site = detail::Site::current()) {
  return full(shape, {0, site}, dtype);
}

/// A negative axis counts from the last.
Value sum(const detail::Operand &x, int axis);
Value amax(const detail::Operand &x, int axis);
Value amin(const detail::Operand &x, int axis);

/// `acc + a @ b`, in f32.
Value dot(const detail::Operand &a, const detail::Operand &b);
Value dot(const detail::Operand &a, const detail::Operand &b, Precision precision);
Value dot(const detail::Operand &a, const detail::Operand &b, const detail::Operand &acc);
Value dot(const detail::Operand &a, const detail::Operand &b, const detail::Operand &acc,
          Precision precision);

// Ranges and loops ----------------------------------------------------------------------------

/// Consecutive indices: one tile of a loop, or a slice.
class Range {
public:
  explicit Range(detail::Handle handle) : number(handle.id) {}

  Value begin(detail::Site site = detail::Site::current()) const;
  /// Clipped to the loop's end.
  Value end(detail::Site site = detail::Site::current()) const;
  /// Each index, as a tile.
  Value index(detail::Site site = detail::Site::current()) const;
  /// Which of the loop's tiles this is, from 0.
  Value id(detail::Site site = detail::Site::current()) const;

  /// The same valid lanes, moved.
  friend Range operator+(const Range &range, const detail::Operand &by) { return range.moved(by); }
  friend Range operator+(const detail::Operand &by, const Range &range) { return range.moved(by); }
  friend Range operator-(const Range &range, const detail::Operand &by) {
    return range.moved({detail::apply(detail::Op::Neg, by), by.site});
  }

private:
  friend struct detail::Extent;
  Range moved(const detail::Operand &by) const;

  int number;
};

inline detail::Extent::Extent(const Range &range, Site site)
    : Term(Kind::Range, range.number, site) {}

/// `length` indices from `begin`. The length must be fixed.
Range slice(const detail::Operand &begin, const detail::Operand &length);

struct Span {
  detail::Handle handle;
};

/// The indices from `begin` up to `end`, for a loop to run over.
Span span(const detail::Operand &begin, const detail::Operand &end);

inline detail::Bound::Bound(const Span &span, Site site) : Term(Kind::Span, span.handle.id, site) {}

namespace detail {

/// A run-time loop, whose C++ body runs once.
class LoopBase {
public:
  /// Without `blocks`, each is `block`.
  LoopBase(const Bound *bounds, const Block *blocks, int count, const Block &block);
  LoopBase(const LoopBase &) = delete;
  ~LoopBase();

protected:
  void enter();
  void leave();
  Range range(int axis) const;

private:
  int id;
};

/// Each trip gets one `Item`, a Range or its first index, for each of `N` axes. `Bare` drops the
/// array around a single one.
template <typename Item, std::size_t N, bool Bare = false>
class Loop : LoopBase {
public:
  using LoopBase::LoopBase;

  struct Iterator {
    auto operator*() const {
      return [this]<std::size_t... Axes>(std::index_sequence<Axes...>) {
        if constexpr (Bare)
          return loop->item(0);
        else
          return std::array<Item, N>{loop->item(Axes)...};
      }(std::make_index_sequence<N>());
    }
    void operator++() {
      loop->leave();
      loop = nullptr;
    }
    bool operator!=(const Iterator &other) const { return loop != other.loop; }

    Loop *loop;
  };

  Iterator begin() {
    enter();
    return {this};
  }
  Iterator end() { return {nullptr}; }

private:
  Item item(int axis) const {
    if constexpr (std::is_same_v<Item, Range>)
      return range(axis);
    else
      return range(axis).begin(Site());
  }
};

} // namespace detail

/// Loops over tiles. An outermost loop is a grid launch, and an inner one is sequential.
inline detail::Loop<Range, 1, true> tile(const detail::Bound &bound,
                                         const detail::Block &block = tuned) {
  return {&bound, nullptr, 1, block};
}
template <std::size_t N>
detail::Loop<Range, N> tile(const detail::Bound (&bounds)[N]) {
  return {bounds, nullptr, N, tuned};
}
template <std::size_t N>
detail::Loop<Range, N> tile(const detail::Bound (&bounds)[N], const detail::Block (&blocks)[N]) {
  return {bounds, blocks, N, tuned};
}

/// Loops over single indices.
inline detail::Loop<Value, 1, true> grid(const detail::Bound &bound) {
  return {&bound, nullptr, 1, 1};
}
template <std::size_t N>
detail::Loop<Value, N> grid(const detail::Bound (&bounds)[N]) {
  return {bounds, nullptr, N, 1};
}

// Tensors -------------------------------------------------------------------------------------

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-derived-method-shadowing-base-method): `op` is
// an operator's name, and only the overload for temporaries is added.
#define HL_COMPOUND(op, name)                                                                      \
  using Value::operator op;                                                                        \
  void operator op(const detail::Operand &other) && {                                              \
    store({detail::apply(detail::Op::name, {*this, other.site}, other), other.site});              \
  }

/// What subscripting a tensor gives: the loaded value. Assigning to the subscript itself stores.
/// Once it has a name, it is a variable like any other.
class Access : public Value {
public:
  Access(detail::Handle value, detail::Handle place) : Value(value), place(place.id) {}
  Access(const Access &other, detail::Site site = detail::Site::current()) : Value(other, site) {}

  using Value::operator=;
  Access &operator=(const Access &other) & {
    Value::operator=(other);
    return *this;
  }
  void operator=(const detail::Operand &value) && { store(value); }
  HL_COMPOUND(+=, Add)
  HL_COMPOUND(-=, Sub)
  HL_COMPOUND(*=, Mul)
  HL_COMPOUND(/=, Div)

private:
  void store(const detail::Operand &value) const;

  int place = -1;
};

#undef HL_COMPOUND
// NOLINTEND(bugprone-macro-parentheses, bugprone-derived-method-shadowing-base-method)

/// An argument in global memory, or a view of one. A default one is absent, and tests false.
class Tensor {
public:
  Tensor() = default;
  explicit Tensor(detail::Handle handle) : id(handle.id) {}
  explicit operator bool() const { return id >= 0; }

  DType dtype(detail::Site site = detail::Site::current()) const;
  /// The same elements under another shape.
  Tensor view(std::initializer_list<detail::Operand> shape,
              detail::Site site = detail::Site::current()) const;

#ifdef __cpp_multidimensional_subscript
  template <typename... Rest>
  Access operator[](const detail::Subscript &first, const Rest &...rest) const {
    return subscript({first, rest...});
  }
#endif

private:
  friend void sample(const Tensor &, const struct Distribution &);
  Access subscript(std::initializer_list<detail::Subscript> subscripts) const;

  int id = -1;
};

// The signature -------------------------------------------------------------------------------

/// Names sizes. One that `--set` gives is a constant; the others are read off the tensors.
template <typename... Rest>
std::array<Value, 1 + sizeof...(Rest)> dims(detail::Name first, Rest... rest) {
  return {detail::dim(first), detail::dim({rest, first.site})...};
}

/// The value of a size, which must be fixed.
int64_t specialize(const detail::Operand &size);

/// A condition on sizes, which every launch checks.
void require(const detail::Operand &condition, const char *message);

/// A choice that `--set name=value` makes while tracing.
DType option(detail::Name name, DType fallback);
template <detail::Literal T>
T option(detail::Name name, T fallback) {
  if constexpr (std::is_same_v<T, bool>) {
    return detail::boolOption(name, fallback);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(detail::realOption(name, fallback));
  } else {
    constexpr int bits = 8 * sizeof(T) - std::is_signed_v<T>;
    constexpr int64_t most = bits < 63 ? INT64_MAX >> (63 - bits) : INT64_MAX;
    return static_cast<T>(
        detail::integerOption(name, fallback, std::is_signed_v<T> ? ~most : 0, most));
  }
}

Tensor input(detail::Name name, DType dtype, std::initializer_list<detail::Operand> shape);
Tensor output(detail::Name name, DType dtype, std::initializer_list<detail::Operand> shape);
Tensor inout(detail::Name name, DType dtype, std::initializer_list<detail::Operand> shape);
Value scalar(detail::Name name, DType dtype);

/// How `check` and `bench` draw an argument's elements.
struct Distribution {
  enum class Kind { Normal, Uniform };

  /// Running sums of the draws along `axis`, starting afresh every `period` elements if given.
  Distribution cumsum(int axis, int64_t period = 0) const {
    return {kind, first, second, site, true, axis, period};
  }

  Kind kind;
  Value first, second;
  detail::Site site;
  bool summed = false;
  int axis = 0;
  int64_t period = 0;
};

inline Distribution normal(const Value &mean, const Value &deviation,
                           detail::Site site = detail::Site::current()) {
  return {Distribution::Kind::Normal, mean, deviation, site};
}
/// From `low` up to, but not including, `high`.
inline Distribution uniform(const Value &low, const Value &high,
                            detail::Site site = detail::Site::current()) {
  return {Distribution::Kind::Uniform, low, high, site};
}

/// Says what valid data for an argument looks like. It has no effect on the compiled kernel.
void sample(const Tensor &tensor, const Distribution &distribution);
void sample(const Value &scalar, const Distribution &distribution);

} // namespace hl

#define HL_KERNEL(name)                                                                            \
  static void hlKernel_##name();                                                                   \
  [[maybe_unused]] static const bool hlRegistered_##name =                                         \
      ::hl::detail::registerKernel(#name, hlKernel_##name);                                        \
  static void hlKernel_##name()

// tilec builds a kernel file into a program that traces it.
#ifdef TILEC_TRACE_MAIN
int main(int argc, char **argv) { return hl::detail::traceMain(argc, argv); }
#endif
