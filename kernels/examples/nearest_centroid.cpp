// The assignment step of k-means. The squared distance from x to c is |x|^2 - 2 x.c + |c|^2, of
// which the first term is the same for every centroid. The distances never reach memory.
#include <tilec/hl.h>
using hl::all;

HL_KERNEL(nearest_centroid) {
  auto [M, N, D] = hl::dims("M", "N", "D");
  auto points = hl::input("points", hl::bf16, {M, D});
  auto centroids = hl::input("centroids", hl::bf16, {N, D});
  auto squares = hl::input("squares", hl::f32, {N});
  auto nearest = hl::output("nearest", hl::i64, {M});

  for (auto m : hl::tile(M)) {
    auto own = points[m, all];
    auto least = hl::full({m}, hl::inf, hl::f32);
    auto best = hl::zeros({m}, hl::i64);
    for (auto n : hl::tile(N)) {
      auto distances = squares[n] - 2 * hl::dot(own, centroids[n, all].T());
      auto nearer = hl::amin(distances, -1);
      best = hl::where(nearer < least, n.begin() + hl::argmin(distances, -1), best);
      least = hl::minimum(least, nearer);
    }
    nearest[m] = best;
  }
}
