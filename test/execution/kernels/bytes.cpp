#include <tilec/hl.h>

HL_KERNEL(fp8) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::e4m3);
  auto bits = hl::input("bits", hl::u8, {256});
  auto x = hl::input("x", hl::f32, {N});
  auto codes = hl::output("codes", hl::u8, {N});
  auto values = hl::output("values", hl::f32, {256});
  for (auto i : hl::tile(N))
    codes[i] = hl::bitcast(x[i].to(dtype), hl::u8);
  for (auto i : hl::tile(256, 64))
    values[i] = hl::bitcast(bits[i], dtype);
}

HL_KERNEL(integers) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::i8);
  auto x = hl::input("x", dtype, {N});
  auto s = hl::scalar("s", dtype);
  auto wide = hl::output("wide", hl::i32, {4, N});
  auto narrow = hl::output("narrow", dtype, {4, N});
  for (auto i : hl::tile(N, 512)) {
    wide[0, i] = x[i] * s;
    wide[1, i] = -x[i] >> 1;
    wide[2, i] = x[i] > 100;
    wide[3, i] = hl::sum(x[i], 0);
    narrow[0, i] = x[i] + 200;
    narrow[1, i] = x[i] * 1.5F - 20;
    narrow[2, i] = hl::where(i.index() % 2 == 0, x[i + 1], 100);
    narrow[3, i] = hl::amax(x[i], 0);
  }
}

// Scales that are powers of two, as UE8M0 holds them.
HL_KERNEL(power_of_two_scales) {
  auto [G] = hl::dims("G");
  auto x = hl::input("x", hl::f32, {G, 32});
  auto codes = hl::output("codes", hl::e4m3, {G, 32});
  auto scales = hl::output("scales", hl::f32, {G});
  for (auto g : hl::tile(G)) {
    auto groups = x[g, hl::all];
    auto least = hl::maximum(hl::amax(hl::abs(groups), 1), 1e-10F) / 448;
    auto scale = hl::bitcast((hl::bitcast(least, hl::i32) + 0x7fffff) & 0x7f800000, hl::f32);
    codes[g, hl::all] = groups / scale[hl::all, hl::newaxis];
    scales[g] = scale;
  }
}

HL_KERNEL(products) {
  auto [M, K] = hl::dims("M", "K");
  auto a = hl::input("a", hl::e4m3, {M, K});
  auto b = hl::input("b", hl::option("dtype", hl::e4m3), {M, K});
  auto c = hl::output("c", hl::f32, {M, M});
  for (auto [m, n] : hl::tile({M, M})) {
    auto total = hl::zeros({m, n});
    for (auto k : hl::tile(K))
      total = hl::dot((a[m, k] + 1).to(hl::e4m3), b[n, k].T(), total);
    c[m, n] = total;
  }
}
