// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <optional>
#include <tilec/hl.h>

// RUN: %{reject} run_time_grid
HL_KERNEL(run_time_grid) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  auto s = hl::scalar("s", hl::i32);
  // CHECK: :[[@LINE+1]]: error: an outermost loop is a grid launch, so its length must be arithmetic on hl::dims and on i32 and i64 scalar arguments, done in i64
  for (auto i : hl::grid(s * 2))
    x[i] = 0;
}

// RUN: %{reject} dynamic_block
HL_KERNEL(dynamic_block) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: :[[@LINE+1]]: error: a block size must be fixed, but N is not: add --set N=...
  for (auto t : hl::tile(N, N))
    x[t] = 0;
}

// RUN: %{reject} end_for_a_block --set N=100
HL_KERNEL(end_for_a_block) {
  auto [N] = hl::dims("N");
  // CHECK: :[[@LINE+1]]: error: this is a loop of length 1 in blocks of N; to loop from a start to an end, use hl::tile(hl::span(begin, end))
  hl::tile(1, N);
}

// RUN: %{reject} ends_for_blocks --set N=100
HL_KERNEL(ends_for_blocks) {
  auto [N] = hl::dims("N");
  // CHECK: :[[@LINE+1]]: error: this is a loop of length 8 in blocks of {{.*}}N - 1{{.*}}hl::span
  hl::tile({8, 8}, {N - 1, N - 1});
}

// RUN: %{reject} dynamic_end_for_a_block
HL_KERNEL(dynamic_end_for_a_block) {
  auto [N] = hl::dims("N");
  // CHECK: :[[@LINE+1]]: error: this is a loop of length 0 in blocks of N; {{.*}}hl::span
  hl::tile(0, N);
}

// RUN: %{reject} loaded_end_for_a_block
HL_KERNEL(loaded_end_for_a_block) {
  auto offsets = hl::input("offsets", hl::i32, {5});
  for (auto i : hl::grid(4))
    // CHECK: :[[@LINE+1]]: error: a block size must be known while tracing, {{.*}}hl::span
    hl::tile(offsets[i], offsets[i + 1]);
}

// RUN: %{reject} left_early
HL_KERNEL(left_early) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: :[[@LINE+1]]: error: break and return cannot leave this loop
  for (auto i : hl::grid(N)) {
    x[i] = 0;
    break;
  }
}

// RUN: %{reject} run_twice
HL_KERNEL(run_twice) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: :[[@LINE+1]]: error: a loop runs once, where it is made: call hl::tile in the for statement itself
  auto loop = hl::tile(N);
  for (int pass = 0; pass < 2; ++pass)
    for (auto t : loop)
      x[t] = pass;
}

// RUN: %{reject} numbered_slice
HL_KERNEL(numbered_slice) {
  // CHECK: :[[@LINE+1]]: error: a slice has no id(): only the ranges of a loop are numbered
  hl::slice(0, 4).id();
}

// RUN: %{reject} ended_range
HL_KERNEL(ended_range) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  std::optional<hl::Range> kept;
  for (auto t : hl::tile(N))
    kept = t;
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: this range belongs to the loop at line [[@LINE-3]], which has ended
    x[*kept] = i;
}

// RUN: %{reject} range_of_other_lanes
HL_KERNEL(range_of_other_lanes) {
  auto [N] = hl::dims("N");
  for (auto i : hl::grid(N)) {
    auto last = hl::slice(0, 4);
    for (auto t : hl::tile(N, 4))
      // CHECK: :[[@LINE+1]]: error: a range that a loop carries keeps its elements, [4], and only moves, but is assigned those of another range, [4]
      last = t;
  }
}

// RUN: %{reject} range_of_another_length
HL_KERNEL(range_of_another_length) {
  for (auto i : hl::grid(4)) {
    auto narrow = hl::slice(0, 2), wide = hl::slice(0, 4);
    // CHECK: :[[@LINE+1]]: error: a range that a loop carries keeps its elements, [2], {{.*}} another range, [4]
    hl::when(i > 0, [&] { narrow = wide; });
  }
}

// RUN: %{reject} span_through_the_grid
HL_KERNEL(span_through_the_grid) {
  auto kept = hl::span(0, 4);
  for (auto i : hl::grid(4))
    // CHECK: :[[@LINE+1]]: error: a variable from outside the grid loop cannot be assigned inside it
    kept = hl::span(0, i);
}

// RUN: FileCheck %s < %t
