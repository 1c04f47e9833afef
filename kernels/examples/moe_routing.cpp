// Sends each token to its best experts, and counts the tokens that each expert gets: hl::topk and
// hl::histogram.
#include <tilec/hl.h>
using hl::all;

HL_KERNEL(moe_routing) {
  auto [T, E] = hl::dims("T", "E");
  auto k = hl::option("k", 8);
  auto logits = hl::input("logits", hl::option("dtype", hl::f32), {T, E});
  auto weights = hl::output("weights", hl::f32, {T, k});
  auto experts = hl::output("experts", hl::i32, {T, k});
  hl::Tensor counts;
  if (hl::option("count", false))
    counts = hl::output("counts", hl::i32, {E}, hl::zeroed);

  for (auto t : hl::tile(T)) {
    // Largest first. Of equal logits, the expert with the lower number wins.
    auto [best, chosen] = hl::topk(logits[t, all].to(hl::f32), k, -1);
    auto shares = hl::exp(best - hl::amax(best, -1, hl::keepdim));
    weights[t, all] = shares / hl::sum(shares, -1, hl::keepdim);
    experts[t, all] = chosen;
    if (counts)
      hl::atomicAdd(counts[all], hl::histogram(chosen, E));
  }
}
