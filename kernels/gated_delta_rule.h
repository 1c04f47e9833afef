// The arguments that the kernels of the gated delta rule take. For each token and value head, with
// a state S of [K, V]:
//
//   S = exp(g) S;   S += outer(k, beta (v - S^T k));   o = scale S^T q
//
// q and k are [T, H, K], v and o [T, HV, V], and g and beta [T, HV]. Value head n uses key head
// n / (HV / H). The tokens, a pool and checkpoints may have any strides.
//
// Options for the tokens, with their defaults:
//   dtype=bf16               of q and k
//   value_dtype=dtype        of v and o
//   l2norm=false             multiplies q and k by rsqrt(sum of squares + 1e-6)
//   has_scale=false          takes the scalar `scale`, in place of 1 / sqrt(K)
//   gate_dtype=f32           of g
//   has_A_log=false          the log of the decay is -exp(A_log[HV]) softplus(g + dt_bias[HV])
//   has_dt_bias=false        both are f32, unless A_log_dtype and dt_bias_dtype say otherwise
//   beta_dtype=dtype
//   beta_limit=0             unless it is 0, the strength is beta_limit sigmoid(beta)
//   round_beta=false         rounds that sigmoid to beta_dtype
//
// Options for the states:
//   v_first=false            every state is [V, K]
//   state_dtype=f32          of the pool or the initial state
//   has_indices              sequence n has the state at indices[n] of the pool `state`, which is
//                            updated in place, and no two may share one. An index outside the pool
//                            is padding: the sequence gives zeros, and touches no state.
//   padding_index=-1         is padding too
//   has_continues=false      a sequence starts from zeros unless its bool in `continues` is true
//   has_initial_state=true   without a pool, one state for each sequence, in place of zeros
//   has_final_state=true     without a pool, gives one f32 state for each sequence. With a pool,
//                            false leaves the pool as it is.
//
// Options for checkpoints, which are states before a chunk of 64 tokens of a sequence:
//   has_checkpoints=false    row n of `checkpoints` gets the state after checkpoint_at[n] tokens,
//                            if a chunk other than the first starts there
//   checkpoint_dtype=f32
//   checkpoint_chunks=false  checkpoint_at counts chunks, and may name the first
//   every_chunk=false        the state before every chunk is kept, from row checkpoint_at[n] on
#pragma once

#include "packing.h"

namespace delta_rule {
using hl::all, hl::newaxis;

constexpr int chunk = 64;

/// Its exponential is zero in f32. A lower g would only cost the later tokens' sums their digits.
constexpr float lowestGate = -104;

/// Two f32 in an i64. Each tile that a walk prefetches costs it up to 5%, however small it is.
inline hl::Value pack(const hl::Value &first, const hl::Value &second) {
  auto bits = [](const hl::Value &x) { return hl::bitcast(x, hl::i32).to(hl::i64); };
  return (bits(first) & 0xFFFFFFFFLL) | bits(second) << 32;
}

inline std::array<hl::Value, 2> unpack(const hl::Value &pair) {
  return {hl::bitcast(pair.to(hl::i32), hl::f32), hl::bitcast((pair >> 32).to(hl::i32), hl::f32)};
}

/// exp(sum of `terms`), given that sum as f32 rounds it. Its error would be a relative one in the
/// result, so it is measured against multiples of 2^-10, which add exactly, and small remainders.
inline hl::Value expOfSum(const hl::Value &terms, const hl::Value &sum) {
  auto coarse = hl::round(terms * 1024) * (1.0F / 1024), power = hl::exp(sum);
  return power + power * (hl::sum(coarse) - sum + hl::sum(terms - coarse));
}

struct Gates {
  hl::Tensor g, beta, logRate, bias;
  float betaLimit = 0;
  bool roundsBeta = false;

  Gates(const hl::Value &T, const hl::Value &HV, hl::DType dtype) {
    g = hl::input("g", hl::option("gate_dtype", hl::f32), {T, HV}, hl::strided);
    beta = hl::input("beta", hl::option("beta_dtype", dtype), {T, HV}, hl::strided);
    const hl::DType rateType = hl::option("A_log_dtype", hl::f32);
    const hl::DType biasType = hl::option("dt_bias_dtype", hl::f32);
    if (hl::option("has_A_log", false))
      logRate = hl::input("A_log", rateType, {HV}, hl::strided);
    if (hl::option("has_dt_bias", false))
      bias = hl::input("dt_bias", biasType, {HV}, hl::strided);
    hl::require(!bias || bool(logRate), "has_dt_bias needs has_A_log");
    betaLimit = hl::option("beta_limit", 0.0F);
    roundsBeta = hl::option("round_beta", false);
    hl::sample(g, hl::uniform(-0.02F, 0));
    hl::sample(beta, hl::uniform(0, 1));
  }

  /// From elements of g.
  hl::Value logDecay(const hl::Value &given, const hl::Value &head) const {
    auto x = given.to(hl::f32);
    if (!logRate)
      return x;
    return -hl::exp(logRate[head].to(hl::f32)) * hl::softplus(bias ? x + bias[head] : x);
  }

  /// From elements of beta.
  hl::Value strength(const hl::Value &given) const {
    auto x = given.to(hl::f32);
    if (betaLimit == 0)
      return x;
    auto sigmoid = hl::fastRcp(1 + hl::fastExp(-x));
    return (roundsBeta ? sigmoid.to(beta.dtype()).to(hl::f32) : sigmoid) * betaLimit;
  }

  /// The derivative of `logDecay`.
  hl::Value logDecaySlope(const hl::Value &given, const hl::Value &head) const {
    if (!logRate)
      return 1.0F;
    auto x = given.to(hl::f32);
    return -hl::exp(logRate[head].to(hl::f32)) * hl::sigmoid(bias ? x + bias[head] : x);
  }

  /// The derivative of `strength`.
  hl::Value strengthSlope(const hl::Value &given) const {
    if (betaLimit == 0)
      return 1.0F;
    auto x = given.to(hl::f32);
    return hl::sigmoid(x) * hl::sigmoid(-x) * betaLimit;
  }
};

/// A kernel holds some columns c of a state as a tile [c, K], whichever way it is stored.
struct StateLayout {
  hl::Value HV, K, V;
  bool vFirst = hl::option("v_first", false);

  hl::Value rows() const { return vFirst ? V : K; }
  hl::Value columns() const { return vFirst ? K : V; }

  hl::Value load(const hl::Tensor &states, const hl::Value &slot, const hl::Value &head,
                 const hl::Range &c) const {
    return vFirst ? states[slot, head, c, all].to(hl::f32)
                  : states[slot, head, all, c].to(hl::f32).T();
  }

  void store(const hl::Tensor &states, const hl::Value &slot, const hl::Value &head,
             const hl::Range &c, const hl::Value &state) const {
    if (vFirst)
      states[slot, head, c, all] = state;
    else
      states[slot, head, all, c] = state.T();
  }

  /// Only the columns for which `mask` [c] is true.
  void store(const hl::Tensor &states, const hl::Value &slot, const hl::Value &head,
             const hl::Range &c, const hl::Value &state, const hl::Value &mask) const {
    if (vFirst)
      hl::store(states[slot, head, c, all], state, mask[all, newaxis]);
    else
      hl::store(states[slot, head, all, c], state.T(), mask);
  }
};

struct Checkpoints {
  hl::Tensor states, at;
  bool countsChunks = hl::option("checkpoint_chunks", false);
  bool everyChunk = hl::option("every_chunk", false);

  explicit operator bool() const { return bool(states); }

  void declare(const hl::Value &sequences, const StateLayout &layout) {
    const hl::DType dtype = hl::option("checkpoint_dtype", hl::f32);
    if (!hl::option("has_checkpoints", false))
      return;
    auto count = everyChunk ? hl::dims("C")[0] : sequences;
    states = hl::inout("checkpoints", dtype, {count, layout.HV, layout.rows(), layout.columns()},
                       hl::strided);
    at = hl::input("checkpoint_at", hl::i32, {sequences}, hl::strided);
  }

  /// The row for the state before a chunk of sequence n, or -1 if that state is not kept.
  hl::Value rowFor(const hl::Value &n, const hl::Value &index) const {
    if (everyChunk)
      return at[n] + index;
    return hl::where(countsChunks ? at[n] == index : index > 0 && at[n] == index * chunk, n, -1);
  }
};

/// The constructor declares the arguments for the tokens. A kernel then declares how they form
/// sequences and which slots those have, and calls `declareRest`.
struct Arguments {
  hl::Value T, H = hl::dims("H")[0], HV = hl::dims("HV")[0];
  hl::Value K = hl::dims("K")[0], V = hl::dims("V")[0];
  hl::DType dtype = hl::option("dtype", hl::bf16), valueType = hl::option("value_dtype", dtype);
  bool normalises = hl::option("l2norm", false);
  int paddingIndex = hl::option("padding_index", -1);
  hl::Tensor q = hl::input("q", dtype, {T, H, K}, hl::strided);
  hl::Tensor k = hl::input("k", dtype, {T, H, K}, hl::strided);
  hl::Tensor v = hl::input("v", valueType, {T, HV, V}, hl::strided);
  Gates gates{T, HV, dtype};
  StateLayout layout{HV, K, V};
  Checkpoints checkpoints;
  Packing packing;
  /// With a pool, `before` is the pool, and so is `after` if it is updated.
  hl::Tensor indices, continues, before, after, o;
  hl::Value scale;

  explicit Arguments(const hl::Value &tokens) : T(tokens) {
    hl::require(H > 0 && HV % hl::maximum(H, 1) == 0,
                "the value heads HV must be a multiple of the key heads H");
    hl::sample(k, hl::normal(0, hl::rsqrt(K)));
  }

  void declareScale() {
    scale = hl::option("has_scale", false) ? hl::scalar("scale", hl::f32) : hl::rsqrt(K);
  }

  void declareRest(const hl::Value &sequences, const hl::Value &slots, hl::Storage ofInitial) {
    const hl::DType stateType = hl::option("state_dtype", hl::f32);
    const bool hasInitial = hl::option("has_initial_state", true);
    const bool hasFinal = hl::option("has_final_state", true);
    auto rows = layout.rows(), columns = layout.columns();
    if (hl::option("has_continues", false))
      continues = hl::input("continues", hl::boolean, {sequences}, hl::strided);
    if (indices && hasFinal)
      after = before = hl::inout("state", stateType, {slots, HV, rows, columns}, hl::strided);
    else if (indices)
      before = hl::input("state", stateType, {slots, HV, rows, columns}, hl::strided);
    else if (hasInitial)
      before = hl::input("initial_state", stateType, {slots, HV, rows, columns}, ofInitial);
    checkpoints.declare(sequences, layout);
    declareScale();
    o = hl::output("o", valueType, {T, HV, V});
    if (!indices && hasFinal)
      after = hl::output("final_state", hl::f32, {sequences, HV, rows, columns});
  }

  hl::Value keyHeadOf(const hl::Value &head) const { return head / (HV / H); }
  hl::Value slotOf(const hl::Value &index) const { return slotFor(index, paddingIndex); }
  hl::Value isLive(const hl::Value &slot) const { return indices ? isInside(before, slot) : true; }

  /// Past the last token it is zero, so that the state stays as it is.
  hl::Value logDecays(const Tokens &tokens, const hl::Range &t, const hl::Value &head) const {
    auto steps = hl::maximum(gates.logDecay(tokens.of(gates.g)[t, head], head), lowestGate);
    return gates.logRate ? hl::where(t.index() < tokens.length, steps, 0) : steps;
  }

  hl::Value initialState(const hl::Value &n, const hl::Value &slot, const hl::Value &head,
                         const hl::Range &c) const {
    if (!before)
      return hl::zeros({c, K});
    return layout.load(before, continues ? hl::where(continues[n], slot, -1) : slot, head, c);
  }

  /// A sequence that is padding gives zeros, whatever its tokens hold.
  hl::Value unlessPadding(const hl::Value &slot, const hl::Value &x) const {
    return indices ? hl::where(isLive(slot), x, 0) : x;
  }

  /// So do the tokens outside every sequence.
  void zeroPadding(const hl::Value &head, const hl::Range &c) const {
    for (const auto &padding : packing.padding())
      for (auto t : hl::tile(padding, 16))
        o[t, head, c] = hl::zeros({t, c});
  }
};

} // namespace delta_rule
