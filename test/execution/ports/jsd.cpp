// The generalised Jensen-Shannon divergence between rows of log-probabilities, averaged over the
// rows whose label is not negative, and its gradient. At beta = 0 and 1 it is a KL divergence.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(jsd) {
  auto [M, V] = hl::dims("M", "V");
  auto logQ = hl::input("log_q", hl::f32, {M, V});
  auto logP = hl::input("log_p", hl::f32, {M, V});
  auto labels = hl::input("labels", hl::i64, {M});
  auto beta = hl::scalar("beta", hl::f32);
  auto loss = hl::output("loss", hl::f32, {}, hl::zeroed);
  auto gradient = hl::output("gradient", hl::f32, {M, V});
  auto counted = hl::scratch("counted", hl::i32, {}, hl::zeroed);
  hl::sample(labels, hl::uniform(-1, 3));
  hl::sample(beta, hl::uniform(0.1, 0.9));

  for (auto m : hl::tile(M))
    hl::atomicAdd(counted[], hl::sum(labels[m] >= 0));

  for (auto [m, v] : hl::tile({M, V})) {
    auto x = logQ[m, v], y = logP[m, v];
    auto q = hl::exp(x), p = hl::exp(y);
    auto terms = hl::zerosLike(x), slopes = hl::zerosLike(x);
    hl::when(beta == 0, [&] {
      terms = p * (y - x);
      slopes = -p;
    });
    hl::when(beta == 1, [&] {
      terms = q * (x - y);
      slopes = terms + q;
    });
    hl::when(beta != 0 && beta != 1, [&] {
      auto logMix = hl::log(beta * p + (1 - beta) * q);
      slopes = (1 - beta) * q * (x - logMix);
      terms = slopes + beta * p * (y - logMix);
    });
    auto weights = hl::where(labels[m] >= 0, 1.0 / counted[], 0)[all, newaxis];
    gradient[m, v] = slopes * weights;
    hl::atomicAdd(loss[], hl::sum(terms * weights));
  }
}
