// The gated delta rule token by token, for decoding and for verifying drafts. The state stays in
// f32, and a token's result depends on no later token. Each of B requests has one token, so T is B.
//
// Options beside those of gated_delta_rule.h, with their defaults:
//   has_indices=true        the pool has N states
//   has_cu_seqlens=false    request b has the tokens from cu_seqlens[b] up to cu_seqlens[b + 1].
//                           Tokens outside every request give zero, and an empty request touches no
//                           state of a pool.
//   slot_per_token=false    indices is [B, S], and slot indices[b, t] gets the state after token t.
//                           A request starts from indices[b, 0].
//   has_accepted=false      it starts from indices[b, accepted[b] - 1], and is padding if there is
//                           no such entry
//   has_token_states=false  token_states[token_rows[b], t] gets the state after token t, if that is
//                           inside it. It is [M, R, HV, ...], in token_state_dtype=f32.
//   longest=0               unless it is 0, longer requests are left for gated_delta_rule.cpp
#include "gated_delta_rule.h"
using hl::all, hl::newaxis;

namespace {

struct Recurrence : delta_rule::Arguments {
  using Arguments::Arguments;
  bool slotPerToken = false;
  hl::Tensor accepted, tokenStates, tokenRows;

  hl::Value slotAfter(const hl::Value &b, const hl::Value &t) const {
    return slotOf(hl::load(indices[b, t], t >= 0 && t < indices.size(1), -1));
  }

  hl::Value firstSlot(const hl::Value &b, const Tokens &tokens) const {
    if (!indices)
      return b;
    auto slot = !slotPerToken ? slotOf(indices[b])
                              : slotAfter(b, accepted ? accepted[b].to(hl::i64) - 1 : hl::Value(0));
    return hl::where(tokens.length > 0, slot, -1);
  }

  hl::Value normaliser(const hl::Value &x) const {
    return normalises ? hl::rsqrt(hl::sum(x * x) + 1e-6F) : hl::Value(1.0F);
  }

  /// Takes one token into `state`. The norms of q and k multiply the sums, which are fewer than the
  /// vectors' elements.
  void advance(hl::Value &state, const hl::Value &token, const hl::Value &head,
               const hl::Range &c) const {
    auto key = k[token, keyHeadOf(head), all].to(hl::f32);
    auto keyScale = normaliser(key), strength = gates.strength(gates.beta[token, head]);
    state *= hl::exp(gates.logDecay(gates.g[token, head], head));
    auto residual = v[token, head, c] - hl::dot(state, key, hl::ieee) * keyScale;
    state += (residual * (strength * keyScale))[all, newaxis] * key;
  }

  hl::Value recall(const hl::Value &state, const hl::Value &token, const hl::Value &head) const {
    auto query = q[token, keyHeadOf(head), all].to(hl::f32);
    return hl::dot(state, query, hl::ieee) * (normaliser(query) * scale);
  }

  void keepCheckpoint(const hl::Value &b, const hl::Value &t, const hl::Value &head,
                      const hl::Range &c, const hl::Value &state) const {
    auto row = checkpoints.rowFor(b, t / delta_rule::chunk);
    hl::when(t % delta_rule::chunk == 0 && row >= 0,
             [&] { layout.store(checkpoints.states, row, head, c, state); });
  }

  void walk(const hl::Value &b, const Tokens &tokens, const hl::Value &head,
            const hl::Range &c) const {
    auto slot = firstSlot(b, tokens);
    auto state = initialState(b, slot, head, c);
    auto take = [&](const hl::Value &t) {
      if (checkpoints)
        keepCheckpoint(b, t, head, c, state);
      advance(state, tokens.begin + t, head, c);
      if (after && slotPerToken)
        layout.store(after, hl::where(isLive(slot), slotAfter(b, t), -1), head, c, state);
      else if (after && !packing)
        layout.store(after, slot, head, c, state);
      if (tokenStates) {
        auto row = hl::where(isLive(slot), tokenRows[b], -1);
        if (layout.vFirst)
          tokenStates[row, t, head, c, all] = state;
        else
          tokenStates[row, t, head, all, c] = state.T();
      }
      o[tokens.begin + t, head, c] = unlessPadding(slot, recall(state, tokens.begin + t, head));
    };
    if (!packing)
      return take(0);
    for (auto t : hl::grid(tokens.length))
      take(t);
    if (after && !slotPerToken)
      layout.store(after, slot, head, c, state);
  }
};

} // namespace

HL_KERNEL(gated_delta_rule_step) {
  auto [B] = hl::dims("B");
  const bool packed = hl::option("has_cu_seqlens", false), pooled = hl::option("has_indices", true);
  const int longest = hl::option("longest", 0);
  auto N = pooled ? hl::dims("N")[0] : B;

  Recurrence rule(packed ? hl::dims("T")[0] : B);
  if (packed)
    rule.packing = Packing::declare(B, rule.T);
  rule.slotPerToken = hl::option("slot_per_token", false);
  hl::require(pooled || !rule.slotPerToken, "slot_per_token needs has_indices");
  if (pooled) {
    auto S = rule.slotPerToken ? hl::dims("S")[0] : hl::Value(1);
    rule.indices = rule.slotPerToken ? hl::input("indices", hl::i32, {B, S}, hl::strided)
                                     : hl::input("indices", hl::i32, {B}, hl::strided);
    // Requests that the pool has no room for are padding.
    hl::sample(rule.indices, hl::distinct(0, hl::maximum(N, B * S)));
  }
  if (hl::option("has_accepted", false)) {
    hl::require(rule.slotPerToken, "has_accepted needs slot_per_token");
    rule.accepted = hl::input("accepted", hl::i32, {B}, hl::strided);
    hl::sample(rule.accepted, hl::uniform(1, 3));
  }
  const hl::DType tokenStateType = hl::option("token_state_dtype", hl::f32);
  if (hl::option("has_token_states", false)) {
    auto [M, R] = hl::dims("M", "R");
    rule.tokenStates =
        hl::inout("token_states", tokenStateType,
                  {M, R, rule.HV, rule.layout.rows(), rule.layout.columns()}, hl::strided);
    rule.tokenRows = hl::input("token_rows", hl::i32, {B}, hl::strided);
    hl::sample(rule.tokenRows, hl::distinct(0, hl::maximum(M, B)));
  }
  rule.declareRest(B, N, hl::strided);

  // There may be padding to zero even if there are no requests.
  auto requests = packed ? hl::maximum(B, 1) : B;
  for (auto [b, head, c] : hl::tile({requests, rule.HV, rule.V}, {hl::each, hl::each, hl::tuned})) {
    const Tokens tokens = packed ? rule.packing.sequence(b) : Tokens{b, 1};
    if (longest)
      hl::when(tokens.length <= longest, [&] { rule.walk(b, tokens, head, c); });
    else
      rule.walk(b, tokens, head, c);
    if (packed)
      hl::when(b == 0, [&] { rule.zeroPadding(head, c); });
  }
}
