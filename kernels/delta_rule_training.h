// The two walks that training needs: of the state, and backwards of its gradient.
//
// In a chunk that finds the state S, let e be each token's decay from the chunk's start and f that
// to its end, and let D hold the decays between tokens. With B = diag(beta):
//
//   A = (k k^T) D below the diagonal         P = scale (q k^T) D on and below it
//   Y = (I + A B)^-1 (v - e k S)             what the state fails to predict of each value
//   o = scale e q S + P B Y                  S' = e[last] S + k^T f B Y
//
// The gradients of o and S' go back through the same two matrices:
//
//   dv = (I + A B)^-T ((P B)^T do + f B k dS')
//   dS = e[last] dS' + scale q^T e do - k^T e dv
//
// Products round their operands to the dtype of q, k and v, if those share one of 16 bits.
#pragma once

#include "delta_rule_pieces.h"
#include "triangle.h"

#include <numbers>

namespace delta_rule {

struct Training : Arguments {
  hl::Value N;
  hl::DType operand = dtype == valueType ? dtype : hl::f32;
  /// q and k, normalised if they are to be, and what that multiplied each by.
  hl::Tensor queries = q, keys = k, queryScales, keyScales;
  /// For each chunk: (I + A B)^-1, P B, the pairs (e, f beta), log2(e), beta, and e[last].
  hl::Tensor inverses, weights, decays, logs, strengths, stateDecays;
  /// Each slot's first token, and how many its sequence has from there on.
  hl::Tensor spans;

  Training(const hl::Value &tokens, const hl::Value &sequences) : Arguments(tokens), N(sequences) {
    packing = Packing::declare(N, T);
    declareScale();
  }

  Parts chunks() const { return {packing, chunk}; }

  /// A launch that calls `visit(slot, head, tokens)`, with the tokens from the chunk's first on.
  void forEachChunk(const char *name, const hl::Value &heads, const auto &visit) const {
    for (auto [slot, head] : hl::grid(name, {chunks().slots(), heads})) {
      const Tokens tokens{spans[slot, 0].to(hl::i64), spans[slot, 1].to(hl::i64)};
      hl::when(tokens.length > 0, [&] { visit(slot, head, tokens); });
    }
  }

  hl::Value dot(const hl::Value &a, const hl::Value &b, const auto &...sum) const {
    return hl::dot(a.to(operand), b.to(operand), sum..., hl::bf16x3);
  }

  /// D, from the logarithms of e.
  static hl::Value decaysBetween(const hl::Value &logs) {
    return hl::where(triangle::rows(chunk) >= triangle::columns(chunk),
                     hl::fastExp2(logs[all, newaxis] - logs[newaxis, all]), 0.0F);
  }

  void normalise() {
    queries = hl::scratch("unit_queries", operand, {T, H, K});
    keys = hl::scratch("unit_keys", operand, {T, H, K});
    queryScales = hl::scratch("query_scales", hl::f32, {T, H});
    keyScales = hl::scratch("key_scales", hl::f32, {T, H});
    for (auto [t, head] : hl::tile("norms", {T, H}, {hl::tuned, hl::each})) {
      auto store = [&](const hl::Tensor &x, const hl::Tensor &units, const hl::Tensor &scales) {
        auto rows = x[t, head, all].to(hl::f32);
        auto factors = hl::rsqrt(hl::sum(rows * rows, -1) + 1e-6F);
        units[t, head, all] = rows * factors[all, newaxis];
        scales[t, head] = factors;
      };
      store(q, queries, queryScales);
      store(k, keys, keyScales);
    }
  }

  void prepareChunk(const hl::Value &slot, const hl::Value &head, const Tokens &tokens) const {
    using triangle::band, triangle::blocks, triangle::side;
    auto t = hl::slice(0, chunk);
    auto strength = gates.strength(tokens.of(gates.beta)[t, head]);
    auto steps = logDecays(tokens, t, head);
    auto sums = hl::cumsum(steps, 0), gate = sums * std::numbers::log2e_v<float>;
    stateDecays[slot, head] = expOfSum(steps, sums[chunk - 1]);
    logs[slot, head, all] = gate;
    strengths[slot, head, all] = strength;
    decays[slot, head, all] =
        pack(hl::fastExp2(gate), hl::fastExp2(gate[chunk - 1] - gate) * strength);

    auto query = tokens.of(queries)[t, keyHeadOf(head), all];
    auto key = tokens.of(keys)[t, keyHeadOf(head), all];
    auto withKeys = [&](const hl::Value &x, const hl::Value &factor) {
      return dot(x, key.T()) * (strength * factor)[newaxis, all] * decaysBetween(gate);
    };
    auto products = triangle::of(withKeys(query, scale).to(operand));
    // The inverse needs a few more digits than it is stored with.
    const hl::DType precise = operand == hl::bf16 ? hl::f16 : hl::f32;
    auto inverse = triangle::invert(triangle::of(withKeys(key, -1.0F).to(precise)));
    for (int i = 0; i < blocks; ++i) {
      for (int j = 0; j < blocks; ++j) {
        weights[slot, head, band(i), band(j)] = j > i ? hl::zeros({side, side}) : products[i][j];
        inverses[slot, head, band(i), band(j)] = j > i ? hl::zeros({side, side}) : inverse[i][j];
      }
    }
  }

  /// The launches before the walks, which make all that does not depend on a state.
  void prepare() {
    packing = packing.sorted();
    if (normalises)
      normalise();
    auto slots = chunks().slots();
    inverses = hl::scratch("inverses", operand, {slots, HV, chunk, chunk});
    weights = hl::scratch("weights", operand, {slots, HV, chunk, chunk});
    decays = hl::scratch("decays", hl::i64, {slots, HV, chunk});
    logs = hl::scratch("logs", hl::f32, {slots, HV, chunk});
    strengths = hl::scratch("strengths", hl::f32, {slots, HV, chunk});
    stateDecays = hl::scratch("state_decays", hl::f32, {slots, HV});
    spans = hl::scratch("spans", hl::i32, {slots, 2});
    for (auto [slot, head] : hl::grid("chunks", {slots, HV})) {
      const Parts::Part part = chunks().at(slot);
      hl::store(spans[slot, 0], part.rest.begin, head == 0);
      hl::store(spans[slot, 1], hl::where(part.hasTokens(), part.rest.length, 0), head == 0);
      hl::when(part.hasTokens(), [&] { prepareChunk(slot, head, part.rest); });
    }
  }

  /// What a walk stores of each chunk, if they are present: S and Y, or dS' and dv.
  struct Kept {
    hl::Tensor states, values;
  };

  /// Gives the state after a piece. All tiles are transposed, as a state's is.
  hl::Value walkForward(const Piece &piece, const hl::Value &head, const hl::Range &c,
                        hl::Value state, const Kept &kept = {}) const {
    const Tokens &tokens = piece.tokens;
    for (auto index : hl::grid(hl::span(piece.firstChunk, piece.endChunk))) {
      auto slot = chunks().firstSlot(tokens.begin, piece.n) + index;
      auto t = hl::slice(index * chunk, chunk);
      auto key = tokens.of(keys)[t, keyHeadOf(head), all];
      auto [fromStart, toEnd] = unpack(decays[slot, head, all][newaxis, all]);
      if (kept.states)
        kept.states[slot, head, c, all] = state;
      auto residual = tokens.of(v)[t, head, c].T().to(hl::f32) - dot(state, key.T()) * fromStart;
      auto errors = dot(residual, inverses[slot, head, all, all].T());
      state = dot(errors * toEnd, key, state * stateDecays[slot, head]);
      if (kept.values)
        tokens.of(kept.values)[t, head, c] = errors.T();
    }
    return state;
  }

  /// Gives the gradient of the state before a piece, from those of its outputs and its last state.
  hl::Value walkBackward(const hl::Tensor &dOutputs, const Piece &piece, const hl::Value &head,
                         const hl::Range &c, hl::Value dState, const Kept &kept = {}) const {
    const Tokens &tokens = piece.tokens;
    for (auto step : hl::grid(piece.endChunk - piece.firstChunk)) {
      auto index = hl::maximum(piece.endChunk - 1 - step, 0);
      auto slot = chunks().firstSlot(tokens.begin, piece.n) + index;
      auto t = hl::slice(index * chunk, chunk);
      auto key = tokens.of(keys)[t, keyHeadOf(head), all];
      auto dOutput = tokens.of(dOutputs)[t, head, c].T();
      auto [fromStart, toEnd] = unpack(decays[slot, head, all][newaxis, all]);
      if (kept.states)
        kept.states[slot, head, c, all] = dState;
      auto dErrors = dot(dOutput, weights[slot, head, all, all], dot(dState, key.T()) * toEnd);
      auto dValues = dot(dErrors, inverses[slot, head, all, all]);
      auto asked = dOutput * (fromStart * scale);
      auto query = tokens.of(queries)[t, keyHeadOf(head), all];
      dState = dot(asked, query, dState * stateDecays[slot, head]);
      // Under a strong decay, this one rounding would be most of an initial state's error.
      if (before && operand == hl::bf16)
        dState = dot(asked - asked.to(operand), query, dState);
      dState = dot(dValues * -fromStart, key, dState);
      if (kept.values)
        tokens.of(kept.values)[t, head, c] = dValues.T();
    }
    return dState;
  }
};

} // namespace delta_rule
