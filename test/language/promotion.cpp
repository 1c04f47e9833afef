// The dtype of each expression, by the language's rules. A wrong one stops the trace.
// RUN: tilec compile %s --emit hl | FileCheck %s
#include <cassert>
#include <tilec/hl.h>
using hl::bf16, hl::boolean, hl::f16, hl::f32, hl::i32, hl::i64;

static hl::Value of(hl::DType dtype) { return hl::zeros({8, 8}, dtype); }

HL_KERNEL(promotion) {
  // Only literals adapt.
  assert((of(f16) * 0.5).dtype() == f16);
  assert((2 * of(bf16)).dtype() == bf16);
  assert((of(i32) + 1).dtype() == i32);
  assert(hl::where(of(boolean), of(f16), 0).dtype() == f16);
  assert((of(f16) * hl::Value(0.5)).dtype() == f32);
  assert((of(i32) + hl::Value(1)).dtype() == i64);
  // A literal that the other type cannot hold does not.
  assert((of(i32) + 3'000'000'000).dtype() == i64);
  assert((of(i32) * 0.5).dtype() == f32);
  assert((of(hl::u8) + -1).dtype() == i32);
  assert((of(f16) * 65504).dtype() == f16 && (of(f16) * 65505.0).dtype() == f32);
  assert((of(f16) + 2048).dtype() == f16 && (of(f16) + 2049).dtype() == f32);
  assert((of(f16) * 0x1p-24).dtype() == f16 && (of(f16) * 1e-6).dtype() == f32);
  assert((of(bf16) * 1e30).dtype() == bf16 && (of(bf16) * 257).dtype() == f32);
  assert(hl::where(of(boolean), of(hl::e5m2), -hl::inf).dtype() == hl::e5m2);
  assert(hl::where(of(boolean), of(hl::e4m3), -hl::inf).dtype() == f32);

  assert((of(hl::u32) + 1).dtype() == hl::u32 && (of(hl::u32) + -1).dtype() == i64);
  assert((of(hl::u64) / UINT64_MAX).dtype() == hl::u64);
  assert((of(hl::f64) * 1e300).dtype() == hl::f64);

  assert((of(hl::u32) + of(i32)).dtype() == i64 && (of(hl::u32) + of(hl::u16)).dtype() == hl::u32);
  assert((of(hl::i16) + of(hl::i16)).dtype() == i32 && (of(f16) + of(hl::i16)).dtype() == f32);
  assert((of(hl::e8m0) * of(f16)).dtype() == f32 && (of(hl::e2m1) * of(f16)).dtype() == f16);
  assert(hl::dot(of(hl::i8), of(hl::u8)).dtype() == i32);
  assert(hl::dot(of(hl::f64), of(f32)).dtype() == hl::f64);
  assert((of(f16) + of(bf16)).dtype() == f32);
  assert((of(f16) + of(i64)).dtype() == f32);
  assert((of(f16) * of(hl::i8)).dtype() == f16);
  assert((of(bf16) / of(i64)).dtype() == bf16);
  assert(hl::where(of(boolean), of(hl::e4m3), of(hl::u8)).dtype() == f32);
  assert((of(boolean) + of(boolean)).dtype() == i32);
  assert((-of(boolean)).dtype() == i32 && hl::abs(of(boolean)).dtype() == i32);
  assert((of(boolean) & ~of(boolean)).dtype() == boolean);
  assert((of(f16) < of(i32)).dtype() == boolean);
  assert((of(i32) && 2).dtype() == boolean);
  assert(hl::exp(of(bf16)).dtype() == bf16);
  assert(hl::sqrt(of(i32)).dtype() == f32);
  assert(hl::floor(of(i32)).dtype() == i32);
  assert(hl::pow(of(i32), 2).dtype() == i64);
  assert(hl::sum(of(f16), 0).dtype() == f32);
  assert(hl::amax(of(f16), 0).dtype() == f16);
  assert(hl::sum(of(boolean), 0).dtype() == i32);
  assert(hl::dot(of(bf16), of(bf16)).dtype() == f32);

  auto [N] = hl::dims("N");
  assert(N.dtype() == i64);
  auto x = hl::inout("x", f16, {N});
  // 0.1 is 0x2E66 as a half.
  // CHECK: %[[TENTH:.*]] = arith.constant 9.997550e-02 : f16
  // CHECK: arith.subf %[[TENTH]], %{{.*}} : f16
  for (auto i : hl::grid(N))
    x[i] = 0.1 - x[i];
}
