// Gated DeltaNet's forward pass over packed sequences. For each token and value head,
//
//   S = exp(g) S;   S += k (beta (v - k S))^T;   o = scale q S
//
// Options: `dtype` of q, k, v and o; `beta_dtype`; `l2norm`, which normalises q and k; `has_scale`,
// without which the scale is 1 / sqrt(K); `has_initial_state` and `has_final_state`. Tokens outside
// every sequence are padding, and give zero.
//
// With S the state that a chunk of tokens finds, and R = v - decay (k S) what it fails to predict,
// the chunk gives o = decay (q S) + toOutput R and adds k^T (decay R + toState R) to the decayed
// state. The two matrices do not depend on S, so one launch makes them for all chunks at once, and
// a second walks each sequence. Both round their operands to 16 bits. Where that is not enough,
// they leave a state that is not finite, and a third launch walks that sequence again in f32.
#include "triangle.h"

#include <numbers>
using hl::all, hl::newaxis;
using triangle::band, triangle::blocks, triangle::columns, triangle::rows, triangle::side;

namespace {

constexpr int chunk = side * blocks;

/// A chunk's inverse has no entry above 1 if its keys have unit length and beta is at most 1. Large
/// ones mean that the recurrence diverges or barely settles, and would amplify their own rounding.
constexpr float largestSafeEntry = 1.5F;

/// Its exponential is zero in f32. A lower g would only cost the later tokens' sums their digits.
constexpr float lowestGate = -104;

/// Two f32 in an i64. Each tile that the walk prefetches costs it up to 5%, however small it is.
hl::Value pack(const hl::Value &first, const hl::Value &second) {
  auto bits = [](const hl::Value &x) { return hl::bitcast(x, hl::i32).to(hl::i64); };
  return (bits(first) & 0xFFFFFFFFLL) | bits(second) << 32;
}

std::array<hl::Value, 2> unpack(const hl::Value &pair) {
  return {hl::bitcast(pair.to(hl::i32), hl::f32), hl::bitcast((pair >> 32).to(hl::i32), hl::f32)};
}

/// exp(sum of `terms`), given that sum as f32 rounds it. Its error would be a relative one in the
/// result, so it is measured against multiples of 2^-10, which add exactly, and small remainders.
hl::Value expOfSum(const hl::Value &terms, const hl::Value &sum) {
  auto coarse = hl::round(terms * 1024) * (1.0F / 1024), power = hl::exp(sum);
  return power + power * (hl::sum(coarse) - sum + hl::sum(terms - coarse));
}

/// Some consecutive tokens. A tensor's part reads as zero past their end, and stores nothing there.
struct Tokens {
  hl::Value begin, length;
  hl::Tensor of(const hl::Tensor &tensor) const { return tensor.narrow(0, begin, length); }
};

struct DeltaRule {
  hl::Value T, H, HV, K, V, N, scale;
  hl::DType dtype = hl::bf16;
  bool normalises = false;
  hl::Tensor q, k, v, g, beta, offsets, initialState, o, finalState;
  hl::Tensor toState, toOutput, keyDecays, queryDecays, stateDecays, strengths, unitKeys, probes;

  hl::Value bound(const auto &n) const { return hl::clamp(offsets[n].to(hl::i64), 0, T); }
  Tokens sequence(const hl::Value &n) const { return {bound(n), bound(n + 1) - bound(n)}; }
  hl::Value keyHeadOf(const hl::Value &head) const { return head / (HV / H); }

  /// Sequence n keeps its chunks from this slot on. That leaves gaps, but needs no running sum.
  static hl::Value firstSlot(const hl::Value &begin, const hl::Value &n) {
    return begin / chunk + n;
  }

  /// What to multiply each of `count` vectors by. Tensor cores sum the squares, as the diagonal of
  /// a product.
  hl::Value normaliser(const hl::Value &vectors, int count) const {
    if (!normalises)
      return hl::full({count}, 1.0F);
    auto squares = hl::where(rows(count) == columns(count), hl::dot(vectors, vectors.T()), -0.0F);
    return hl::rsqrt(hl::sum(squares, -1) + 1e-6F);
  }

  void declareScratch() {
    auto slots = firstSlot(T, N);
    toState = hl::scratch("to_state", dtype, {slots, HV, chunk, chunk});
    toOutput = hl::scratch("to_output", dtype, {slots, HV, chunk, chunk});
    // Each key has two: from the start of its chunk, negated, and to the end.
    keyDecays = hl::scratch("key_decays", hl::i64, {slots, HV, chunk});
    if (normalises)
      queryDecays = hl::scratch("query_decays", hl::f32, {slots, HV, chunk});
    stateDecays = hl::scratch("state_decays", hl::f32, {slots, HV});
    // With bf16, beta and a key's 1 / norm are folded into other factors, which costs nothing. f16
    // lacks the range for that, so beta multiplies the residual, and the keys are normalised.
    if (dtype == hl::f16)
      strengths = hl::scratch("strengths", hl::f32, {slots, HV, chunk});
    if (dtype == hl::f16 && normalises)
      unitKeys = hl::scratch("unit_keys", dtype, {slots, H, chunk, K});
    // One row of each final state. What is not finite in a column reaches all its rows.
    probes = hl::scratch("probes", hl::f32, {N, HV, V});
  }

  void prepareChunk(const hl::Value &slot, const hl::Value &head, const Tokens &tokens) const {
    auto t = hl::slice(0, chunk);
    auto keyHead = keyHeadOf(head), ones = hl::full({chunk}, 1.0F);
    auto keys = tokens.of(k)[t, keyHead, all], queries = tokens.of(q)[t, keyHead, all];
    // A norm is held by four lanes. Without this gather, which lays it out afresh, the gates would
    // take that layout too, and each of them would be computed four times.
    auto scaleOf = [&](const hl::Value &x) {
      return normalises ? normaliser(x, chunk)[hl::arange(chunk)] : ones;
    };
    auto keyScale = scaleOf(keys), queryScale = scaleOf(queries) * scale;
    auto strength = tokens.of(beta)[t, head].to(hl::f32);
    auto ofResidual = strengths ? strength : ones, ofUpdate = strengths ? ones : strength;
    auto steps = hl::maximum(tokens.of(g)[t, head], lowestGate);
    auto sums = hl::cumsum(steps, 0), gate = sums * std::numbers::log2e_v<float>;
    stateDecays[slot, head] = expOfSum(steps, sums[chunk - 1]);
    auto unapplied = unitKeys ? ones : keyScale, fromStart = hl::fastExp2(gate);
    auto toEnd = hl::fastExp2(gate[chunk - 1] - gate) * unapplied * ofUpdate;
    keyDecays[slot, head, all] = pack(-fromStart * unapplied, toEnd);
    if (queryDecays)
      queryDecays[slot, head, all] = fromStart * queryScale;
    if (strengths)
      strengths[slot, head, all] = strength;
    if (unitKeys)
      hl::store(unitKeys[slot, keyHead, all, all], keys * keyScale[all, newaxis],
                head % (HV / H) == 0);

    // The inverse needs a few more digits than it is stored with.
    const hl::DType precise = dtype == hl::bf16 ? hl::f16 : hl::f32;
    auto decays = hl::where(rows(chunk) >= columns(chunk),
                            hl::fastExp2(gate[all, newaxis] - gate[newaxis, all]), 0.0F)
                      .to(precise);
    auto withKeys = [&](const hl::Value &x, const hl::Value &rowScale) {
      return hl::dot(x, keys.T()) * rowScale[all, newaxis] * (keyScale * ofUpdate)[newaxis, all];
    };
    auto lower = withKeys(keys, -ofResidual * keyScale).to(precise) * decays;
    auto inverse = triangle::invert(triangle::of(lower));
    hl::store(stateDecays[slot, head], hl::inf,
              !(triangle::largest(inverse, dtype) <= largestSafeEntry));
    auto store = [&](const hl::Tensor &matrices, auto block) {
      for (int i = 0; i < blocks; ++i)
        for (int j = 0; j < blocks; ++j)
          matrices[slot, head, band(i), band(j)] = j > i ? hl::zeros({side, side}) : block(i, j);
    };
    // The walk adds the diagonal's part itself, from a residual that is not yet rounded.
    store(toState, [&](int i, int j) {
      auto block = (inverse[i][j] * toEnd[all, newaxis][band(i), all]).to(dtype);
      return i == j ? hl::where(rows(side) > columns(side), block, 0.0F) : block;
    });
    auto weights = triangle::of((withKeys(queries, queryScale) * decays).to(dtype));
    store(toOutput, [&](int i, int j) { return triangle::product(weights, inverse, i, j, i + 1); });
  }

  void prepare() const {
    auto slots = firstSlot(T, N);
    for (auto [slot, head] : hl::grid("chunks", {slots, HV})) {
      // The slot's sequence is the last that starts at or before it.
      hl::Value n = -1;
      for (auto each : hl::tile(N, 32))
        n += hl::sum(firstSlot(bound(each), each.index()) <= slot, 0);
      auto begin = bound(n) + hl::clamp(slot - firstSlot(bound(n), n), 0, slots) * chunk;
      const Tokens tokens{begin, bound(n + 1) - begin};
      // With unsorted offsets the walk may read an idle slot, which holds what the workspace did.
      hl::when(
          n >= 0 && tokens.length > 0, [&] { prepareChunk(slot, head, tokens); },
          [&] { stateDecays[slot, head] = hl::inf; });
    }
  }

  /// Everything here is transposed, so that what depends on the state is a product's left operand,
  /// which tensor cores take from registers.
  void walk() const {
    for (auto [n, head, c] : hl::tile("sequences", {N, HV, V}, {hl::each, hl::each, hl::tuned})) {
      auto keyHead = keyHeadOf(head);
      const Tokens tokens = sequence(n);
      auto state = initialState ? initialState[n, head, all, c].T() : hl::zeros({c, K});
      for (auto index : hl::grid(hl::cdiv(tokens.length, chunk))) {
        auto slot = firstSlot(tokens.begin, n) + index;
        auto t = hl::slice(index * chunk, chunk);
        auto ofTokens = [&](const hl::Tensor &x) { return x[slot, head, all][newaxis, all]; };
        auto keys = unitKeys ? unitKeys[slot, keyHead, all, all] : tokens.of(k)[t, keyHead, all];
        auto found = state.to(dtype);
        auto predicted = hl::dot(found, keys.T());
        auto recalled = hl::dot(found, tokens.of(q)[t, keyHead, all].T());
        auto [fromStart, toEnd] = unpack(ofTokens(keyDecays));
        auto residual = tokens.of(v)[t, head, c].T().to(hl::f32) + predicted * fromStart;
        if (strengths)
          residual *= ofTokens(strengths);
        auto update =
            hl::dot(residual.to(dtype), toState[slot, head, all, all].T(), residual * toEnd);
        auto output =
            hl::dot(residual.to(dtype), toOutput[slot, head, all, all].T(),
                    recalled * (queryDecays ? ofTokens(queryDecays) : fromStart * -scale));
        state = hl::dot(update.to(dtype), keys, state * stateDecays[slot, head]);
        tokens.of(o)[t, head, c] = output.T();
      }
      probes[n, head, c] = state[all, 0];
      if (finalState)
        finalState[n, head, all, c] = state.T();
    }
  }

  /// The same recurrence in f32 throughout, on chunks of one block.
  void walkPrecisely(const hl::Value &n, const hl::Value &head, const hl::Range &c) const {
    auto dot = [](const hl::Value &a, const hl::Value &b) {
      return hl::dot(a.to(hl::f32), b, hl::bf16x3);
    };
    auto keyHead = keyHeadOf(head);
    const Tokens tokens = sequence(n);
    auto state = initialState ? initialState[n, head, all, c] : hl::zeros({K, c});
    for (auto index : hl::grid(hl::cdiv(tokens.length, side))) {
      auto t = hl::slice(index * side, side);
      auto keys = tokens.of(k)[t, keyHead, all], queries = tokens.of(q)[t, keyHead, all];
      auto keyScale = normaliser(keys, side)[all, newaxis];
      auto queryScale = normaliser(queries, side)[all, newaxis] * scale;
      auto strength = tokens.of(beta)[t, head].to(hl::f32)[all, newaxis] * keyScale;
      auto steps = hl::maximum(tokens.of(g)[t, head], lowestGate);
      auto gate = hl::cumsum(steps, 0)[all, newaxis], lastGate = gate[side - 1, 0];
      auto decays = hl::where(rows(side) >= columns(side), hl::exp(gate - gate.T()), 0.0F);
      // Scaling first keeps a sum within range wherever its scaled value is.
      auto recall = [&](const hl::Value &x, const hl::Value &rowScale) {
        return dot(x * (hl::exp(gate) * rowScale), state);
      };

      auto inverse = triangle::invertBlock(-strength * keyScale * hl::dot(keys, keys.T()) * decays);
      auto update =
          dot(inverse, strength * tokens.of(v)[t, head, c] - recall(keys, strength * keyScale));
      tokens.of(o)[t, head, c] = recall(queries, queryScale) +
                                 dot(queryScale * hl::dot(queries, keys.T()) * decays, update);
      state = state * expOfSum(steps, lastGate) + dot(keys.T(), update * hl::exp(lastGate - gate));
    }
    if (finalState)
      finalState[n, head, all, c] = state;
  }

  /// Even unsorted offsets leave no token between the first and the last outside every sequence.
  void zeroPadding(const hl::Value &head, const hl::Range &c) const {
    for (const auto &padding : {hl::span(0, bound(0)), hl::span(bound(N), T)})
      for (auto t : hl::tile(padding, chunk))
        o[t, head, c] = hl::zeros({t, c});
  }

  /// This launch rarely has work, so a CTA looks at several sequences at once.
  void finish() const {
    auto hasFailed = [](const hl::Value &probe) { return !(hl::amax(hl::abs(probe)) < hl::inf); };
    for (auto [ns, head, c] :
         hl::tile("leftovers", {hl::maximum(N, 1), HV, V}, {8, hl::each, hl::tuned})) {
      hl::when(ns.begin() == 0, [&] { zeroPadding(head, c); });
      hl::when(hasFailed(probes[ns, head, c]), [&] {
        for (auto n : hl::grid(hl::span(ns.begin(), ns.end())))
          hl::when(hasFailed(probes[n, head, c]), [&] { walkPrecisely(n, head, c); });
      });
    }
  }
};

} // namespace

HL_KERNEL(gated_delta_rule) {
  auto [T, H, HV, K, V, N] = hl::dims("T", "H", "HV", "K", "V", "N");
  const hl::DType dtype = hl::option("dtype", hl::bf16);
  hl::require(H > 0 && HV % hl::maximum(H, 1) == 0,
              "the value heads HV must be a multiple of the key heads H");

  DeltaRule rule{.T = T, .H = H, .HV = HV, .K = K, .V = V, .N = N, .dtype = dtype};
  rule.normalises = hl::option("l2norm", false);
  rule.q = hl::input("q", dtype, {T, H, K}, hl::strided);
  rule.k = hl::input("k", dtype, {T, H, K}, hl::strided);
  rule.v = hl::input("v", dtype, {T, HV, V}, hl::strided);
  rule.g = hl::input("g", hl::f32, {T, HV}, hl::strided);
  rule.beta = hl::input("beta", hl::option("beta_dtype", dtype), {T, HV}, hl::strided);
  rule.offsets = hl::input("cu_seqlens", hl::i32, {N + 1});
  if (hl::option("has_initial_state", true))
    rule.initialState = hl::input("initial_state", hl::f32, {N, HV, K, V});
  rule.scale = hl::option("has_scale", false) ? hl::scalar("scale", hl::f32) : hl::rsqrt(K);
  rule.o = hl::output("o", dtype, {T, HV, V});
  if (hl::option("has_final_state", true))
    rule.finalState = hl::output("final_state", hl::f32, {N, HV, K, V});
  hl::sample(rule.k, hl::normal(0, hl::rsqrt(K)));
  hl::sample(rule.g, hl::uniform(-0.02F, 0));
  hl::sample(rule.beta, hl::uniform(0, 1));
  hl::sample(rule.offsets, hl::offsets(0, T));

  rule.declareScratch();
  rule.prepare();
  rule.walk();
  rule.finish();
}
