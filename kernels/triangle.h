// Lower triangular matrices of 64 rows, held a block at a time so that their zeros cost nothing.
#pragma once

#include <array>
#include <tilec/hl.h>

namespace triangle {
using hl::all, hl::newaxis;

/// A warp multiplies blocks of this side at once.
constexpr int side = 16, blocks = 4;

using Triangle = std::array<std::array<hl::Value, blocks>, blocks>;

inline hl::Value rows(int count) { return hl::arange(count).to(hl::i32)[all, newaxis]; }
inline hl::Value columns(int count) { return hl::arange(count).to(hl::i32)[newaxis, all]; }
inline hl::Range band(int i) { return hl::slice(i * side, side); }

inline Triangle of(const hl::Value &matrix) {
  Triangle parts;
  for (int i = 0; i < blocks; ++i)
    for (int j = 0; j <= i; ++j)
      parts[i][j] = matrix[band(i), band(j)];
  return parts;
}

/// sum + a b, from operands that are rounded to `dtype`.
inline hl::Value multiply(hl::DType dtype, const hl::Value &a, const hl::Value &b,
                          const hl::Value &sum = hl::zeros({side, side})) {
  return hl::dot(a.to(dtype), b.to(dtype), sum, hl::bf16x3);
}

/// Block (i, j) of a product, from the terms before `end`, with operands in the dtype of `left`.
inline hl::Value product(const Triangle &left, const Triangle &right, int i, int j, int end) {
  auto sum = hl::zeros({side, side});
  for (int m = j; m < end; ++m)
    sum = multiply(left[i][m].dtype(), left[i][m], right[m][j], sum);
  return sum;
}

/// The inverse of I - L, where L is the block `lower` less its diagonal. Each step joins the
/// inverses of neighbours on the diagonal, which unlike a power series cancels nothing.
inline hl::Value invertBlock(const hl::Value &lower) {
  auto joins = [](int size) { return ((rows(side) ^ columns(side)) & -size) == size; };
  auto inverse = hl::where(joins(1), lower.to(hl::f32), (rows(side) == columns(side)).to(hl::f32));
  for (int size = 2; size < side; size *= 2) {
    auto between = hl::where(joins(size), multiply(lower.dtype(), inverse, lower), 0.0F);
    inverse = multiply(lower.dtype(), between, inverse, inverse);
  }
  return inverse;
}

/// The same for a whole triangle, by substitution. The result is f32, and the products' operands
/// have the dtype of `lower`.
inline Triangle invert(const Triangle &lower) {
  const hl::DType dtype = lower[0][0].dtype();
  Triangle inverse;
  for (int i = 0; i < blocks; ++i) {
    inverse[i][i] = invertBlock(lower[i][i]);
    for (int j = 0; j < i; ++j)
      inverse[i][j] = multiply(dtype, inverse[i][i], product(lower, inverse, i, j, i));
  }
  return inverse;
}

/// The largest magnitude once rounded to `dtype`, or NaN if there is one.
inline hl::Value largest(const Triangle &parts, hl::DType dtype) {
  auto most = hl::zeros({side, side}, dtype);
  for (int i = 0; i < blocks; ++i)
    for (int j = 0; j <= i; ++j)
      most = hl::maximum(most, hl::abs(parts[i][j].to(dtype)));
  return hl::amax(most);
}

} // namespace triangle
