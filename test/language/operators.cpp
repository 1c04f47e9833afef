// Each operator and function becomes the op with its meaning.
// RUN: env TILEC_CXX=g++ tilec compile %s --emit hl | FileCheck %s
// RUN: env TILEC_CXX=clang++-22 tilec compile %s --emit hl | FileCheck %s
#include <tilec/hl.h>

HL_KERNEL(operators) {
  // CHECK: %[[A:.*]] = hl.scalar "a"
  // CHECK: %[[B:.*]] = hl.scalar "b"
  // CHECK: %[[X:.*]] = hl.scalar "x"
  // CHECK: %[[P:.*]] = hl.scalar "p"
  auto a = hl::scalar("a", hl::i32);
  auto b = hl::scalar("b", hl::i32);
  auto x = hl::scalar("x", hl::f32);
  auto p = hl::scalar("p", hl::boolean);
  auto y = hl::inout("y", hl::f32, {1});

  for (auto i : hl::grid(1)) {
    // CHECK: arith.divsi %[[A]], %[[B]]
    // CHECK: arith.remsi %[[A]], %[[B]]
    // CHECK: arith.floordivsi %[[A]], %[[B]]
    // CHECK: arith.ceildivsi %c7_i32, %[[B]]
    // CHECK: arith.xori %[[A]], %c-1_i32
    for (const hl::Value &each : {a / b, a % b, hl::floordiv(a, b), hl::cdiv(7, b), ~a})
      y[i] = each;

    // As in NumPy, a maximum keeps a NaN, and only != holds for one.
    // CHECK: arith.maximumf %[[X]],
    // CHECK: arith.minimumf %[[X]],
    // CHECK: arith.cmpf oeq, %[[X]], %[[X]]
    // CHECK: arith.cmpf une, %[[X]], %[[X]]
    // CHECK: arith.cmpf ole, %cst{{.*}}, %[[X]]
    // CHECK: arith.negf %[[X]]
    for (const hl::Value &each : {hl::maximum(x, 0), hl::minimum(x, 0), x == x, x != x, 1 <= x, -x})
      y[i] = each;

    // CHECK: %[[LEFT:.*]] = arith.cmpi ne, %[[A]], %c0_i32
    // CHECK: %[[RIGHT:.*]] = arith.cmpf une, %[[X]],
    // CHECK: arith.andi %[[LEFT]], %[[RIGHT]] : i1
    y[i] = a && x;
    // CHECK: arith.cmpi eq, %[[P]], %false
    // CHECK: arith.ori {{.*}} : i1
    y[i] = false || !p;
    // CHECK: hl.load
    // CHECK: arith.cmpf oeq
    // CHECK: arith.andi {{.*}} : i1
    y[i] = !y[i] && 2;
  }
}
