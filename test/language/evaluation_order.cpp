// g++ evaluates most operands from right to left, and clang from left to right.
// RUN: env TILEC_CXX=g++ tilec compile %s --emit hl > %t.g++
// RUN: env TILEC_CXX=clang++-22 tilec compile %s --emit hl > %t.clang
// RUN: diff %t.g++ %t.clang
// RUN: FileCheck %s < %t.g++
#include <tilec/hl.h>

/// Its parameters are made in either order, and both are carried.
static hl::Value fold(const hl::Tensor &x, hl::Value sum, hl::Value product) {
  for (auto j : hl::grid(4)) {
    sum += x[j];
    product *= x[j];
  }
  return sum - product;
}

HL_KERNEL(evaluation_order) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N});
  auto y = hl::inout("y", hl::f32, {hl::maximum(N + 1, N * 2)});
  hl::sample(x, hl::normal(N * 0.5, hl::rsqrt(N)));

  for (auto i : hl::grid(N)) {
    // CHECK: arith.addi %{{.*}}, %c11_i64
    // CHECK-NEXT: hl.load {{.*}} {number = [[#FIRST:]]
    // CHECK: arith.addi %{{.*}}, %c12_i64
    // CHECK-NEXT: hl.load {{.*}} {number = [[#FIRST+1]]
    // CHECK: arith.addi %{{.*}}, %c13_i64
    // CHECK-NEXT: hl.load {{.*}} {number = [[#FIRST+2]]
    y[i] = hl::where(x[i + 11] > 0, x[i + 12], x[i + 13]);
    y[i + 1] += x[i] * x[i - 1] + hl::clamp(x[i * 2], -x[0], x[1]);
    y[i] = fold(x, x[i] + 1, x[i] * 2);

    // Two variables are first used, and so captured, in one expression.
    hl::Value low = x[0], high = x[1];
    for (auto t : hl::tile(hl::span(i - 2, i + 2), 4)) {
      auto middle = (high + low) / 2;
      low = hl::minimum(middle, hl::amin(x[t], 0));
      high = hl::maximum(middle, hl::amax(x[t - 1] * x[t + 1], 0));
    }
    y[i] = (low < high && high < 1) || !(low > 0);
  }
}
