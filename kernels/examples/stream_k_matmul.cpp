// c = a b, with the same amount of work for every multiprocessor however few tiles c has. The steps
// along K of all those tiles form one stream, which is cut into a share for each worker. A worker
// whose share ends inside a tile hands its partial sums to the one that finishes that tile.
#include <tilec/hl.h>
using hl::all;

HL_KERNEL(stream_k_matmul) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  hl::require(K > 0, "K must be positive");
  auto a = hl::input("a", hl::bf16, {M, K});
  auto b = hl::input("b", hl::bf16, {K, N});
  auto c = hl::output("c", hl::bf16, {M, N});
  constexpr int block = 128, step = 64;
  auto workers = hl::tunable("workers", {132, 108, 148, 5});
  auto partial = hl::scratch("partial", hl::f32, {workers, block, block});
  auto ready = hl::scratch("ready", hl::i32, {workers}, hl::zeroed);

  auto columns = hl::cdiv(N, block), steps = hl::cdiv(K, step);
  auto total = hl::cdiv(M, block) * columns * steps, share = hl::cdiv(total, workers);
  for (auto worker : hl::grid(workers)) {
    auto begin = worker * share, end = hl::minimum(begin + share, total);
    // The last tile comes first, since another worker may be about to need its sums.
    for (auto fromEnd : hl::grid(hl::cdiv(end, steps) - begin / steps)) {
      auto tile = hl::cdiv(end, steps) - 1 - fromEnd, start = tile * steps;
      auto m = hl::slice(tile / columns * block, block),
           n = hl::slice(tile % columns * block, block);
      auto acc = hl::zeros({block, block});
      for (auto i :
           hl::grid(hl::span(hl::maximum(begin - start, 0), hl::minimum(end - start, steps)))) {
        auto k = hl::slice(i * step, step);
        acc = hl::dot(a[m, k], b[k, n], acc);
      }
      auto finish = [&] {
        // These are all earlier workers, and their order is fixed, so the sum's bits are too.
        for (auto other : hl::grid(hl::span(start / share, worker))) {
          hl::wait(ready[other]);
          acc += partial[other, all, all];
        }
        c[m, n] = acc;
      };
      hl::when(end >= start + steps, finish, [&] {
        partial[worker, all, all] = acc;
        hl::signal(ready[worker]);
      });
    }
  }
}
