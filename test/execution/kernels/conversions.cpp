#include <tilec/hl.h>

constexpr std::array<std::pair<const char *, hl::DType>, 6> dtypes{{{"as_f32", hl::f32},
                                                                    {"as_f16", hl::f16},
                                                                    {"as_bf16", hl::bf16},
                                                                    {"as_i32", hl::i32},
                                                                    {"as_i64", hl::i64},
                                                                    {"as_bool", hl::boolean}}};

// Row 0 of each output is converted by `to`, and row 1 by the store.
HL_KERNEL(convert) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::option("dtype", hl::f32), {N});
  std::array<hl::Tensor, dtypes.size()> outputs;
  for (int next = 0; auto [name, dtype] : dtypes)
    outputs[next++] = hl::output(name, dtype, {2, N});
  for (auto i : hl::tile(N)) {
    for (const hl::Tensor &y : outputs) {
      y[0, i] = x[i].to(y.dtype());
      y[1, i] = x[i];
    }
  }
}

// Narrow scalars between wide ones show a parameter at the wrong offset.
HL_KERNEL(scalars) {
  std::array scalars{hl::scalar("flag", hl::boolean), hl::scalar("big", hl::i64),
                     hl::scalar("half", hl::f16),     hl::scalar("small", hl::i32),
                     hl::scalar("brain", hl::bf16),   hl::scalar("single", hl::f32)};
  auto integers = hl::output("integers", hl::i64, {3});
  auto floats = hl::output("floats", hl::f32, {3, 5});
  for (auto i : hl::tile(5, 8)) {
    for (int row = 0; int which : {0, 1, 3})
      integers[row++] = scalars[which];
    for (int row = 0; int which : {2, 4, 5})
      floats[row++, i] = scalars[which];
  }
}

HL_KERNEL(bf16_to_f16) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::bf16, {2, N});
  auto y = hl::output("y", hl::f16, {5, N});
  for (auto i : hl::tile(N)) {
    auto a = x[0, i].to(hl::f32), b = x[1, i].to(hl::f32);
    y[0, i] = a + b;
    y[1, i] = a - b;
    y[2, i] = a * b;
    y[3, i] = a / b;
    y[4, i] = a / 257;
  }
}
