// Draws a token from the k likeliest, cut down to the fewest whose probabilities reach p. The
// compiler takes a long vocabulary in pieces, and never sorts it.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(sampling) {
  auto [B, V] = hl::dims("B", "V");
  auto k = hl::option("k", 50);
  auto logits = hl::input("logits", hl::option("dtype", hl::f32), {B, V});
  // From 0 up to 1, as hl::rand would give.
  auto draws = hl::input("draws", hl::f32, {B});
  auto p = hl::scalar("p", hl::f32);
  auto tokens = hl::output("tokens", hl::i64, {B});
  hl::sample(draws, hl::uniform(0, 1));
  hl::sample(p, hl::uniform(0.5F, 1));

  for (auto b : hl::tile(B)) {
    auto [best, ids] = hl::topk(logits[b, all].to(hl::f32), k, -1);
    auto weights = hl::exp(best - hl::amax(best, -1, hl::keepdim));
    // What the likelier tokens weigh together. The likeliest of all is always kept.
    auto before = hl::cumsum(weights, -1) - weights;
    auto isKept = before < p * hl::sum(weights, -1, hl::keepdim) || hl::arange(k) == 0;
    auto point = draws[b][all, newaxis] * hl::sum(hl::where(isKept, weights, 0), -1, hl::keepdim);
    // The token whose share holds the point is the last that starts at or before it.
    auto rank = hl::amax(hl::where(isKept && before <= point, hl::arange(k), 0), -1, hl::keepdim);
    tokens[b] = hl::sum(hl::where(hl::arange(k) == rank, ids, 0), -1);
  }
}
