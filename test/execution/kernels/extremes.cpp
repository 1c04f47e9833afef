#include <tilec/hl.h>
using hl::all;

HL_KERNEL(means) {
  auto x = hl::input("x", hl::option("dtype", hl::i32), {3, 64});
  auto y = hl::output("y", hl::f32, {3});
  for (auto m : hl::tile(3))
    y[m] = hl::mean(x[m, all], -1);
}

// Only bits can bring an infinity into e5m2, since a conversion saturates.
HL_KERNEL(infinities) {
  auto codes = hl::input("codes", hl::u8, {4});
  auto y = hl::output("y", hl::f32, {11, 4});
  for (auto i : hl::grid(1)) {
    auto x = hl::bitcast(codes[all], hl::e5m2);
    auto larger = [](const auto &a, const auto &b) { return hl::maximum(a, b); };
    auto updated = x;
    updated[0] = x[2];
    int row = 0;
    for (const hl::Value &value :
         {hl::argmax(x, 0), hl::amax(x, 0), hl::argmin(x, 0), hl::amin(x), hl::cumsum(x, 0),
          hl::scan(larger, x, 0), x > 60000, hl::where(hl::arange(4) == i, -hl::inf, x),
          hl::concat({x[hl::slice(2, 2)], x[hl::slice(0, 2)]}, 0), updated, x.to(hl::bf16)})
      y[row++, all] = value;
  }
}

HL_KERNEL(to_bf16) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::option("dtype", hl::i32), {N});
  auto once = hl::output("once", hl::bf16, {N}), twice = hl::output("twice", hl::bf16, {N});
  for (auto i : hl::tile(N)) {
    once[i] = x[i];
    twice[i] = x[i].to(hl::f32);
  }
}
