// One pass over a row of any length, with a running maximum; and a gather with two index tiles.
#include <numbers>
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(cross_entropy) {
  auto [M, V] = hl::dims("M", "V");
  auto logits = hl::input("logits", hl::option("dtype", hl::bf16), {M, V});
  // A negative label is ignored.
  auto labels = hl::input("labels", hl::i64, {M});
  auto loss = hl::output("loss", hl::f32, {M});
  hl::sample(labels, hl::uniform(-1, V));

  for (auto m : hl::tile(M)) {
    // Not -inf, or a tile of masked logits would give inf - inf.
    auto peak = hl::full({m}, -1e30F, hl::f32);
    auto total = hl::zeros({m});
    for (auto v : hl::tile(V)) {
      // In base 2, each exponential is one instruction.
      auto scores = logits[m, v].to(hl::f32) * std::numbers::log2e;
      auto newPeak = hl::maximum(peak, hl::amax(scores, -1));
      total = total * hl::fastExp2(peak - newPeak) +
              hl::sum(hl::fastExp2(scores - newPeak[all, newaxis]), -1);
      peak = newPeak;
    }
    // Two index tiles are zipped: this is one logit from each row.
    auto label = labels[m];
    auto chosen = logits[m.index(), label];
    loss[m] = hl::where(label >= 0, (peak + hl::log2(total)) * std::numbers::ln2 - chosen, 0);
  }
}
