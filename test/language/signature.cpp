// RUN: tilec compile %s --emit hl | FileCheck %s --check-prefixes=CHECK,PLAIN --implicit-check-not='= hl.tensor'
// RUN: tilec compile %s --emit hl --set dtype=f16,bias=TRUE,taps=-3 --set eps=1e-3,K=64 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SET
#include <tilec/hl.h>

// PLAIN: options {bias = "false", dtype = "bf16", eps = "0.5", taps = "2"}
// SET: options {bias = "true", dtype = "f16", eps = "0.001", taps = "-3"}
HL_KERNEL(signature) {
  auto dtype = hl::option("dtype", hl::bf16);
  int taps = hl::option("taps", 2);
  double eps = hl::option("eps", 0.5);
  // CHECK: %[[N:.*]] = hl.size "N"{{$}}
  // PLAIN: %[[K:.*]] = hl.size "K"{{$}}
  // SET: %[[K:.*]] = hl.size "K" = 64
  auto [N, K] = hl::dims("N", "K");
  // PLAIN: %[[X:.*]] = hl.tensor input "x" [%[[N]], %[[K]]] : <bf16, 2>
  // SET: %[[X:.*]] = hl.tensor input "x" [%[[N]], %[[K]]] : <f16, 2>
  auto x = hl::input("x", dtype, {N, K});
  // SET: hl.tensor input "bias"
  if (hl::option("bias", false))
    hl::input("bias", dtype, {K});
  // CHECK: hl.scalar "count" : i32
  hl::scalar("count", hl::i32);
  // PLAIN: %[[LENGTH:.*]] = arith.addi %[[N]], %c2_i64
  // SET: %[[LENGTH:.*]] = arith.addi %[[N]], %c-3_i64
  // CHECK: hl.tensor output "y" [%[[LENGTH]]] : <i1, 1>
  hl::output("y", hl::boolean, {N + taps});
  // CHECK: %[[HOLDS:.*]] = arith.cmpi sge, %[[N]], %[[K]]
  // CHECK: hl.require %[[HOLDS]], "x must be tall"
  hl::require(N >= K, "x must be tall");
  // CHECK-NOT: hl.require
  hl::require(taps != 0, "there must be a tap");
  // PLAIN: %[[EPS:.*]] = arith.constant 5.000000e-01
  // SET: %[[EPS:.*]] = arith.constant 1.000000e-03
  // CHECK: hl.sample %[[X]] uniform(%[[EPS]], %{{.*}}) {sum_axis = 1 : i64, sum_period = 16 : i64}
  hl::sample(x, hl::uniform(eps, 1).cumsum(-1, 16));
}
