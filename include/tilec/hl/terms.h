// The language's constants, and the forms in which a kernel's calls reach the tracer.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <type_traits>
#include <utility>

namespace hl {

// clang-format off
enum class DType {
  F32, F16, BF16, I32, I64, Bool, I8, U8, E4M3, E5M2, I16, U16, U32, U64, F64, E8M0, E2M1,
};
// clang-format on
inline constexpr DType f32 = DType::F32, f16 = DType::F16, bf16 = DType::BF16, i32 = DType::I32,
                       i64 = DType::I64, boolean = DType::Bool, i8 = DType::I8, u8 = DType::U8,
                       e4m3 = DType::E4M3, e5m2 = DType::E5M2, i16 = DType::I16, u16 = DType::U16,
                       u32 = DType::U32, u64 = DType::U64, f64 = DType::F64, e8m0 = DType::E8M0,
                       e2m1 = DType::E2M1;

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
/// The block of an axis that is walked an index at a time, and gives scalars rather than ranges.
inline constexpr struct Each {
} each;

namespace detail {
/// What `keepdim` and `reverse` are: true as a bool, but no number, so that neither is an axis.
struct Set {
  template <typename T>
    requires std::is_same_v<T, bool>
  constexpr operator T() const {
    return true;
  }
};
} // namespace detail

/// For a reduction: its axis stays, with size 1.
inline constexpr struct KeepDim : detail::Set {
} keepdim;
/// For a scan: it runs from the last element to the first.
inline constexpr struct Reverse : detail::Set {
} reverse;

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
      integer = static_cast<int64_t>(literal);
      exceedsI64 = std::is_unsigned_v<T> && integer < 0;
    }
  }

  Kind kind;
  /// The literal, or the number of the variable. For a range or span, that variable is its start.
  int64_t integer = 0;
  /// The number of the record of a range's elements, or of the variable that is a span's end.
  int64_t second = 0;
  double real = 0;
  /// The literal is unsigned and 2^63 or more, and `integer` has its bits.
  bool exceedsI64 = false;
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
  template <typename Never = void>
  Block(Each) : Term(1) {
    static_assert(!std::is_void_v<Never>, "an axis can have hl::each only among several: a loop "
                                          "over single indices is hl::grid(N)");
  }
};

struct Name {
  Name(const char *text, Site site = Site::current()) : text(text), site(site) {}
  const char *text;
  Site site;
};

/// A parameter that counts an axis.
struct AxisNumber {
  template <typename T>
  AxisNumber(T given) {
    constexpr bool isInteger =
        std::is_convertible_v<T, int> && !std::is_floating_point_v<T> && !std::is_same_v<T, bool>;
    static_assert(isInteger, "an axis is a C++ integer, and comes before hl::keepdim or "
                             "hl::reverse, as in hl::sum(x, -1, hl::keepdim)");
    if constexpr (isInteger)
      number = given;
  }
  operator int() const { return number; }

  int number = 0;
};

/// A parameter that takes the constant of type `Meaning`, or a bool.
template <typename Meaning>
struct Flag {
  template <typename T>
  Flag(T given) : isSet(given) {
    static_assert(std::is_same_v<T, Meaning> || std::is_same_v<T, bool>,
                  "a flag is hl::keepdim for a reduction, hl::reverse for a scan, or a bool; each "
                  "call takes one axis");
  }
  operator bool() const { return isSet; }

  bool isSet;
};

/// An array, vector or the like of variables.
template <typename T>
concept Values = requires(const T &list, const Value *first) {
  first = std::data(list);
  std::size(list);
};

/// Marks a number as that of something the tracer has made.
struct Handle {
  int id;
};

// clang-format off
enum class Op {
  Add, Sub, Mul, Div, Rem, FloorDiv, CeilDiv, Max, Min, Pow, And, Or, Xor, Shl, Shr,
  Eq, Ne, Lt, Le, Gt, Ge, Neg, Not, Abs,
  Exp, Exp2, FastExp2, Expm1, Log, Log2, Log1p, Sqrt, Rsqrt, Tanh, Erf, Sin, Cos, Floor, Ceil, Round,
  FastRcp,
};
// clang-format on

Value apply(Op op, const Operand &operand);
Value apply(Op op, const Operand &left, const Operand &right);
/// The number of the innermost loop or condition that is being traced, or 0.
int currentScope();
/// Whether a variable got its value outside that one.
bool isOuter(const Value &value);
bool isOuter(const Range &range);
bool isOuter(const Tensor &tensor);
Value dim(Name name);
int64_t integerOption(Name name, int64_t fallback, int64_t least, int64_t most);
bool boolOption(Name name, bool fallback);
double realOption(Name name, double fallback, bool isSingle);
bool registerKernel(Name name, void (*body)());
int traceMain(int argc, char **argv);

} // namespace detail

} // namespace hl
