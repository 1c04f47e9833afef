// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} overflows_f32
HL_KERNEL(overflows_f32) {
  // CHECK: :[[@LINE+1]]: error: no dtype holds 1e+300, which is outside the range of f32
  hl::scalar("x", hl::f32) * 1e300;
}

// RUN: %{reject} underflows_f32
HL_KERNEL(underflows_f32) {
  // CHECK: :[[@LINE+1]]: error: no dtype holds -1e-50, which is outside the range of f32
  hl::maximum(hl::scalar("x", hl::bf16), -1e-50);
}

// RUN: %{reject} exceeds_i64
HL_KERNEL(exceeds_i64) {
  // CHECK: :[[@LINE+1]]: error: only u64 holds 18446744073709551615, and this operation would take its bits for a negative i64
  hl::minimum(hl::scalar("x", hl::i64), UINT64_MAX);
}

// RUN: %{reject} negative_exponent
HL_KERNEL(negative_exponent) {
  // CHECK: :[[@LINE+1]]: error: hl::pow of two integers needs a literal exponent that is not negative
  hl::pow(hl::scalar("x", hl::i32), -1);
}

// RUN: %{reject} traced_exponent
HL_KERNEL(traced_exponent) {
  // CHECK: :[[@LINE+1]]: error: hl::pow of two integers needs a literal exponent
  hl::pow(3, hl::scalar("x", hl::i32));
}

// RUN: %{reject} wrapping_bound
HL_KERNEL(wrapping_bound) {
  auto x = hl::inout("x", hl::i32, {4});
  for (auto i : hl::grid(4))
    // CHECK: :[[@LINE+1]]: error: 'x' holds i32, in which this literal would wrap
    hl::atomicMin(x[i], INT64_MAX);
}

// RUN: %{reject} carried_half
HL_KERNEL(carried_half) {
  for (auto i : hl::grid(4)) {
    auto half = hl::zeros({4}, hl::f16);
    // CHECK: :[[@LINE+1]]: error: a variable that a loop carries keeps its type, f16[4], but is assigned f32
    hl::when(i > 0, [&] { half = 100000; });
  }
}

// RUN: %{reject} narrow_option --set eps=1e-50
HL_KERNEL(narrow_option) {
  // CHECK: :[[@LINE+1]]: error: --set eps=1e-50: the option must be a number in a float's range
  hl::option("eps", 1e-6F);
}

// RUN: FileCheck %s < %t
