// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} mismatched_shapes
HL_KERNEL(mismatched_shapes) {
  // CHECK: :[[@LINE+1]]: error: shapes [4, 8] and [4] do not broadcast
  hl::zeros({4, 8}) + hl::zeros({4});
}

// RUN: %{reject} different_tuned_ranges
HL_KERNEL(different_tuned_ranges) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto [a, b] : hl::tile({N, N}))
    // CHECK: :[[@LINE+1]]: error: shapes [tuned block 0] and [tuned block 1] do not broadcast{{.*}}; tuned block 1 is from line [[@LINE-1]], over N
    x[a] = x[a] + x[b];
}

// RUN: %{reject} remainder_of_floats
HL_KERNEL(remainder_of_floats) {
  // CHECK: :[[@LINE+1]]: error: % needs integers, not f32[4, 8]
  hl::zeros({4, 8}) % 2;
}

// RUN: %{reject} complement_of_floats
HL_KERNEL(complement_of_floats) {
  // CHECK: :[[@LINE+1]]: error: ~ needs integers, not f32[4, 8]
  ~hl::zeros({4, 8});
}

// RUN: %{reject} numeric_condition
HL_KERNEL(numeric_condition) {
  auto s = hl::scalar("s", hl::i64);
  // CHECK: :[[@LINE+1]]: error: the condition of hl::where must be bool, not i64: compare it with something
  hl::where(s, 1, 2);
}

// RUN: %{reject} empty_tile
HL_KERNEL(empty_tile) {
  // CHECK: :[[@LINE+1]]: error: a tile's size must be between 1 and 1048576, not 0
  hl::zeros({0});
}

// RUN: %{reject} huge_tile
HL_KERNEL(huge_tile) {
  // CHECK: :[[@LINE+1]]: error: a tile of shape [2048, 1024] has more than 1048576 elements: loop over it with hl::tile
  hl::zeros({2048, 1024});
}

// RUN: %{reject} run_time_size
HL_KERNEL(run_time_size) {
  auto s = hl::scalar("s", hl::i64);
  // CHECK: :[[@LINE+1]]: error: a tile's size must be known while tracing, but this one is computed at run time
  hl::zeros({s});
}

// RUN: %{reject} unset_sizes
HL_KERNEL(unset_sizes) {
  auto [M, N] = hl::dims("M", "N");
  // CHECK: :[[@LINE+1]]: error: the size given to hl::specialize must be fixed, but M * N is not: add --set M=...,N=...
  hl::specialize(M * N);
}

// RUN: %{reject} size_divided_by_zero --set N=0
HL_KERNEL(size_divided_by_zero) {
  auto [N] = hl::dims("N");
  // CHECK: :[[@LINE+1]]: error: {{.*}}by zero
  hl::specialize(8 / N);
}

// RUN: %{reject} full_of_a_tile
HL_KERNEL(full_of_a_tile) {
  // CHECK: :[[@LINE+1]]: error: hl::full needs a scalar, not f32[4, 8]
  hl::full({4, 8}, hl::zeros({4, 8}), hl::f32);
}

// RUN: %{reject} missing_axis
HL_KERNEL(missing_axis) {
  // CHECK: :[[@LINE+1]]: error: cannot reduce axis -3 of f32[4, 8], which has rank 2
  hl::sum(hl::zeros({4, 8}), -3);
}

// RUN: %{reject} wrong_rank
HL_KERNEL(wrong_rank) {
  // CHECK: :[[@LINE+1]]: error: f32[4, 8] has rank 2, but is given 1 subscripts besides newaxis
  hl::zeros({4, 8})[hl::all, hl::newaxis];
}

// RUN: %{reject} transposed_vector
HL_KERNEL(transposed_vector) {
  // CHECK: :[[@LINE+1]]: error: T() needs at least two axes, but this is f32[4]
  hl::zeros({4}).T();
}

// RUN: %{reject} dot_of_a_scalar
HL_KERNEL(dot_of_a_scalar) {
  // CHECK: :[[@LINE+1]]: error: hl::dot needs tiles, not f32: multiply by a scalar with *
  hl::dot(hl::zeros({4, 8}), 2.0);
}

// RUN: %{reject} mismatched_batches
HL_KERNEL(mismatched_batches) {
  // CHECK: :[[@LINE+1]]: error: hl::dot cannot multiply [2, 4, 8] by [3, 8, 4]: the axes before the last two number a batch, and must be equal or 1
  hl::dot(hl::zeros({2, 4, 8}), hl::zeros({3, 8, 4}));
}

// RUN: %{reject} mismatched_dot
HL_KERNEL(mismatched_dot) {
  // CHECK: :[[@LINE+1]]: error: hl::dot cannot multiply [4, 8] by [4, 8]: the columns of the first must be the rows of the second
  hl::dot(hl::zeros({4, 8}), hl::zeros({4, 8}));
}

// RUN: %{reject} mismatched_accumulator
HL_KERNEL(mismatched_accumulator) {
  auto a = hl::zeros({4, 8});
  // CHECK: :[[@LINE+1]]: error: the product has shape [4, 4], but the accumulator has [4, 8]
  hl::dot(a, a.T(), a);
}

// RUN: FileCheck %s < %t
