// Making tiles, changing their shapes, and combining their elements. A negative axis counts from
// the last.
#pragma once

#include "values.h"

namespace hl {

Value full(std::initializer_list<detail::Extent> shape, const detail::Operand &value,
           DType dtype = f32);
inline Value zeros(std::initializer_list<detail::Extent> shape, DType dtype = f32,
                   detail::Site site = detail::Site::current()) {
  return full(shape, {0, site}, dtype);
}

/// With the shape, valid elements and dtype of `x`.
Value fullLike(const detail::Operand &x, const detail::Operand &value);
inline Value zerosLike(const detail::Operand &x) { return fullLike(x, 0); }
/// The i64 tile 0, 1, ..., `length` - 1.
Value arange(const detail::Operand &length);

/// The same elements in row-major order. One size may be -1, which stands for what is left.
Value reshape(const detail::Operand &x, std::initializer_list<detail::Extent> shape);
/// Axis `i` of the result is axis `order[i]` of `x`.
Value permute(const detail::Operand &x, std::initializer_list<int> order);

namespace detail {
Value join(const Value *tiles, std::size_t count, int axis, bool addsAxis, Site site);
} // namespace detail

/// Joins tiles along an axis that they have.
template <detail::Values List = std::initializer_list<Value>>
Value concat(const List &tiles, detail::AxisNumber axis,
             detail::Site site = detail::Site::current()) {
  return detail::join(std::data(tiles), std::size(tiles), axis, false, site);
}
/// Joins tiles along a new axis.
template <detail::Values List = std::initializer_list<Value>>
Value stack(const List &tiles, detail::AxisNumber axis,
            detail::Site site = detail::Site::current()) {
  return detail::join(std::data(tiles), std::size(tiles), axis, true, site);
}

Value sum(const detail::Operand &x, detail::AxisNumber axis,
          detail::Flag<KeepDim> keepsAxis = false);
Value amax(const detail::Operand &x, detail::AxisNumber axis,
           detail::Flag<KeepDim> keepsAxis = false);
Value amin(const detail::Operand &x, detail::AxisNumber axis,
           detail::Flag<KeepDim> keepsAxis = false);
Value mean(const detail::Operand &x, detail::AxisNumber axis,
           detail::Flag<KeepDim> keepsAxis = false);
/// These reduce every axis, and give a scalar.
Value sum(const detail::Operand &x);
Value amax(const detail::Operand &x);
Value amin(const detail::Operand &x);
Value mean(const detail::Operand &x);
/// The first element that holds the maximum, or a NaN, counting from the tile's own first.
Value argmax(const detail::Operand &x, detail::AxisNumber axis,
             detail::Flag<KeepDim> keepsAxis = false);
Value argmin(const detail::Operand &x, detail::AxisNumber axis,
             detail::Flag<KeepDim> keepsAxis = false);
Value cumsum(const detail::Operand &x, detail::AxisNumber axis,
             detail::Flag<Reverse> reversed = false);
Value cumprod(const detail::Operand &x, detail::AxisNumber axis,
              detail::Flag<Reverse> reversed = false);

/// In ascending order, or reversed in descending order. Equal elements keep their order, and NaN is
/// above every number.
Value sort(const detail::Operand &x, detail::AxisNumber axis,
           detail::Flag<Reverse> reversed = false);
/// The position, as an i64, that each element of `sort` had in `x`.
Value argsort(const detail::Operand &x, detail::AxisNumber axis,
              detail::Flag<Reverse> reversed = false);

struct TopK {
  Value values, indices;
};
/// The first `k` elements of a reversed `sort` and `argsort`.
TopK topk(const detail::Operand &x, const detail::Operand &k, detail::AxisNumber axis);

/// For each integer from 0 up to `bins`, how many elements of `x` equal it, as an i32.
Value histogram(const detail::Operand &x, const detail::Operand &bins);

namespace detail {

enum class Combining { Reduce, ReduceKeepingAxis, Scan, ReverseScan };

/// What is traced between these two is the combiner of `count` tiles.
void enterCombiner(Combining kind, const Value *tiles, int count, int axis, Value *earlier,
                   Value *later, Site site);
void leaveCombiner(const Value *combined, Value *results);

template <std::size_t N, typename Combine>
std::array<Value, N> combine(Combining kind, Combine &&function, const Value *tiles, int axis,
                             Site site) {
  std::array<Value, N> earlier, later, results;
  enterCombiner(kind, tiles, N, axis, earlier.data(), later.data(), site);
  std::array<Value, N> combined = function(earlier, later);
  leaveCombiner(combined.data(), results.data());
  return results;
}

template <typename Combine>
Value combineOne(Combining kind, Combine &&function, const Value &x, int axis, Site site) {
  auto onArrays = [&](auto &a, auto &b) { return std::array<Value, 1>{function(a[0], b[0])}; };
  return combine<1>(kind, onArrays, &x, axis, site)[0];
}

} // namespace detail

/// Reduces with `function(earlier, later)`, which takes scalars and must be associative.
template <typename Combine>
Value reduce(Combine &&function, const Value &x, detail::AxisNumber axis,
             detail::Flag<KeepDim> keepsAxis = false, detail::Site site = detail::Site::current()) {
  using enum detail::Combining;
  return detail::combineOne(keepsAxis ? ReduceKeepingAxis : Reduce, function, x, axis, site);
}
/// Reduces several tiles together. `function` takes and gives arrays, with a scalar for each.
template <std::size_t N, typename Combine>
std::array<Value, N> reduce(Combine &&function, const Value (&tiles)[N], detail::AxisNumber axis,
                            detail::Flag<KeepDim> keepsAxis = false,
                            detail::Site site = detail::Site::current()) {
  using enum detail::Combining;
  return detail::combine<N>(keepsAxis ? ReduceKeepingAxis : Reduce, function, tiles, axis, site);
}

/// Each element becomes the reduction of itself and those before it.
template <typename Combine>
Value scan(Combine &&function, const Value &x, detail::AxisNumber axis,
           detail::Flag<Reverse> reversed = false, detail::Site site = detail::Site::current()) {
  using enum detail::Combining;
  return detail::combineOne(reversed ? ReverseScan : Scan, function, x, axis, site);
}
template <std::size_t N, typename Combine>
std::array<Value, N> scan(Combine &&function, const Value (&tiles)[N], detail::AxisNumber axis,
                          detail::Flag<Reverse> reversed = false,
                          detail::Site site = detail::Site::current()) {
  using enum detail::Combining;
  return detail::combine<N>(reversed ? ReverseScan : Scan, function, tiles, axis, site);
}

/// `acc + a @ b`: in i32 for i8 and u8, in f64 for f64, and otherwise in f32.
/// As in NumPy, leading axes are a batch, and either side may be a vector.
Value dot(const detail::Operand &a, const detail::Operand &b);
Value dot(const detail::Operand &a, const detail::Operand &b, Precision precision);
Value dot(const detail::Operand &a, const detail::Operand &b, const detail::Operand &acc);
Value dot(const detail::Operand &a, const detail::Operand &b, const detail::Operand &acc,
          Precision precision);

/// A dot of 8-bit or 4-bit floats, each of which is first multiplied by its scale. The scales have
/// their operand's shape, except that one serves 32 elements (e8m0) or 16 (e4m3) along K.
Value scaledDot(const detail::Operand &a, const detail::Operand &aScales, const detail::Operand &b,
                const detail::Operand &bScales, const detail::Operand &acc = 0);

} // namespace hl
