// The gradients of the gated delta rule over N packed sequences, from those of its output and its
// final state. Padding gets zeros. No sum is atomic, so every run gives the same bits.
//
// Options beside those for the tokens in gated_delta_rule.h, with their defaults:
//   v_first=false, state_dtype=f32 and has_initial_state=true  as there
//   has_final_state=true  takes the f32 gradient of the final state
//   pieces=0              see delta_rule_pieces.h
//
// The forward pass keeps nothing. One walk computes each chunk's state again, and a second its
// gradient. With both, the chunks no longer depend on each other. The names of the matrices are
// those of delta_rule_training.h.
#include "delta_rule_training.h"
using delta_rule::chunk, delta_rule::Direction, delta_rule::Piece;
using hl::all, hl::newaxis;
using triangle::columns, triangle::rows;

namespace {

struct Backward : delta_rule::Training {
  using Training::Training;
  hl::Tensor dOutputs, dFinal, dq, dk, dv, dg, dBeta, dInitial, dLogRate, dBias;
  /// S, dS' and Y, and each chunk's share of the gradients of A_log and dt_bias.
  hl::Tensor states, dStates, errors, shares;
  delta_rule::Pieces pieces;

  void declare() {
    auto height = layout.rows(), width = layout.columns();
    const hl::DType stateType = hl::option("state_dtype", hl::f32);
    if (hl::option("has_initial_state", true))
      before = hl::input("initial_state", stateType, {N, HV, height, width});
    dOutputs = hl::input("do", valueType, {T, HV, V}, hl::strided);
    if (hl::option("has_final_state", true))
      dFinal = hl::input("dfinal_state", hl::f32, {N, HV, height, width});
    dq = hl::output("dq", dtype, {T, H, K});
    dk = hl::output("dk", dtype, {T, H, K});
    dv = hl::output("dv", valueType, {T, HV, V});
    dg = hl::output("dg", gates.g.dtype(), {T, HV});
    dBeta = hl::output("dbeta", gates.beta.dtype(), {T, HV});
    if (before)
      dInitial = hl::output("dinitial_state", stateType, {N, HV, height, width});
    if (gates.logRate)
      dLogRate = hl::output("dA_log", gates.logRate.dtype(), {HV});
    if (gates.bias)
      dBias = hl::output("ddt_bias", gates.bias.dtype(), {HV});
  }

  /// Walks every sequence from `first`, or from zeros, and stores where it ends up in `last`.
  void walk(const char *name, Direction direction, const hl::Tensor &first, const hl::Tensor &last,
            const Kept &kept) const {
    const bool isForward = direction == Direction::Forward;
    auto initial = [&](const hl::Value &n, const hl::Value &head, const hl::Range &c) {
      return first ? layout.load(first, n, head, c) : hl::zeros({c, K});
    };
    auto advance = [&](const auto &...where) {
      return isForward ? walkForward(where...) : walkBackward(dOutputs, where...);
    };
    auto visit = [&](const Piece &piece, const auto &head, const auto &c, const hl::Value &start) {
      auto state = advance(piece, head, c, start, kept);
      if (last)
        hl::when(isForward ? piece.isLast() : piece.isFirst(),
                 [&] { layout.store(last, piece.n, head, c, state); });
    };
    if (pieces) {
      pieces.walk(name, direction, initial, advance, visit);
      return;
    }
    for (auto [n, head, c] : hl::tile(name, {N, HV, V}, {hl::each, hl::each, hl::tuned}))
      visit(Piece::whole(packing, n), head, c, initial(n, head, c));
  }

  /// From the gradients of the logs of the decays, and of the strengths.
  void storeGates(const hl::Value &slot, const hl::Value &head, const Tokens &tokens,
                  const hl::Value &dSteps, const hl::Value &dStrength) const {
    auto t = hl::slice(0, chunk);
    auto dGate = dSteps * gates.logDecaySlope(tokens.of(gates.g)[t, head], head);
    tokens.of(dg)[t, head] = dGate;
    tokens.of(dBeta)[t, head] = dStrength * gates.strengthSlope(tokens.of(gates.beta)[t, head]);
    if (shares) {
      shares[0, head, slot] = hl::sum(dSteps * logDecays(tokens, t, head));
      shares[1, head, slot] = hl::sum(hl::where(t.index() < tokens.length, dGate, 0));
    }
  }

  /// Adds what one value head of a chunk gives to the gradients of its queries and keys.
  void differentiate(const hl::Value &slot, const hl::Value &head, const Tokens &tokens,
                     const hl::Value &query, const hl::Value &key, hl::Value &dQuery,
                     hl::Value &dKey) const {
    auto t = hl::slice(0, chunk);
    auto strength = gates.strength(tokens.of(gates.beta)[t, head]);
    auto gate = logs[slot, head, all];

    // A key is written into the state, and into later tokens of the chunk.
    auto dP = hl::zeros({chunk, chunk}), dA = dP, written = hl::zeros({chunk, K});
    for (auto c : hl::tile(V)) {
      auto error = tokens.of(errors)[t, head, c];
      dP = dot(tokens.of(dOutputs)[t, head, c], error.T(), dP);
      dA = dot(tokens.of(dv)[t, head, c], error.T(), dA);
      written = dot(error, dStates[slot, head, c, all], written);
    }
    auto toEnd = hl::fastExp2(gate[chunk - 1] - gate);
    auto throughState = hl::sum(written * key, -1) * toEnd;
    dKey += written * (toEnd * strength)[all, newaxis];

    auto isBelow = rows(chunk) > columns(chunk);
    dP *= decaysBetween(gate) * scale;
    dA = hl::where(isBelow, -dA * decaysBetween(gate), 0.0F);
    auto pairs = dP * dot(query, key.T()) + dA * dot(key, key.T());
    auto onItself = hl::sum(hl::where(rows(chunk) == columns(chunk), pairs, 0.0F), -1);
    pairs = hl::where(isBelow, pairs, 0.0F);
    auto onLater = hl::sum(pairs, 0);
    auto dSums = hl::sum(pairs * strength[newaxis, all], -1) - onLater * strength;
    dP *= strength[newaxis, all];
    dA *= strength[newaxis, all];
    dQuery = dot(dP, key, dQuery);
    dKey = dot(dP.T(), query, dot(dA.T(), key, dot(dA, key, dKey)));

    // A query and a key both read the state.
    auto asked = hl::zeros({chunk, K}), predicted = asked;
    hl::Value carried = 0.0F;
    for (auto c : hl::tile(V)) {
      auto state = states[slot, head, c, all];
      asked = dot(tokens.of(dOutputs)[t, head, c], state, asked);
      predicted = dot(tokens.of(dv)[t, head, c], state, predicted);
      carried += hl::sum(state.to(hl::f32) * dStates[slot, head, c, all]);
    }
    auto fromStart = hl::fastExp2(gate)[all, newaxis];
    asked *= fromStart * scale;
    predicted *= -fromStart;
    dQuery += asked;
    dKey += predicted;
    dSums += hl::sum(asked * query + predicted * key, -1);

    // A token's decay acts on the writes before it. Those are summed by themselves, since under a
    // strong decay they are far smaller than the token's own, which must not have to cancel.
    auto writes = (throughState * strength)[t.index() - 1];
    auto dSteps = hl::cumsum(dSums, 0, hl::reverse) + hl::cumsum(writes, 0) +
                  carried * stateDecays[slot, head];
    storeGates(slot, head, tokens, dSteps, onLater + onItself + throughState);
  }

  void differentiateChunk(const hl::Value &slot, const hl::Value &keyHead,
                          const Tokens &tokens) const {
    auto t = hl::slice(0, chunk);
    auto query = tokens.of(queries)[t, keyHead, all], key = tokens.of(keys)[t, keyHead, all];
    auto dQuery = hl::zeros({chunk, K}), dKey = dQuery;
    for (auto each : hl::grid(HV / H))
      differentiate(slot, keyHead * (HV / H) + each, tokens, query, key, dQuery, dKey);

    auto beforeNorm = [&](const hl::Value &d, const hl::Value &unit, const hl::Tensor &scales) {
      if (!normalises)
        return d;
      auto across = d - unit * hl::sum(d * unit, -1, hl::keepdim);
      return across * tokens.of(scales)[t, keyHead][all, newaxis];
    };
    tokens.of(dq)[t, keyHead, all] = beforeNorm(dQuery, query, queryScales);
    tokens.of(dk)[t, keyHead, all] = beforeNorm(dKey, key, keyScales);
  }

  void differentiate() const {
    for (auto [slot, keyHead] : hl::grid("gradients", {chunks().slots(), H})) {
      const Parts::Part part = chunks().at(slot);
      hl::when(part.hasTokens(), [&] { differentiateChunk(slot, keyHead, part.rest); });
    }
  }

  void finish() const {
    for (auto head : hl::grid("leftovers", HV)) {
      for (const auto &padding : packing.padding()) {
        for (auto t : hl::tile(padding, 16)) {
          // There are fewer key heads, and a store outside them does nothing.
          for (const hl::Tensor &x : {dq, dk, dv})
            x[t, head, all] = 0;
          for (const hl::Tensor &x : {dg, dBeta})
            x[t, head] = 0;
        }
      }
      if (shares) {
        auto total = hl::zeros({2});
        for (auto slots : hl::tile(shares.size(2), 256))
          total += hl::sum(shares[all, head, slots], -1);
        dLogRate[head] = total[0];
        if (dBias)
          dBias[head] = total[1];
      }
    }
  }
};

} // namespace

HL_KERNEL(gated_delta_rule_backward) {
  auto [T, N] = hl::dims("T", "N");
  Backward rule(T, N);
  rule.declare();
  auto slots = rule.chunks().slots();
  rule.states = hl::scratch("states", rule.operand, {slots, rule.HV, rule.V, rule.K});
  rule.dStates = hl::scratch("dstates", rule.operand, {slots, rule.HV, rule.V, rule.K});
  rule.errors = hl::scratch("errors", rule.operand, {T, rule.HV, rule.V});
  if (rule.dLogRate)
    rule.shares = hl::scratch("shares", hl::f32, {2, rule.HV, slots}, hl::zeroed);

  rule.prepare();
  if (const int count = hl::option("pieces", 0))
    rule.pieces = {rule, count};
  rule.walk("forward", Direction::Forward, rule.before, {}, {rule.states, rule.errors});
  rule.walk("backward", Direction::Backward, rule.dFinal, rule.dInitial, {rule.dStates, rule.dv});
  rule.differentiate();
  rule.finish();
}
