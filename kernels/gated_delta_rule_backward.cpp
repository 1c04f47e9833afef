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
using delta_rule::chunk, delta_rule::Direction, delta_rule::Piece, delta_rule::unpack;
using hl::all, hl::newaxis;
using triangle::columns, triangle::rows;

namespace {

/// The sums that the gradients of a token's gates are made of.
enum class Term : char {
  /// Through its pairs with other tokens of the chunk, and with itself.
  FromEarlier,
  OnLater,
  OnItself,
  /// Through its key's write to the state, its key's read of it, and its query's.
  Written,
  Predicted,
  Asked,
  /// These entries belong to no token. They add up to the product of S and dS'.
  Carried,
  Count
};

hl::Value diagonal(const hl::Value &square, const hl::Range &side) {
  auto index = side.index().to(hl::i32);
  return hl::sum(hl::where(index[all, newaxis] == index[newaxis, all], square, 0.0F), -1);
}

struct Backward : delta_rule::Training {
  using Training::Training;
  hl::Tensor dOutputs, dFinal, dq, dk, dv, dg, dBeta, dInitial, dLogRate, dBias;
  /// S, dS' and Y, each chunk's share of the gradients of A_log and dt_bias, and its terms.
  hl::Tensor states, dStates, errors, shares, terms;
  /// How many columns of a state the products of a chunk take at a time.
  hl::Value depth;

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

  hl::Value initial(Direction direction, const hl::Value &n, const hl::Value &head,
                    const hl::Range &c) const {
    const hl::Tensor &first = direction == Direction::Forward ? before : dFinal;
    return first ? layout.load(first, n, head, c) : hl::zeros({c, K});
  }

  /// Walks a piece, and keeps what the chunks' gradients need of it.
  void visit(Direction direction, const Piece &piece, const hl::Value &head, const hl::Range &c,
             const hl::Value &start) const {
    if (direction == Direction::Forward) {
      walkForward(piece, head, c, start, {states, errors});
      return;
    }
    auto dState = walkBackward(dOutputs, piece, head, c, start, {dStates, dv});
    if (dInitial)
      hl::when(piece.isFirst(), [&] { layout.store(dInitial, piece.n, head, c, dState); });
  }

  /// Neither walk needs the other, and each waits more than it works, so they share a launch.
  void walk() const {
    for (auto [way, n, head, c] :
         hl::tile("walks", {2, N, HV, V}, {hl::each, hl::each, hl::each, hl::tuned})) {
      auto go = [&](Direction direction) {
        visit(direction, Piece::whole(packing, n), head, c, initial(direction, n, head, c));
      };
      hl::when(way == 0, [&] { go(Direction::Backward); }, [&] { go(Direction::Forward); });
    }
  }

  void walkInPieces(int count) const {
    const delta_rule::Pieces pieces(*this, count);
    auto go = [&](const char *name, Direction direction, const auto &advance) {
      pieces.walk(
          name, direction, [&](const auto &...where) { return initial(direction, where...); },
          advance, [&](const auto &...where) { visit(direction, where...); });
    };
    go("forward", Direction::Forward, [&](const auto &...where) { return walkForward(where...); });
    go("backward", Direction::Backward,
       [&](const auto &...where) { return walkBackward(dOutputs, where...); });
  }

  /// A chunk of one key head.
  struct Chunk {
    hl::Value slot, keyHead;
    Tokens tokens;
    hl::Value query, key;
  };

  void keep(const Chunk &at, const hl::Value &head, Term term, const hl::Value &values) const {
    terms[at.slot, head, int(term), hl::slice(0, chunk)] = values;
  }

  /// The gradients of q k^T and k k^T, summed over the value heads that share them.
  std::array<hl::Value, 2> throughPairs(const Chunk &at) const {
    auto t = hl::slice(0, chunk);
    auto dQueried = hl::zeros({chunk, chunk}), dKeyed = dQueried;
    auto queried = dot(at.query, at.key.T()).to(operand),
         keyed = dot(at.key, at.key.T()).to(operand);
    for (auto each : hl::grid(HV / H)) {
      auto head = at.keyHead * (HV / H) + each;
      auto dP = hl::zeros({chunk, chunk}), dA = dP;
      for (auto c : hl::tile(V, depth)) {
        auto error = at.tokens.of(errors)[t, head, c];
        dP = dot(at.tokens.of(dOutputs)[t, head, c], error.T(), dP);
        dA = dot(at.tokens.of(dv)[t, head, c], error.T(), dA);
      }
      auto isBelow = rows(chunk) > columns(chunk);
      auto between = decaysBetween(logs[at.slot, head, all]);
      dP *= between * scale;
      dA = hl::where(isBelow, -dA * between, 0.0F);
      auto strength = strengths[at.slot, head, all][newaxis, all];
      auto pairs = dP * queried + dA * keyed, below = hl::where(isBelow, pairs, 0.0F);
      keep(at, head, Term::FromEarlier, hl::sum(below * strength, -1));
      keep(at, head, Term::OnLater, hl::sum(below, 0));
      keep(at, head, Term::OnItself, diagonal(pairs, t));
      dQueried += dP * strength;
      dKeyed += dA * strength;
    }
    return {dQueried.to(operand), dKeyed.to(operand)};
  }

  /// Adds to `sum`, the gradient of the queries or the keys `x`, the product of each value head's
  /// `values` with its state in `kept`, times `factor(head)` for each token.
  hl::Value throughStates(const Chunk &at, const hl::Value &x, hl::Value sum, Term term,
                          const hl::Tensor &values, const hl::Tensor &kept,
                          const auto &factor) const {
    auto t = hl::slice(0, chunk);
    for (auto each : hl::grid(HV / H)) {
      auto head = at.keyHead * (HV / H) + each;
      auto product = hl::zeros({chunk, K});
      auto carried = hl::zeros({depth, depth});
      for (auto c : hl::tile(V, depth)) {
        auto state = kept[at.slot, head, c, all];
        product = dot(at.tokens.of(values)[t, head, c], state, product);
        if (term == Term::Written)
          carried = dot(state, states[at.slot, head, c, all].T(), carried);
      }
      if (term == Term::Written)
        terms[at.slot, head, int(Term::Carried), hl::slice(0, depth)] =
            diagonal(carried, hl::slice(0, depth));
      keep(at, head, term, hl::sum(product * x, -1));
      sum += product * factor(head)[all, newaxis];
    }
    return sum;
  }

  /// One sum is made after another, since the registers would not hold them all.
  void differentiateChunk(const hl::Value &slot, const hl::Value &keyHead,
                          const Tokens &tokens) const {
    auto t = hl::slice(0, chunk);
    auto query = tokens.of(queries)[t, keyHead, all], key = tokens.of(keys)[t, keyHead, all];
    const Chunk at{slot, keyHead, tokens, query, key};
    auto store = [&](const hl::Tensor &to, hl::Value d, const hl::Value &unit,
                     const hl::Tensor &scales) {
      if (normalises)
        d = (d - unit * hl::sum(d * unit, -1, hl::keepdim)) *
            tokens.of(scales)[t, keyHead][all, newaxis];
      tokens.of(to)[t, keyHead, all] = d;
    };
    auto fromStart = [&](const hl::Value &head) { return unpack(decays[slot, head, all])[0]; };
    auto toEnd = [&](const hl::Value &head) { return unpack(decays[slot, head, all])[1]; };

    auto [dQueried, dKeyed] = throughPairs(at);
    auto dKey = dot(dQueried.T(), query, dot(dKeyed.T(), key, dot(dKeyed, key)));
    dKey = throughStates(at, key, dKey, Term::Written, errors, dStates, toEnd);
    dKey = throughStates(at, key, dKey, Term::Predicted, dv, states,
                         [&](const hl::Value &head) { return -fromStart(head); });
    store(dk, dKey, key, keyScales);
    auto dQuery = throughStates(at, query, dot(dQueried, key), Term::Asked, dOutputs, states,
                                [&](const hl::Value &head) { return fromStart(head) * scale; });
    store(dq, dQuery, query, queryScales);
  }

  void differentiateGates(const hl::Value &slot, const hl::Value &head,
                          const Tokens &tokens) const {
    auto t = hl::slice(0, chunk);
    auto term = [&](Term which) { return terms[slot, head, int(which), all]; };
    auto strength = strengths[slot, head, all], gate = logs[slot, head, all];
    auto written = term(Term::Written) * hl::fastExp2(gate[chunk - 1] - gate);
    auto dSums = term(Term::FromEarlier) - term(Term::OnLater) * strength +
                 (term(Term::Asked) * scale - term(Term::Predicted)) * hl::fastExp2(gate);
    // A token's decay acts on the writes before it. Those are summed by themselves, since under a
    // strong decay they are far smaller than the token's own, which must not have to cancel.
    auto dSteps = hl::cumsum(dSums, 0, hl::reverse) +
                  hl::cumsum((written * strength)[t.index() - 1], 0) +
                  hl::sum(terms[slot, head, int(Term::Carried), hl::slice(0, depth)]) *
                      stateDecays[slot, head];
    auto dGate = dSteps * gates.logDecaySlope(tokens.of(gates.g)[t, head], head);
    tokens.of(dg)[t, head] = dGate;
    tokens.of(dBeta)[t, head] = (term(Term::OnLater) + term(Term::OnItself) + written) *
                                gates.strengthSlope(tokens.of(gates.beta)[t, head]);
    if (shares) {
      shares[0, head, slot] = hl::sum(dSteps * logDecays(tokens, t, head));
      shares[1, head, slot] = hl::sum(hl::where(t.index() < tokens.length, dGate, 0));
    }
  }

  void differentiate() {
    depth = hl::blockSize(16, chunk);
    forEachChunk("gradients", H, [&](const auto &...where) { differentiateChunk(where...); });
    forEachChunk("gates", HV, [&](const auto &...where) { differentiateGates(where...); });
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
  rule.terms = hl::scratch("terms", hl::f32, {slots, rule.HV, int(Term::Count), chunk});
  if (rule.dLogRate)
    rule.shares = hl::scratch("shares", hl::f32, {2, rule.HV, slots}, hl::zeroed);

  rule.prepare();
  if (const int count = hl::option("pieces", 0))
    rule.walkInPieces(count);
  else
    rule.walk();
  rule.differentiate();
  rule.finish();
}
