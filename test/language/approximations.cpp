// hl::fastExp is two instructions and hl::fastRcp one. A selection stays before the rounding to 16
// bits, which then takes two elements at a time.
// RUN: tilec compile %s --emit ptx --config '{"block_sizes": [64], "num_warps": 1}' | \
// RUN:   FileCheck %s --implicit-check-not=.f32 --implicit-check-not=selp.b16
// CHECK-DAG: mul.rn.f32
// CHECK-DAG: mul.rn.f32
// CHECK-DAG: ex2.approx.ftz.f32
// CHECK-DAG: ex2.approx.ftz.f32
// CHECK-DAG: rcp.approx.ftz.f32
// CHECK-DAG: rcp.approx.ftz.f32
// CHECK-DAG: selp.f32
// CHECK-DAG: selp.f32
// CHECK-DAG: cvt.rn.bf16x2.f32
#include <tilec/hl.h>

HL_KERNEL(approximations) {
  auto x = hl::input("x", hl::f32, {64});
  auto ids = hl::input("ids", hl::i32, {64});
  auto y = hl::output("y", hl::bf16, {64});
  for (auto i : hl::tile(64))
    y[i] = hl::where(ids[i] >= 0, hl::fastRcp(hl::fastExp(x[i])), 0);
}
