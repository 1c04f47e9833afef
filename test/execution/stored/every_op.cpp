#include <tilec/hl.h>
using hl::all, hl::newaxis;

// Uses as many different ops as one kernel can.
HL_KERNEL(every_op) {
  auto [M, K] = hl::dims("M", "K");
  hl::require(M % 2 == 0, "M must be even");
  auto x = hl::input("x", hl::f32, {M, 16}, hl::strided);
  auto a = hl::input("a", hl::f16, {M, K});
  auto b = hl::input("b", hl::f16, {K, 16});
  auto order = hl::input("order", hl::i32, {M});
  auto limit = hl::scalar("limit", hl::i32);
  auto product = hl::output("product", hl::f32, {M, 16});
  auto rows = hl::output("rows", hl::f32, {8, M, 16});
  auto numbers = hl::output("numbers", hl::i32, {4, M});
  auto counts = hl::output("counts", hl::i32, {3}, hl::zeroed);
  auto pairs = hl::output("pairs", hl::f32, {M / 2});
  auto sums = hl::scratch("sums", hl::f32, {M});
  hl::sample(order, hl::distinct(0, M));
  auto factor = hl::tunable("factor", {1, 2, 4});
  auto block = hl::blockSize(16, 64);

  for (auto m : hl::tile("rows", M, block)) {
    auto acc = hl::zeros({m, 16});
    for (auto k : hl::tile(K))
      acc = hl::dot(a[m, k], b[k, all], acc);
    product[m, all] = acc * factor;

    auto tile = x[m, all];
    auto weights = hl::exp(tile - hl::amax(tile, -1, hl::keepdim));
    rows[0, m, all] = weights / hl::sum(weights, -1)[all, newaxis];
    rows[1, m, all] = hl::cumsum(tile, 1, hl::reverse);
    rows[2, m, all] =
        hl::scan([](const auto &p, const auto &q) { return hl::maximum(p, q); }, tile, 1);
    rows[3, m, all] = x[order[m], all];
    rows[4, order[m], all] = (tile * 5).to(hl::e4m3);
    rows[5, m, all] = hl::reshape(hl::permute(hl::reshape(tile, {m, 4, 4}), {0, 2, 1}), {m, 16});
    rows[6, m, all] = hl::concat({tile[all, hl::slice(8, 8)], tile[all, hl::arange(8) / 2]}, 1);
    rows[7, m, all] = hl::load(x.narrow(0, 2, limit)[m, all], tile > 0, -1.0F);

    numbers[0, m] = hl::argmax(tile, 1);
    numbers[1, m] = hl::bitcast(tile[all, 3], hl::i32);
    numbers[2, m] = hl::inlinePtx("popc.b32 $0, $1;", hl::i32, {order[m]});
    auto power = hl::full({m}, 1, hl::i32);
    hl::Value steps = 0;
    hl::whileLoop([&] { return steps < limit; },
                  [&] {
                    power = power * 2;
                    steps += 1;
                  });
    hl::when(limit > 3, [&] { power = -power; }, [&] { hl::print("power", power); });
    numbers[3, m] = power + m.index().to(hl::i32);
    hl::atomicAdd(counts[order[m] % 2], order[m]);
    hl::atomicAdd(counts[2], hl::sum(order[m], 0));
    sums[m] = hl::reduce([](const auto &p, const auto &q) { return p + q; }, tile, 1);
  }
  for (auto i : hl::tile("pairs", M / 2))
    pairs[i] = hl::amin(sums.view({M / 2, 2})[i, all], 1);
}
