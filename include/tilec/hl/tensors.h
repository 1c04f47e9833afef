// Tensors in global memory, and the accesses to them that are more than a subscript.
#pragma once

#include "values.h"

namespace hl {

/// An argument in global memory, or a view of one. A default one is absent, and tests false.
///
/// Which tensor an access goes to is settled while tracing, so no loop or condition can carry one.
class Tensor {
public:
  Tensor() = default;
  explicit Tensor(detail::Handle handle);
  Tensor(const Tensor &other, detail::Site site = detail::Site::current());
  /// Making the parameter is what tells the tracer the assignment's line.
  Tensor &operator=(Tensor other);
  ~Tensor();
  explicit operator bool() const { return number() >= 0; }

  DType dtype(detail::Site site = detail::Site::current()) const;
  Value size(detail::AxisNumber axis, detail::Site site = detail::Site::current()) const;
  /// The same elements under another shape.
  Tensor view(std::initializer_list<detail::Operand> shape,
              detail::Site site = detail::Site::current()) const;
  /// `length` indices of one axis from `begin`, as a tensor of its own: an index outside them loads
  /// zero and stores nothing. Both may be run-time values.
  Tensor narrow(detail::AxisNumber axis, const detail::Operand &begin,
                const detail::Operand &length) const;

#ifdef __cpp_multidimensional_subscript
  /// The one element of a tensor of rank 0.
  Value operator[]() const { return subscript({}); }
  template <typename... Rest>
  Value operator[](const detail::Subscript &first, const Rest &...rest) const {
    return subscript({first, rest...});
  }
#endif

private:
  friend void sample(const Tensor &, const struct Distribution &);
  friend bool detail::isOuter(const Tensor &);
  Value subscript(std::initializer_list<detail::Subscript> subscripts) const;
  /// Fails if the tracer would have had to carry the tensor here.
  int number() const;

  int id = -1;
  /// The scope that it got its value in, and the one that it was last used in.
  int home = detail::currentScope();
  mutable int lastUse = home;
  /// The assignment that changed it inside a loop or condition, if that is how it got its value.
  detail::Site reassignment;
};

// Each of these takes a tensor's subscript itself, as in `hl::load(x[i], i.index() < n, 0)`.

/// The elements where `mask` is true, and `other` in the rest.
Value load(Value &&place, const detail::Operand &mask, const detail::Operand &other = 0);
/// Stores only where `mask` is true.
void store(Value &&place, const detail::Operand &value, const detail::Operand &mask = true);

/// What an atomic orders. A tile that acquires an element comes, from then on, after all that other
/// tiles did before they released it.
enum class Order { Relaxed, Acquire, Release, AcqRel };
inline constexpr Order relaxed = Order::Relaxed, acquire = Order::Acquire, release = Order::Release,
                       acqRel = Order::AcqRel;

namespace detail {
enum class Update { Add, Max, Min, And, Or, Xor, Exchange, CompareAndSwap, Wait };
Value atomic(Update update, const Value &place, const Operand &value, const Operand &mask,
             Order order, const Operand *expected = nullptr);
} // namespace detail

#define HL_ATOMIC(function, name)                                                                  \
  inline Value function(Value &&place, const detail::Operand &value,                               \
                        const detail::Operand &mask = true, Order order = relaxed) {               \
    return detail::atomic(detail::Update::name, place, value, mask, order);                        \
  }                                                                                                \
  inline Value function(Value &&place, const detail::Operand &value, Order order) {                \
    return detail::atomic(detail::Update::name, place, value, true, order);                        \
  }

/// These update each element in one indivisible step, and give what it held before.
HL_ATOMIC(atomicAdd, Add)
HL_ATOMIC(atomicMax, Max)
HL_ATOMIC(atomicMin, Min)
HL_ATOMIC(atomicAnd, And)
HL_ATOMIC(atomicOr, Or)
HL_ATOMIC(atomicXor, Xor)
HL_ATOMIC(atomicXchg, Exchange)

#undef HL_ATOMIC

/// Stores `value` where the element has the bits of `expected`.
inline Value atomicCas(Value &&place, const detail::Operand &expected, const detail::Operand &value,
                       const detail::Operand &mask = true, Order order = relaxed) {
  return detail::atomic(detail::Update::CompareAndSwap, place, value, mask, order, &expected);
}
inline Value atomicCas(Value &&place, const detail::Operand &expected, const detail::Operand &value,
                       Order order) {
  return detail::atomic(detail::Update::CompareAndSwap, place, value, true, order, &expected);
}

/// Adds to each element, and releases it.
inline void signal(Value &&place, const detail::Operand &amount = 1,
                   const detail::Operand &mask = true) {
  detail::atomic(detail::Update::Add, place, amount, mask, release);
}
/// Waits until each element is at least `least`, acquires it, and gives it. Only earlier tiles of
/// the grid can end the wait.
inline Value wait(Value &&place, const detail::Operand &least = 1,
                  const detail::Operand &mask = true) {
  return detail::atomic(detail::Update::Wait, place, least, mask, acquire);
}

} // namespace hl
