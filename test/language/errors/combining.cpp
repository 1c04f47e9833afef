// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} fewer_elements
HL_KERNEL(fewer_elements) {
  // CHECK: :[[@LINE+1]]: error: cannot reshape [4, 8] to [5, 6]: the numbers of elements differ
  hl::reshape(hl::zeros({4, 8}), {5, -1});
}

// RUN: %{reject} merged_tuned_axis
HL_KERNEL(merged_tuned_axis) {
  auto block = hl::blockSize(1, 8);
  // CHECK: :[[@LINE+1]]: error: cannot reshape [2, tuned block 0] to [tuned block 0, 2]: a tuned axis cannot be split, merged or moved
  hl::reshape(hl::zeros({2, block}), {block, 2});
}

// RUN: %{reject} repeated_axis
HL_KERNEL(repeated_axis) {
  // CHECK: :[[@LINE+1]]: error: hl::permute needs each axis of f32[4, 8] once, but is given [1, -1]
  hl::permute(hl::zeros({4, 8}), {1, -1});
}

// RUN: %{reject} nothing_to_join
HL_KERNEL(nothing_to_join) {
  // CHECK: :[[@LINE+1]]: error: there are no tiles to join
  hl::concat({}, 0);
}

// RUN: %{reject} other_axes_differ
HL_KERNEL(other_axes_differ) {
  // CHECK: :[[@LINE+1]]: error: cannot join f32[4, 8] and f32[8, 4]: their other axes must be the same
  hl::concat({hl::zeros({4, 8}), hl::zeros({8, 4})}, 0);
}

// RUN: %{reject} joined_tuned_axis
HL_KERNEL(joined_tuned_axis) {
  auto tile = hl::zeros({hl::blockSize(1, 8)});
  // CHECK: :[[@LINE+1]]: error: cannot concatenate along a tuned axis
  hl::concat({tile, tile}, 0);
}

// RUN: %{reject} shifted_floats
HL_KERNEL(shifted_floats) {
  // CHECK: :[[@LINE+1]]: error: a shift needs integers, not f32[4, 8]
  hl::zeros({4, 8}) << 1;
}

// RUN: %{reject} wider_bits
HL_KERNEL(wider_bits) {
  // CHECK: :[[@LINE+1]]: error: hl::bitcast makes each i64 of 2 elements along the last axis, but this is f32[4, 8]
  hl::bitcast(hl::zeros({4, 8}), hl::i64);
}

// RUN: %{reject} real_seed
HL_KERNEL(real_seed) {
  // CHECK: :[[@LINE+1]]: error: a seed must be an integer, not f32
  hl::rand(0.5, 0);
}

// RUN: %{reject} ptx_on_bytes
HL_KERNEL(ptx_on_bytes) {
  // CHECK: :[[@LINE+1]]: error: this PTX has no 8-bit registers
  hl::inlinePtx("", hl::u8, {});
}

// RUN: %{reject} ptx_with_open_brace
HL_KERNEL(ptx_with_open_brace) {
  // CHECK: :[[@LINE+1]]: error: this PTX has braces that do not match
  hl::inlinePtx("} exit; {", hl::i32, {});
}

// RUN: %{reject} scan_of_a_missing_axis
HL_KERNEL(scan_of_a_missing_axis) {
  // CHECK: :[[@LINE+1]]: error: cannot scan axis 2 of f32[4, 8], which has rank 2
  hl::cumsum(hl::zeros({4, 8}), 2);
}

// RUN: %{reject} combiner_of_another_type
HL_KERNEL(combiner_of_another_type) {
  // CHECK: :[[@LINE+1]]: error: a combiner must return what it takes, f32, but returns bool
  hl::reduce([](const auto &a, const auto &b) { return a < b; }, hl::zeros({4, 8}), 0);
}

// RUN: %{reject} combiner_with_a_tile
HL_KERNEL(combiner_with_a_tile) {
  auto tile = hl::zeros({4});
  // CHECK: :[[@LINE+1]]: error: a combiner can only do arithmetic on its scalars: pass it any tiles
  hl::reduce([&](const auto &a, const auto &) { return a + tile[0]; }, tile, 0);
}

// RUN: %{reject} combiner_that_assigns
HL_KERNEL(combiner_that_assigns) {
  hl::Value last = 0.0;
  // CHECK: :[[@LINE+1]]: error: a combiner cannot assign to a variable from outside it
  hl::reduce([&](const auto &, const auto &b) { return last = b; }, hl::zeros({4, 8}), 0);
}

// RUN: %{reject} full_like_of_a_tile
HL_KERNEL(full_like_of_a_tile) {
  // CHECK: :[[@LINE+1]]: error: hl::fullLike needs a scalar, not f32[4]
  hl::fullLike(hl::zeros({4}), hl::zeros({4}));
}

// RUN: %{reject} unused_fence
HL_KERNEL(unused_fence) {
  // CHECK: :[[@LINE+1]]: error: this PTX has 'fence', but hl::inlinePtx can only compute its results
  hl::inlinePtx("fence.acq_rel.gpu; mov.b32 $0, 0;", hl::i32, {});
}

// RUN: %{reject} guarded_store
HL_KERNEL(guarded_store) {
  // CHECK: :[[@LINE+1]]: error: this PTX has 'st',
  hl::inlinePtx(".reg .b32 red; mov.b32 red, 0; @!$1 st.global.b32 [$2], red;", hl::i32, {true, 0});
}

// RUN: %{reject} sort_of_a_scalar
HL_KERNEL(sort_of_a_scalar) {
  // CHECK: :[[@LINE+1]]: error: cannot sort axis 0 of f32, which has rank 0
  hl::sort(1.0, 0);
}

// RUN: %{reject} top_of_too_many
HL_KERNEL(top_of_too_many) {
  // CHECK: :[[@LINE+1]]: error: hl::topk cannot take 9 elements along axis 1 of f32[4, 8]: k must be at most 8
  hl::topk(hl::zeros({4, 8}), 9, -1);
}

// RUN: %{reject} top_of_a_run_time_count
HL_KERNEL(top_of_a_run_time_count) {
  // CHECK: :[[@LINE+1]]: error: the k of hl::topk must be known while tracing, but this one is computed at run time
  hl::topk(hl::zeros({8}), hl::scalar("k", hl::i32), 0);
}

// RUN: %{reject} histogram_of_floats
HL_KERNEL(histogram_of_floats) {
  // CHECK: :[[@LINE+1]]: error: hl::histogram counts integers, not f32[8]: give each element its bin
  hl::histogram(hl::zeros({8}), 4);
}

// RUN: %{reject} histogram_without_bins
HL_KERNEL(histogram_without_bins) {
  // CHECK: :[[@LINE+1]]: error: the number of bins must be between 1 and 1048576, not 0
  hl::histogram(hl::arange(8), 0);
}

// RUN: %{reject} expect_outside_loops
HL_KERNEL(expect_outside_loops) {
  // CHECK: :[[@LINE+1]]: error: hl::expect runs on the device, so it must be inside an hl::tile or hl::grid loop; hl::require states
  hl::expect(true, "");
}

// RUN: %{reject} expect_of_a_number
HL_KERNEL(expect_of_a_number) {
  for (auto i : hl::grid(2))
    // CHECK: :[[@LINE+1]]: error: the condition of hl::expect must be bool, not i64: compare it with something
    hl::expect(i, "");
}

// RUN: FileCheck %s < %t
