#include <tilec/hl.h>

HL_KERNEL(reals) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N});
  auto y = hl::output("y", hl::f32, {16, N});
  for (auto i : hl::tile(N)) {
    auto v = x[i], size = hl::abs(v);
    int row = 0;
    for (const hl::Value &result :
         {hl::expm1(v), hl::log2(size), hl::log1p(size), hl::erf(v), hl::sin(v), hl::cos(v),
          hl::floor(v), hl::ceil(v), hl::round(v), hl::pow(size, 1.5), hl::sigmoid(v), hl::silu(v),
          hl::softplus(v), hl::relu(+v), hl::fastExp2(v), hl::isnan(v).to(hl::f32)})
      y[row++, i] = result;
  }
}

HL_KERNEL(approximations) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::option("dtype", hl::f32), {N});
  auto powers = hl::output("powers", hl::f32, {N});
  auto reciprocals = hl::output("reciprocals", hl::f32, {2, N});
  for (auto i : hl::tile(N)) {
    powers[i] = hl::fastExp(x[i]);
    reciprocals[0, i] = hl::fastRcp(x[i]);
  }
  for (auto i : hl::grid(N))
    reciprocals[1, i] = hl::fastRcp(x[i]);
}

HL_KERNEL(shifts) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::i32);
  auto x = hl::input("x", dtype, {N});
  auto by = hl::input("by", dtype, {N});
  auto y = hl::output("y", dtype, {3, N});
  for (auto i : hl::tile(N)) {
    y[0, i] = x[i] << by[i];
    y[1, i] = x[i] >> by[i];
    auto mixed = x[i];
    mixed %= 1000;
    mixed <<= 4;
    mixed |= 5;
    mixed >>= 1;
    y[2, i] = mixed;
    y[2, i] ^= 1 << by[i];
    y[2, i] &= 0xfff;
  }
}

HL_KERNEL(random_numbers) {
  auto [N] = hl::dims("N");
  auto seed = hl::scalar("seed", hl::i64);
  auto first = hl::scalar("first", hl::i64);
  auto bits = hl::output("bits", hl::i32, {N});
  auto uniform = hl::output("uniform", hl::f32, {N});
  auto normal = hl::output("normal", hl::f32, {N});
  for (auto i : hl::tile(N)) {
    bits[i] = hl::randomBits(seed, first + i.index());
    uniform[i] = hl::rand(seed, first + i.index());
    normal[i] = hl::randn(seed, first + i.index());
  }
}

HL_KERNEL(inline_ptx) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::i32, {N});
  auto y = hl::output("y", hl::f32, {4, N});
  for (auto i : hl::tile(N)) {
    y[0, i] = hl::inlinePtx("popc.b32 $0, $1;", hl::i32, {x[i]});
    y[1, i] = hl::inlinePtx(".reg .f32 t; add.rn.f32 t, $1, $2; selp.f32 $0, t, $2, $3;", hl::f32,
                            {x[i].to(hl::f32), 0.5, x[i] > 0});
    auto [half, isOdd] = hl::inlinePtx(
        "{ .reg .b64 low; and.b64 low, $2, 1; setp.ne.s64 $1, low, 0; } cvt.rn.f16.s64 $0, $2;",
        {hl::f16, hl::boolean}, {i.index()});
    y[2, i] = half;
    y[3, i] = isOdd;
  }
}

HL_KERNEL(bad_ptx) {
  auto x = hl::inout("x", hl::i32, {1});
  for (auto i : hl::grid(1))
    x[i] = hl::inlinePtx("popcount.b32 $0, $1;", hl::i32, {x[i]});
}

HL_KERNEL(printing) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::bf16, {N, 2});
  for (auto i : hl::tile(N, 2)) {
    hl::print("100% \"x\"", i.id(), x[i, hl::all]);
    hl::when(i.id() == 1, [&] { hl::print("last", i.end(), true); });
  }
}

HL_KERNEL(wide_printing) {
  auto y = hl::output("y", hl::f32, {2});
  for (auto n : hl::tile(2, 2)) {
    hl::print("wide", n.index().to(hl::f64) / 3, ~n.index().to(hl::u64));
    y[n] = 0;
  }
}
