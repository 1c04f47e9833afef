// What each of N packed sequences does to a state, as delta_rule_pieces.h defines it. GPUs that
// share a sequence exchange these, in place of its tokens.
//
// Options beside those for the tokens in gated_delta_rule.h, with their defaults:
//   backward=false  v is the gradient of the output, and the summary is for that of the state
//   pieces=1
#include "delta_rule_training.h"
using delta_rule::Direction;
using hl::all;

HL_KERNEL(gated_delta_rule_summary) {
  auto [T, N] = hl::dims("T", "N");
  delta_rule::Training rule(T, N);
  const bool backward = hl::option("backward", false);
  auto columns = rule.V + rule.K;
  auto summary = hl::output("summary", hl::f32, {N, rule.HV, columns, rule.K});

  rule.prepare();
  const delta_rule::Pieces pieces(rule, hl::option("pieces", 1));
  pieces.summarise("summaries", [&](const auto &...where) {
    return backward ? rule.walkBackward(rule.v, where...) : rule.walkForward(where...);
  });
  for (auto [n, head, c] : hl::tile("chain", {N, rule.HV, columns}, {hl::each, hl::each, 16}))
    summary[n, head, c, all] =
        pieces.chain(backward ? Direction::Backward : Direction::Forward, n, head, c,
                     pieces.emptySummary(c), [](const auto &, const auto &) {});
}
