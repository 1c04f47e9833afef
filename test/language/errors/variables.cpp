// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} unset
HL_KERNEL(unset) {
  hl::Value total;
  // CHECK: :[[@LINE+1]]: error: this variable has not been given a value
  total += 1;
}

// RUN: %{reject} used_after_its_loop
HL_KERNEL(used_after_its_loop) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto i : hl::grid(N)) {
    hl::Value last;
    for (auto j : hl::grid(N))
      last = x[j];
    // CHECK: :[[@LINE+1]]: error: this value was computed inside the loop at line [[@LINE-2]], which has ended
    x[i] = last;
  }
}

// RUN: %{reject} carried_through_the_grid
HL_KERNEL(carried_through_the_grid) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  hl::Value total = 0.0F;
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: a variable from outside the grid loop cannot be assigned inside it
    total += x[i];
}

// RUN: %{reject} changed_dtype
HL_KERNEL(changed_dtype) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto i : hl::grid(N)) {
    hl::Value total = 0;
    for (auto j : hl::grid(N))
      // CHECK: :[[@LINE+1]]: error: a variable that a loop carries keeps its type, i64, but is assigned f32
      total += x[j];
  }
}

// RUN: %{reject} literal_that_does_not_fit
HL_KERNEL(literal_that_does_not_fit) {
  for (auto i : hl::grid(4)) {
    hl::Value best = 0;
    for (auto j : hl::grid(i))
      // CHECK: :[[@LINE+1]]: error: a variable that a loop carries keeps its type, i64, but is assigned f32
      best = 0.5;
  }
}

// RUN: %{reject} changed_shape
HL_KERNEL(changed_shape) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto i : hl::grid(N)) {
    hl::Value total = 0.0F;
    for (auto t : hl::tile(N))
      // CHECK: :[[@LINE+1]]: error: a variable that a loop carries keeps its type, f32, but is assigned f32[tuned block 0]
      total += x[t];
  }
}

// RUN: %{reject} changed_size
HL_KERNEL(changed_size) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto i : hl::grid(N)) {
    hl::Value length = 4;
    for (auto j : hl::grid(N)) {
      x[hl::slice(j, length)] = 0;
      // CHECK: :[[@LINE+1]]: error: this variable was used as a size or stored through inside the loop, so the loop cannot change it
      length *= 2;
    }
  }
}

// RUN: %{reject} destroyed
HL_KERNEL(destroyed) {
  auto [N] = hl::dims("N");
  for (auto i : hl::grid(N)) {
    auto kept = new hl::Value(i);
    // CHECK: :[[@LINE+1]]: error: a variable from outside this loop is destroyed inside it
    for (auto j : hl::grid(N))
      delete kept;
  }
}

// RUN: %{reject} endless_unrolling
HL_KERNEL(endless_unrolling) {
  auto s = hl::scalar("s", hl::i64);
  for (;;)
    // CHECK: :[[@LINE+1]]: error: the kernel has more than 200000 operations; a C++ loop is unrolled
    s += 1;
}

// RUN: FileCheck %s < %t
