// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} mixed_signs
HL_KERNEL(mixed_signs) {
  // CHECK: :[[@LINE+1]]: error: no dtype holds both u64 and i64: convert one of the two with .to()
  hl::scalar("x", hl::u64) + hl::arange(4);
}

// RUN: %{reject} negative_literal
HL_KERNEL(negative_literal) {
  // CHECK: :[[@LINE+1]]: error: no dtype holds both u64 and -1: convert the u64 with .to(hl::i64)
  hl::scalar("x", hl::u64) + -1;
}

// RUN: %{reject} bits_of_bools
HL_KERNEL(bits_of_bools) {
  // CHECK: :[[@LINE+1]]: error: hl::bitcast takes no bool, so bool cannot become u8
  hl::bitcast(hl::zeros({8}, hl::boolean), hl::u8);
}

// RUN: %{reject} wide_integers
HL_KERNEL(wide_integers) {
  // CHECK: :[[@LINE+1]]: error: hl::dot multiplies two floats, or two 8-bit integers, not i16 and i8
  hl::dot(hl::zeros({4, 4}, hl::i16), hl::zeros({4, 4}, hl::i8));
}

// RUN: %{reject} float_accumulator
HL_KERNEL(float_accumulator) {
  auto a = hl::zeros({4, 4}, hl::i8);
  // CHECK: :[[@LINE+1]]: error: these operands are added up in i32, which does not hold the accumulator: make it with hl::zeros(shape, hl::i32)
  hl::dot(a, a, hl::zeros({4, 4}));
}

// RUN: %{reject} scalar_e2m1
HL_KERNEL(scalar_e2m1) {
  // CHECK: :[[@LINE+1]]: error: a scalar argument cannot be e2m1
  hl::scalar("x", hl::e2m1);
}

// RUN: %{reject} no_axis
HL_KERNEL(no_axis) {
  // CHECK: :[[@LINE+1]]: error: 'x' holds e2m1, two to a byte along its last axis, so it needs an axis
  hl::input("x", hl::e2m1, {});
}

// RUN: %{reject} odd_size
HL_KERNEL(odd_size) {
  // CHECK: :[[@LINE+1]]: error: 'x' holds e2m1, so its last size must be even
  hl::input("x", hl::e2m1, {7});
}

// RUN: %{reject} tuned_block
HL_KERNEL(tuned_block) {
  auto x = hl::input("x", hl::e2m1, {64});
  for (auto k : hl::tile(64))
    // CHECK: :[[@LINE+1]]: error: a row of e2m1 has two elements in each byte, so its subscript must be hl::all or a range with a fixed, even block
    x[k];
}

// RUN: %{reject} odd_start
HL_KERNEL(odd_start) {
  auto x = hl::input("x", hl::e2m1, {64});
  for (auto k : hl::tile(64, 8))
    // CHECK: :[[@LINE+1]]: error: a row of e2m1 has two elements in each byte, but the start of this range is not known to be even
    x[k + 1];
}

// RUN: %{reject} scaled_halves
HL_KERNEL(scaled_halves) {
  auto a = hl::zeros({32, 32}, hl::e4m3), s = hl::zeros({32, 1}, hl::e8m0);
  // CHECK: :[[@LINE+1]]: error: hl::scaledDot multiplies e4m3, e5m2 or e2m1, not f16
  hl::scaledDot(a, s, a.to(hl::f16), s.T());
}

// RUN: %{reject} real_scales
HL_KERNEL(real_scales) {
  auto a = hl::zeros({32, 32}, hl::e4m3), s = hl::zeros({32, 1}, hl::e8m0);
  // CHECK: :[[@LINE+1]]: error: the scales of hl::scaledDot must both be e8m0, or both e4m3 for two operands of e2m1, not e8m0 and f32
  hl::scaledDot(a, s, a, s.T() * 2);
}

// RUN: %{reject} untransposed_scales
HL_KERNEL(untransposed_scales) {
  auto a = hl::zeros({32, 32}, hl::e4m3), s = hl::zeros({32, 1}, hl::e8m0);
  // CHECK: :[[@LINE+1]]: error: hl::scaledDot needs a scale of e8m0 for each 32 elements along K, so the second operand's must have the shape [1, 32], not [32, 1]
  hl::scaledDot(a, s, a, s);
}

// RUN: %{reject} tuned_depth
HL_KERNEL(tuned_depth) {
  auto s = hl::zeros({32, 1}, hl::e8m0);
  for (auto k : hl::tile(64))
    // CHECK: :[[@LINE+1]]: error: hl::scaledDot has a scale for each 32 elements along K, so K needs a fixed block
    hl::scaledDot(hl::zeros({32, k}, hl::e4m3), s, hl::zeros({k, 32}, hl::e4m3), s.T());
}

// RUN: FileCheck %s < %t
