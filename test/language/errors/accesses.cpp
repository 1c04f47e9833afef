// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} real_indices
HL_KERNEL(real_indices) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: a tile that is a subscript must hold integers, not f32[4]
    x[hl::zeros({4})] = i;
}

// RUN: %{reject} numeric_mask
HL_KERNEL(numeric_mask) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: a mask must be bool, not i64
    hl::store(x[i], 1, i);
}

// RUN: %{reject} wide_mask
HL_KERNEL(wide_mask) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: cannot apply a mask of shape [4] to a subscript of shape []
    hl::store(x[i], 1, hl::arange(4) > 1);
}

// RUN: %{reject} atomic_on_a_value
HL_KERNEL(atomic_on_a_value) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: the first argument of an atomic must be a tensor's subscript itself
    hl::atomicAdd(x[i] + 1, 1);
}

// RUN: %{reject} atomic_on_bytes
HL_KERNEL(atomic_on_bytes) {
  auto x = hl::inout("x", hl::u8, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: 'x' holds u8, but atomics need floats of 16 bits or integers of 32
    hl::atomicAdd(x[i], 1);
}

// RUN: %{reject} bits_of_floats
HL_KERNEL(bits_of_floats) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: 'x' holds f32, but this atomic needs integers
    hl::atomicOr(x[i], 1);
}

// RUN: %{reject} wait_on_floats
HL_KERNEL(wait_on_floats) {
  auto x = hl::scratch("x", hl::f32, {8}, hl::zeroed);
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: 'x' holds f32, but hl::wait needs i32 or i64
    hl::wait(x[i - 1]);
}

// RUN: %{reject} wait_on_an_input
HL_KERNEL(wait_on_an_input) {
  auto x = hl::input("x", hl::i32, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: 'x' is an input, so no tile can signal it; wait on a scratch
    hl::wait(x[i - 1]);
}

// RUN: %{reject} narrowed_view
HL_KERNEL(narrowed_view) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: 'x' cannot be viewed here: that needs a dense tensor, not narrowed
    x.narrow(0, i, 4).view({2, 2});
}

// RUN: %{reject} missing_axis
HL_KERNEL(missing_axis) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: cannot narrow axis 1 of 'x', which has rank 1
    x.narrow(1, i, 4);
}

// RUN: %{reject} part_of_a_temporary
HL_KERNEL(part_of_a_temporary) {
  // CHECK: :[[@LINE+1]]: error: this is a temporary, so assigning to it would change nothing
  hl::zeros({4, 8})[0, 0] = 1;
}

// RUN: %{reject} scatter_to_a_tile
HL_KERNEL(scatter_to_a_tile) {
  auto tile = hl::zeros({4});
  // CHECK: :[[@LINE+1]]: error: a tile cannot be assigned to through a tile of indices
  tile[hl::arange(2)] = 1;
}

// RUN: %{reject} zeroed_input
HL_KERNEL(zeroed_input) {
  // CHECK: :[[@LINE+1]]: error: 'x' comes with the caller's data, so it cannot be zeroed
  hl::inout("x", hl::f32, {8}, hl::zeroed);
}

// RUN: %{reject} strided_scratch
HL_KERNEL(strided_scratch) {
  // CHECK: :[[@LINE+1]]: error: scratch is always dense, so 'x' takes no strides
  hl::scratch("x", hl::f32, {8}, hl::strided);
}

// RUN: %{reject} too_few_strides
HL_KERNEL(too_few_strides) {
  // CHECK: :[[@LINE+1]]: error: 'x' has rank 2, but is given 1 strides
  hl::input("x", hl::f32, {8, 8}, hl::strides({1}));
}

// RUN: %{reject} two_kinds_of_strides
HL_KERNEL(two_kinds_of_strides) {
  // CHECK: :[[@LINE+1]]: error: 'x' is given its strides twice
  hl::output("x", hl::f32, {8}, hl::strides({1}), hl::strided);
}

// RUN: %{reject} empty_bounds
HL_KERNEL(empty_bounds) {
  // CHECK: :[[@LINE+1]]: error: hl::blockSize needs 1 <= least <= most <= 1048576, not 8 and 4
  hl::blockSize(8, 4);
}

// RUN: %{reject} no_choices
HL_KERNEL(no_choices) {
  // CHECK: :[[@LINE+1]]: error: the tunable 'parts' needs at least one choice
  hl::tunable("parts", {});
}

// RUN: %{reject} tunable_twice
HL_KERNEL(tunable_twice) {
  hl::tunable("parts", {1});
  // CHECK: :[[@LINE+1]]: error: there is already a tunable named 'parts'
  hl::tunable("parts", {2});
}

// RUN: %{reject} multiple_of_a_block
HL_KERNEL(multiple_of_a_block) {
  // CHECK: :[[@LINE+1]]: error: a tile's size must be known while tracing, but the config chooses this one
  hl::zeros({2 * hl::blockSize(1, 2)});
}

// RUN: FileCheck %s < %t
