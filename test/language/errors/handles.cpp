// What no loop or condition can carry is refused at the assignment.
// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <optional>
#include <tilec/hl.h>
#include <vector>

// RUN: %{reject} chosen_tensor
HL_KERNEL(chosen_tensor) {
  auto a = hl::inout("a", hl::f32, {4}), b = hl::inout("b", hl::f32, {4});
  auto useB = hl::scalar("useB", hl::boolean);
  for (auto i : hl::grid(4)) {
    auto source = a;
    // CHECK: :[[@LINE+1]]: error: a tensor is not carried through the hl::when at line [[@LINE+1]], so it cannot be assigned here and used after that
    hl::when(useB, [&] { source = b; });
    a[i] = source[i];
  }
}

// RUN: %{reject} swapped_tensors
HL_KERNEL(swapped_tensors) {
  auto a = hl::inout("a", hl::f32, {4}), b = hl::inout("b", hl::f32, {4});
  for (auto i : hl::grid(4))
    for (auto step : hl::grid(3)) {
      b[i] = a[i] + 1;
      // CHECK: :[[@LINE+1]]: error: a tensor is not carried through the loop at line [[@LINE-2]], so it cannot be assigned here and used earlier in it
      std::swap(a, b);
    }
}

// RUN: %{reject} swapped_vectors_of_tensors
HL_KERNEL(swapped_vectors_of_tensors) {
  std::vector a{hl::inout("a", hl::f32, {4})}, b{hl::inout("b", hl::f32, {4})};
  for (auto i : hl::grid(4))
    // CHECK: :[[@LINE+1]]: error: a tensor is not carried {{.*}} and used earlier in it
    hl::when(i > 0, [&] { a.swap(b); });
}

// RUN: %{reject} swapped_unequal_vectors
HL_KERNEL(swapped_unequal_vectors) {
  for (auto i : hl::grid(4)) {
    std::vector<hl::Value> one{i}, two{i, i};
    // CHECK: :[[@LINE+1]]: error: a variable from outside this loop is destroyed inside it
    hl::when(i > 0, [&] { std::swap(one, two); });
  }
}

// RUN: %{reject} advanced_view
HL_KERNEL(advanced_view) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(1)) {
    auto rest = x.view({8});
    for (auto step : hl::grid(3))
      // CHECK: :[[@LINE+1]]: error: a tensor is not carried {{.*}} and used earlier in it
      rest = rest.narrow(0, 1, 8);
  }
}

// RUN: %{reject} tested_for_presence
HL_KERNEL(tested_for_presence) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(1)) {
    hl::Tensor previous;
    for (auto step : hl::grid(3)) {
      x[step] = previous ? 1 : 0;
      // CHECK: :[[@LINE+1]]: error: a tensor is not carried {{.*}} and used earlier in it
      previous = x;
    }
  }
}

// RUN: %{reject} optional_filled
HL_KERNEL(optional_filled) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8)) {
    std::optional<hl::Tensor> target;
    hl::when(i > 0, [&] { target = x; });
    // CHECK: :[[@LINE+1]]: error: this tensor got its value inside the hl::when at line [[@LINE-1]], which has ended
    (*target)[i] = 0;
  }
}

// RUN: %{reject} optional_emptied
HL_KERNEL(optional_emptied) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(8)) {
    std::optional<hl::Tensor> target = x;
    // CHECK: :[[@LINE+1]]: error: a variable from outside this loop is destroyed inside it
    hl::when(i > 0, [&] { target.reset(); });
  }
}

// RUN: %{reject} moved_subscript
HL_KERNEL(moved_subscript) {
  auto x = hl::inout("x", hl::f32, {8});
  for (auto i : hl::grid(1)) {
    auto place = x[i];
    for (auto step : hl::grid(3)) {
      hl::store(std::move(place), 1);
      // CHECK: :[[@LINE+1]]: error: this variable was used as a size or stored through inside the loop
      place = x[step + 1];
    }
  }
}

// RUN: %{reject} chosen_block_size
HL_KERNEL(chosen_block_size) {
  auto small = hl::blockSize(1, 4), large = hl::blockSize(8, 16);
  for (auto i : hl::grid(8)) {
    auto block = small;
    hl::when(i > 0, [&] { block = large; });
    // CHECK: :[[@LINE+1]]: error: a tile's size must be known while tracing, but this one is computed at run time
    hl::zeros({block});
  }
}

// RUN: FileCheck %s < %t
