// DEFINE: %{reject} = %rejected tilec compile %s --emit hl >> %t --kernel
// RUN: rm -f %t
#include <tilec/hl.h>

// RUN: %{reject} late_argument
HL_KERNEL(late_argument) {
  auto [N] = hl::dims("N");
  for (auto i : hl::grid(N))
    // CHECK: :[[@LINE+1]]: error: an argument must be outside the kernel's loops
    hl::scalar("scale", hl::f32);
}

// RUN: %{reject} bad_name
HL_KERNEL(bad_name) {
  // CHECK: :[[@LINE+1]]: error: '2d' cannot be a name: use ASCII letters, digits and _, and no digit first
  hl::dims("2d");
}

// RUN: %{reject} argument_twice
HL_KERNEL(argument_twice) {
  hl::input("x", hl::f32, {4});
  // CHECK: :[[@LINE+1]]: error: there is already an argument named 'x'
  hl::scalar("x", hl::f32);
}

// RUN: %{reject} size_twice
HL_KERNEL(size_twice) {
  // CHECK: :[[@LINE+1]]: error: there is already a size or option named 'N'
  hl::dims("N", "N");
}

// RUN: %{reject} option_named_like_a_size
HL_KERNEL(option_named_like_a_size) {
  hl::dims("N");
  // CHECK: :[[@LINE+1]]: error: 'N' already names a size or the target, so it cannot name an option
  hl::option("N", 1);
}

// RUN: %{reject} option_twice
HL_KERNEL(option_twice) {
  hl::option("taps", 1);
  // CHECK: :[[@LINE+1]]: error: option 'taps' was declared before with another default
  hl::option("taps", 2);
}

// RUN: %{reject} bad_size --set N=-1
HL_KERNEL(bad_size) {
  // CHECK: :[[@LINE+1]]: error: --set N=-1: a size must be an integer from 0 to 2^40
  hl::dims("N");
}

// RUN: %{reject} bad_dtype --set dtype=float
HL_KERNEL(bad_dtype) {
  // CHECK: :[[@LINE+1]]: error: --set dtype=float: the option must be one of f32, f16, bf16
  hl::option("dtype", hl::f32);
}

// RUN: %{reject} bad_bool --set bias=yes
HL_KERNEL(bad_bool) {
  // CHECK: :[[@LINE+1]]: error: --set bias=yes: the option must be true or false
  hl::option("bias", false);
}

// RUN: %{reject} bad_integer --set taps=256
HL_KERNEL(bad_integer) {
  // CHECK: :[[@LINE+1]]: error: --set taps=256: the option must be an integer from 0 to 255
  hl::option("taps", uint8_t{1});
}

// RUN: %{reject} bad_real --set eps=1e-5f
HL_KERNEL(bad_real) {
  // CHECK: :[[@LINE+1]]: error: --set eps=1e-5f: the option must be a number
  hl::option("eps", 0.5);
}

// RUN: %{reject} misspelt --set n=4
// CHECK: :[[@LINE+1]]: error: --set n: the kernel has no such size or option; it has N, bias
HL_KERNEL(misspelt) {
  hl::dims("N");
  hl::option("bias", false);
}

// RUN: %{reject} run_time_shape
HL_KERNEL(run_time_shape) {
  auto s = hl::scalar("s", hl::i64);
  // CHECK: :[[@LINE+1]]: error: a tensor's size must be arithmetic on hl::dims
  hl::input("y", hl::f32, {s});
}

// RUN: %{reject} negative_shape --set N=2
HL_KERNEL(negative_shape) {
  auto [N] = hl::dims("N");
  // CHECK: :[[@LINE+1]]: error: the size N - 3 is negative
  hl::input("y", hl::f32, {N - 3});
}

// RUN: %{reject} hidden_size
HL_KERNEL(hidden_size) {
  // CHECK: :[[@LINE+1]]: error: no tensor's shape reveals the size N: add --set N=..., or, for a shape such as N / 2, hl::require(N % 2 == 0, ...)
  auto [N] = hl::dims("N");
  hl::input("y", hl::f32, {N / 2});
}

// RUN: %{reject} run_time_requirement
HL_KERNEL(run_time_requirement) {
  auto s = hl::scalar("s", hl::i64);
  // CHECK: :[[@LINE+1]]: error: hl::require is checked before the launch, so its condition can use only hl::dims
  hl::require(s > 0, "s must be positive");
}

// RUN: %{reject} broken_requirement --set N=3
HL_KERNEL(broken_requirement) {
  auto [N] = hl::dims("N");
  // CHECK: :[[@LINE+1]]: error: N must be even{{.*}}N = 3
  hl::require(N % 2 == 0, "N must be even");
}

// RUN: %{reject} sample_of_a_view
HL_KERNEL(sample_of_a_view) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: :[[@LINE+1]]: error: hl::sample needs an argument itself, not a view or a computed value
  hl::sample(x.view({N, 1}), hl::normal(0, 1));
}

// RUN: %{reject} tile_as_a_mean
HL_KERNEL(tile_as_a_mean) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: :[[@LINE+1]]: error: a distribution's parameters must be scalars
  hl::sample(x, hl::normal(hl::zeros({4}), 1));
}

// RUN: %{reject} bad_sum_axis
HL_KERNEL(bad_sum_axis) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: :[[@LINE+1]]: error: cannot sum along axis 1 with period 0: the argument has rank 1
  hl::sample(x, hl::normal(0, 1).cumsum(1));
}

// RUN: %{reject} too_many_traces
// CHECK: error: the tunables that are read while tracing have more than 256 combinations
HL_KERNEL(too_many_traces) {
  for (const char *name : {"a", "b", "c"})
    hl::specialize(hl::tunable(name, {1, 2, 3, 4, 5, 6, 7}));
}

// RUN: %{reject} tunable_argument --config '{"n": 2}'
// CHECK: error: the kernel's arguments, options and requirements cannot depend on a tunable
HL_KERNEL(tunable_argument) { hl::input("x", hl::f32, {hl::specialize(hl::tunable("n", {1, 2}))}); }

// RUN: %{reject} false_requirement_before_what_it_guards
HL_KERNEL(false_requirement_before_what_it_guards) {
  hl::Tensor absent;
  // CHECK: :[[@LINE+1]]: error: the tensor must be given
  hl::require(bool(absent), "the tensor must be given");
  absent.size(0);
}

// RUN: FileCheck %s < %t
