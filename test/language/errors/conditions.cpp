// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} outside_a_loop
HL_KERNEL(outside_a_loop) {
  // CHECK: :[[@LINE+1]]: error: hl::when must be inside an hl::tile or hl::grid loop
  hl::when(true, [] {});
}

// RUN: %{reject} print_outside_a_loop
HL_KERNEL(print_outside_a_loop) {
  // CHECK: :[[@LINE+1]]: error: hl::print runs on the device, so it must be inside
  hl::print("one", 1);
}

// RUN: %{reject} condition_of_lanes
HL_KERNEL(condition_of_lanes) {
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: the condition of hl::when must be a scalar, not bool[4]: reduce it, or use hl::where
    hl::when(hl::arange(4) > i, [] {});
}

// RUN: %{reject} numeric_condition
HL_KERNEL(numeric_condition) {
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: the condition of hl::whileLoop must be bool, not i64
    hl::whileLoop([&] { return i; }, [] {});
}

// RUN: %{reject} value_from_a_branch
HL_KERNEL(value_from_a_branch) {
  for (auto i : hl::grid(8)) {
    hl::Value found;
    hl::when(i > 0, [&] { found = i; });
    // CHECK: :[[@LINE+1]]: error: this value was computed inside the hl::when at line [[@LINE-1]], which has ended
    !found;
  }
}

// RUN: %{reject} line_of_an_or
HL_KERNEL(line_of_an_or) {
  auto a = hl::arange(4), b = hl::arange(8);
  // CHECK: :[[@LINE+1]]: error: shapes [4] and [8] do not broadcast
  a || b;
}

// RUN: %{reject} line_of_an_assignment
HL_KERNEL(line_of_an_assignment) {
  for (auto i : hl::grid(8)) {
    hl::Value whole = 0, real = 0.5;
    for (auto j : hl::grid(i))
      // CHECK: :[[@LINE+1]]: error: a variable that a loop carries keeps its type, i64, but is assigned f32
      whole = real;
  }
}

// RUN: %{reject} named_inner_loop
HL_KERNEL(named_inner_loop) {
  for (auto i : hl::grid(8))
    // CHECK: :[[@LINE+1]]: error: only an outermost loop can have a name, and no two the same, so 'inner' cannot
    for (auto j : hl::grid("inner", i))
      j + 1;
}

// RUN: %{reject} endless_nesting
HL_KERNEL(endless_nesting) {
  // CHECK: :[[@LINE+1]]: error: loops and conditions are nested more than 16 deep
  auto nest = [](auto &self) -> void { hl::when(true, [&] { self(self); }); };
  for (auto i : hl::grid(8))
    nest(nest);
}

// RUN: FileCheck %s < %t
