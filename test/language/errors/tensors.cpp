// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} wrong_rank
HL_KERNEL(wrong_rank) {
  auto [N] = hl::dims("N");
  auto m = hl::inout("m", hl::f32, {N, N});
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: 'm' has rank 2, but is given 1 subscripts
    m[i] = 0;
}

// RUN: %{reject} outside_a_loop
HL_KERNEL(outside_a_loop) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: :[[@LINE+1]]: error: tensors can only be read and written inside an hl::tile or hl::grid loop
  x[0] = 1;
}

// RUN: %{reject} absent
HL_KERNEL(absent) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  hl::Tensor bias;
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: this tensor is absent: no hl::input, hl::output or hl::inout was assigned to it
    x[i] = bias[i];
}

// RUN: %{reject} store_to_an_input
HL_KERNEL(store_to_an_input) {
  auto [N] = hl::dims("N");
  auto y = hl::input("y", hl::f32, {N});
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: 'y' is an input, so it cannot be assigned to; declare it with hl::inout
    y[i] += 1;
}

// RUN: %{reject} store_to_a_copy
HL_KERNEL(store_to_a_copy) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto i : hl::grid(N)) {
    const auto loaded = x[i];
    // CHECK: :[[@LINE+1]]: error: this is a temporary, so assigning to it would change nothing
    [&] { return loaded; }() = 1;
  }
}

// RUN: %{reject} mismatched_store
HL_KERNEL(mismatched_store) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: cannot store a value of shape [4, 8] to a subscript of shape [8]
    x[hl::slice(i, 8)] = hl::zeros({4, 8});
}

// RUN: %{reject} real_subscript
HL_KERNEL(real_subscript) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: a subscript that is no range must be an integer scalar, not f32
    x[i] = x[i * 0.5];
}

// RUN: %{reject} dynamic_axis
HL_KERNEL(dynamic_axis) {
  auto [N] = hl::dims("N");
  auto m = hl::inout("m", hl::f32, {N, N});
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: an axis that hl::all takes must be fixed, but N is not: add --set N=...
    m[i, hl::all] = 0;
}

// RUN: %{reject} wrong_view --set N=6
HL_KERNEL(wrong_view) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: :[[@LINE+1]]: error: a view of 'x' must have as many elements as the tensor
  auto pairs = x.view({N / 4, 4});
  for (auto i : hl::grid(N))
    pairs[i, 0] = 0;
}

// RUN: %{reject} ended_view
HL_KERNEL(ended_view) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  hl::Tensor column;
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: a tensor is not carried through the loop at line [[@LINE-1]], so it cannot be assigned here and used after that
    column = x.view({N, 1});
  for (auto i : hl::grid(N))
    column[i, 0] = 0;
}

// RUN: FileCheck %s < %t
