// Each kernel has one fault, which its name gives.
#include <tilec/hl.h>

HL_KERNEL(wrong_rank) {
  auto y = hl::output("y", hl::f32, {8, 8});
  for (auto i : hl::grid(8))
    y[i] = 0;
}

HL_KERNEL(mismatched_shapes) {
  auto y = hl::inout("y", hl::f32, {8});
  for (auto i : hl::grid(1))
    y[hl::all] += y[hl::slice(i, 4)];
}

HL_KERNEL(unwritten) {
  auto y = hl::output("y", hl::f32, {8});
  for (auto i : hl::grid(7))
    y[i] = 0;
}

HL_KERNEL(race) {
  auto y = hl::output("y", hl::f32, {1});
  for (auto i : hl::grid(2))
    y[0] = i;
}

HL_KERNEL(needs_positive_input) {
  auto x = hl::input("x", hl::f32, {256});
  auto y = hl::output("y", hl::f32, {256});
  if (hl::option("sampled", false))
    hl::sample(x, hl::uniform(1, 2));
  for (auto i : hl::tile(256))
    y[i] = hl::sqrt(x[i]);
}

HL_KERNEL(imprecise) {
  auto a = hl::input("a", hl::f32, {16, 16});
  auto y = hl::output("y", hl::f32, {16, 16});
  for (auto i : hl::tile(16, 16))
    y[i, hl::all] = hl::dot(a[i, hl::all], a[hl::all, hl::all], hl::tf32);
}
