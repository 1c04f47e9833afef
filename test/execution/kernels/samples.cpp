#include <tilec/hl.h>

// The logarithm of each margin is a number just when the data is as `hl::sample` describes it.
HL_KERNEL(margins) {
  auto [N] = hl::dims("N");
  auto bounded = hl::input("bounded", hl::f32, {N});
  auto narrow = hl::input("narrow", hl::f32, {N});
  auto rising = hl::input("rising", hl::i32, {2, N});
  auto scalar = hl::scalar("scalar", hl::i64);
  auto y = hl::output("y", hl::f32, {4, N});
  int left = hl::option("left_out", -1);
  if (left != 0)
    hl::sample(bounded, hl::uniform(N, N + 1));
  if (left != 1)
    hl::sample(narrow, hl::normal(-50, 0.125F));
  if (left != 2)
    hl::sample(rising, hl::uniform(2, 4).cumsum(1, 10));
  if (left != 3)
    hl::sample(scalar, hl::uniform(1000, 1001));
  for (auto i : hl::tile(N)) {
    auto step = rising[1, i] - hl::where(i.index() % 10 == 0, 0, rising[1, i - 1]);
    y[0, i] = hl::log(0.51F - hl::abs(bounded[i] - N - 0.5F));
    y[1, i] = hl::log(1 - hl::abs(narrow[i] + 50));
    y[2, i] = hl::log(((step == 2) | (step == 3)) - 0.5F);
    y[3, i] = hl::log((scalar == 1000) - 0.5F);
  }
}
