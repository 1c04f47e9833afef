// Ranges, and the loops and conditions that act at run time.
#pragma once

#include "values.h"

namespace hl {

/// Consecutive indices: one tile of a loop, or a slice. Its start is a variable like any other, so
/// a loop can carry it.
class Range {
public:
  Range(detail::Handle start, detail::Handle lanes) : start(start), lanes(lanes.id) {}
  Range(const Range &other, detail::Site site = detail::Site::current())
      : start(other.start, site), lanes(other.lanes) {}
  /// Making the parameter is what tells the tracer the assignment's line.
  Range &operator=(Range other);

  Value begin(detail::Site site = detail::Site::current()) const;
  /// Clipped to the loop's end.
  Value end(detail::Site site = detail::Site::current()) const;
  /// Each index, as a tile.
  Value index(detail::Site site = detail::Site::current()) const;
  /// Which of the loop's tiles this is, from 0.
  Value id(detail::Site site = detail::Site::current()) const;

  /// The same valid elements, moved.
  friend Range operator+(const Range &range, const detail::Operand &by) {
    return range.moved(detail::Op::Add, by);
  }
  friend Range operator+(const detail::Operand &by, const Range &range) { return range + by; }
  friend Range operator-(const Range &range, const detail::Operand &by) {
    return range.moved(detail::Op::Sub, by);
  }
  Range &operator+=(const detail::Operand &by) & { return *this = *this + by; }
  Range &operator-=(const detail::Operand &by) & { return *this = *this - by; }

private:
  friend struct detail::Extent;
  friend bool detail::isOuter(const Range &);
  Range moved(detail::Op direction, const detail::Operand &by) const;

  Value start;
  int lanes;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `op` is an operator's name.
#define HL_NOT_ON_RANGES(op)                                                                       \
  template <typename A, typename B>                                                                \
    requires std::is_same_v<A, Range> || std::is_same_v<B, Range>                                  \
  Value operator op(const A &, const B &) {                                                        \
    static_assert(std::is_void_v<A>, "a range can only be moved, with + and -: compute with its "  \
                                     "index(), a tile, or its begin(), a scalar");                 \
    return {};                                                                                     \
  }
HL_NOT_ON_RANGES(*)
HL_NOT_ON_RANGES(/)
HL_NOT_ON_RANGES(%)
HL_NOT_ON_RANGES(==)
HL_NOT_ON_RANGES(<)
HL_NOT_ON_RANGES(<=)
HL_NOT_ON_RANGES(>)
HL_NOT_ON_RANGES(>=)
#undef HL_NOT_ON_RANGES
// NOLINTEND(bugprone-macro-parentheses)

inline detail::Extent::Extent(const Range &range, Site site) : Term(range.start, site) {
  kind = Kind::Range;
  second = range.lanes;
}

/// `length` indices from `begin`. The length must be fixed, or an `hl::blockSize`.
Range slice(const detail::Operand &begin, const detail::Operand &length);

struct Span {
  Value begin, end;
};

/// The indices from `begin` up to `end`, for a loop to run over.
Span span(const detail::Operand &begin, const detail::Operand &end);

inline detail::Bound::Bound(const Span &span, Site site) : Term(span.begin, site) {
  kind = Kind::Span;
  second = Term(span.end).integer;
}

namespace detail {

/// A run-time loop, whose C++ body runs once.
class LoopBase {
public:
  /// Without `blocks`, each is `block`.
  LoopBase(const Bound *bounds, const Block *blocks, int count, const Block &block,
           const char *name = nullptr);
  LoopBase(const LoopBase &) = delete;
  ~LoopBase();

protected:
  void enter();
  void leave();
  Range range(int axis) const;

private:
  int id;
};

/// Bit i is set if axis i of a loop has the block `hl::each`.
using ScalarAxes = unsigned;

/// What an iteration gets if its loop has scalar axes. It is for a structured binding.
template <std::size_t N, ScalarAxes Scalars>
struct Position {
  template <std::size_t Axis>
  auto get() const {
    if constexpr (Scalars >> Axis & 1)
      return ranges[Axis].begin(Site());
    else
      return ranges[Axis];
  }

  std::array<Range, N> ranges;
};

/// A braced list of `N` blocks, which has `hl::each` for just the axes in `Scalars`.
template <std::size_t N, ScalarAxes Scalars>
struct Blocks {
  template <typename... Given>
  static constexpr ScalarAxes scalarsAmong() {
    ScalarAxes axes = 0, bit = 1;
    ((axes |= std::is_same_v<Given, Each> ? bit : 0, bit <<= 1), ...);
    return axes;
  }
  static Block block(Each) { return 1; }
  static Block block(const Block &given) { return given; }

  template <typename... Given>
    requires(scalarsAmong<Given...>() % 16 == Scalars)
  Blocks(const Given &...given) : list{block(given)...} {
    static_assert(sizeof...(Given) == N, "a loop takes one block for each of its axes");
    static_assert(scalarsAmong<Given...>() == Scalars,
                  "an axis after the fourth cannot have hl::each: give it a block of 1, and take "
                  "its begin()");
  }

  Block list[N];
};

/// Each trip gets one `Item`, a Range or its first index, for each of `N` axes. `Bare` drops the
/// array around a single one.
template <typename Item, std::size_t N, bool Bare = false, ScalarAxes Scalars = 0>
class Loop : LoopBase {
public:
  using LoopBase::LoopBase;

  struct Iterator {
    auto operator*() const {
      return [this]<std::size_t... Axes>(std::index_sequence<Axes...>) {
        if constexpr (Bare)
          return loop->item(0);
        else if constexpr (Scalars != 0)
          return Position<N, Scalars>{{loop->item(Axes)...}};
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

/// Loops over single indices.
inline detail::Loop<Value, 1, true> grid(const detail::Bound &bound) {
  return {&bound, nullptr, 1, 1};
}
template <std::size_t N>
detail::Loop<Value, N> grid(const detail::Bound (&bounds)[N]) {
  return {bounds, nullptr, N, 1};
}

/// The same, for an outermost loop with a name that a config's `launches` can use.
template <std::size_t Length>
detail::Loop<Range, 1, true> tile(const char (&name)[Length], const detail::Bound &bound,
                                  const detail::Block &block = tuned) {
  return {&bound, nullptr, 1, block, name};
}
template <std::size_t N>
detail::Loop<Range, N> tile(const char *name, const detail::Bound (&bounds)[N]) {
  return {bounds, nullptr, N, tuned, name};
}
inline detail::Loop<Value, 1, true> grid(const char *name, const detail::Bound &bound) {
  return {&bound, nullptr, 1, 1, name};
}
template <std::size_t N>
detail::Loop<Value, N> grid(const char *name, const detail::Bound (&bounds)[N]) {
  return {bounds, nullptr, N, 1, name};
}

/// Loops over tiles with a block for each axis, as in `hl::tile({H, S}, {hl::each, 64})`.
// C++ deduces no types from a braced list, so every choice of scalar axes needs its own overload.
#define HL_TILE(scalars)                                                                           \
  template <std::size_t N>                                                                         \
  detail::Loop<Range, N, false, scalars> tile(const detail::Bound(&bounds)[N],                     \
                                              const detail::Blocks<N, scalars> &blocks) {          \
    return {bounds, blocks.list, N, tuned};                                                        \
  }                                                                                                \
  template <std::size_t N>                                                                         \
  detail::Loop<Range, N, false, scalars> tile(const char *name, const detail::Bound(&bounds)[N],   \
                                              const detail::Blocks<N, scalars> &blocks) {          \
    return {bounds, blocks.list, N, tuned, name};                                                  \
  }
// clang-format off
HL_TILE(0) HL_TILE(1) HL_TILE(2) HL_TILE(3) HL_TILE(4) HL_TILE(5) HL_TILE(6) HL_TILE(7)
HL_TILE(8) HL_TILE(9) HL_TILE(10) HL_TILE(11) HL_TILE(12) HL_TILE(13) HL_TILE(14) HL_TILE(15)
// clang-format on
#undef HL_TILE

        namespace detail {
  /// What is traced between one of the first two and `leaveScope` runs only if, or while, the
  /// condition holds.
  void enterWhen(const Operand &condition);
  void enterWhile(const Operand &condition);
  void leaveScope();
} // namespace detail

/// Runs `body` only if the scalar `condition` holds.
template <typename Body>
void when(const detail::Operand &condition, Body &&body) {
  detail::enterWhen(condition);
  body();
  detail::leaveScope();
}
template <typename Body, typename Otherwise>
void when(const detail::Operand &condition, Body &&body, Otherwise &&otherwise) {
  Value fails = condition == false;
  when(condition, body);
  when({fails, condition.site}, otherwise);
}

/// Runs `body` for as long as `condition()` gives a true scalar.
template <typename Condition, typename Body>
void whileLoop(Condition &&condition, Body &&body, detail::Site site = detail::Site::current()) {
  Value more = condition();
  detail::enterWhile({more, site});
  body();
  more = condition();
  detail::leaveScope();
}

} // namespace hl

// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings look for these.
template <std::size_t N, hl::detail::ScalarAxes Scalars>
struct std::tuple_size<hl::detail::Position<N, Scalars>> : std::integral_constant<std::size_t, N> {
};
template <std::size_t Axis, std::size_t N, hl::detail::ScalarAxes Scalars>
struct std::tuple_element<Axis, hl::detail::Position<N, Scalars>>
    : std::conditional<(Scalars >> Axis & 1) != 0, hl::Value, hl::Range> {};
// NOLINTEND(bugprone-std-namespace-modification)
