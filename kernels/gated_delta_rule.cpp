// Gated DeltaNet's forward pass over packed sequences. For each token and value head,
//
//   S = exp(g) S;   S += k (beta (v - k S))^T;   o = scale q S
//
// Options: `dtype` of q, k, v and o; `beta_dtype`; `l2norm`, which normalises q and k; `has_scale`,
// without which the scale is 1 / sqrt(K); `has_initial_state` and `has_final_state`.
//
// With S the state that a chunk of tokens finds, and R = v - decay (k S) what it fails to predict,
// the chunk gives o = decay (q S) + toOutput R and adds k^T (toState R) to the decayed state. The
// two matrices do not depend on S, so one launch makes them for all chunks at once, and a second
// walks each sequence.
#include <numbers>
#include <tilec/hl.h>
using hl::all, hl::newaxis;

constexpr int chunk = 64;

static hl::Value row() { return hl::arange(chunk).to(hl::i32)[all, newaxis]; }
static hl::Value column() { return hl::arange(chunk).to(hl::i32)[newaxis, all]; }

// X such that (I - L) X = diag(right), for the part L of `lower` below its diagonal. Each step
// joins the inverses of neighbouring diagonal blocks, which unlike a power series cancels nothing.
// f16 has tf32's digits.
static hl::Value solve(const hl::Value &lower, const hl::Value &right) {
  auto joins = [&](int size) { return ((row() ^ column()) & -size) == size; };
  auto inverse = hl::where(joins(1), lower.to(hl::f32), (row() == column()).to(hl::f32));
  for (int size = 2; size < chunk; size *= 2) {
    auto blocks = inverse.to(hl::f16);
    inverse =
        hl::dot(hl::where(joins(size), hl::dot(blocks, lower), 0.0F).to(hl::f16), blocks, inverse);
  }
  return inverse * right[newaxis, all];
}

HL_KERNEL(gated_delta_rule) {
  auto [T, H, HV, K, V, N] = hl::dims("T", "H", "HV", "K", "V", "N");
  const hl::DType dtype = hl::option("dtype", hl::bf16);
  const bool normalises = hl::option("l2norm", false);
  hl::require(H > 0 && HV % hl::maximum(H, 1) == 0,
              "the value heads HV must be a multiple of the key heads H");
  auto q = hl::input("q", dtype, {T, H, K}, hl::strided);
  auto k = hl::input("k", dtype, {T, H, K}, hl::strided);
  auto v = hl::input("v", dtype, {T, HV, V}, hl::strided);
  auto g = hl::input("g", hl::f32, {T, HV}, hl::strided);
  auto beta = hl::input("beta", hl::option("beta_dtype", dtype), {T, HV}, hl::strided);
  auto offsets = hl::input("cu_seqlens", hl::i32, {N + 1});
  hl::Tensor initialState, finalState;
  if (hl::option("has_initial_state", true))
    initialState = hl::input("initial_state", hl::f32, {N, HV, K, V});
  auto scale = hl::option("has_scale", false) ? hl::scalar("scale", hl::f32) : hl::rsqrt(K);
  auto o = hl::output("o", dtype, {T, HV, V});
  if (hl::option("has_final_state", true))
    finalState = hl::output("final_state", hl::f32, {N, HV, K, V});
  hl::sample(k, hl::normal(0, hl::rsqrt(K)));
  hl::sample(g, hl::uniform(-0.02F, 0));
  hl::sample(beta, hl::uniform(0, 1));
  hl::sample(offsets, hl::offsets(0, T));

  // Sequence n keeps its chunks from this slot on. That leaves gaps, but needs no running sum.
  auto firstSlot = [](const hl::Value &begin, const hl::Value &n) { return begin / chunk + n; };
  auto slots = firstSlot(T, N);
  auto toState = hl::scratch("to_state", dtype, {slots, HV, chunk, chunk});
  auto toOutput = hl::scratch("to_output", dtype, {slots, HV, chunk, chunk});
  auto keyDecays = hl::scratch("key_decays", hl::f32, {slots, HV, chunk});
  auto queryDecays = hl::scratch("query_decays", hl::f32, {slots, HV, chunk});
  auto stateDecays = hl::scratch("state_decays", hl::f32, {slots, HV});
  auto bound = [&](const auto &n) { return hl::clamp(offsets[n].to(hl::i64), 0, T); };

  for (auto [slot, head] : hl::grid("chunks", {slots, HV})) {
    hl::Value n = -1;
    for (auto each : hl::tile(N, 128))
      n += hl::sum(firstSlot(bound(each), each.index()) <= slot, 0);
    auto begin = bound(n) + hl::clamp(slot - firstSlot(bound(n), n), 0, slots) * chunk;
    auto length = bound(n + 1) - begin;
    hl::when(n >= 0 && length > 0, [&] {
      auto t = hl::slice(0, chunk);
      auto ofChunk = [&](const hl::Tensor &tensor) { return tensor.narrow(0, begin, length); };
      auto keyHead = head / (HV / H);
      auto keys = ofChunk(k)[t, keyHead, all], queries = ofChunk(q)[t, keyHead, all];
      auto normaliser = [&](const hl::Value &x) {
        auto wide = x.to(hl::f32);
        return normalises ? hl::rsqrt(hl::sum(wide * wide, -1) + 1e-6F) : hl::full({chunk}, 1.0F);
      };
      auto keyScale = normaliser(keys), queryScale = normaliser(queries) * scale;
      auto strength = ofChunk(beta)[t, head].to(hl::f32);
      // A decay below 2^-126 is zero. Any more would only cost the later tokens digits.
      auto steps = hl::maximum(ofChunk(g)[t, head] * std::numbers::log2e_v<float>, -128.0F);
      auto gate = hl::cumsum(steps, 0);
      auto lastGate = gate[chunk - 1];
      keyDecays[slot, head, all] = -hl::fastExp2(gate) * keyScale;
      queryDecays[slot, head, all] = hl::fastExp2(gate) * queryScale;
      stateDecays[slot, head] = hl::fastExp2(lastGate);

      auto decays = hl::where(row() >= column(),
                              hl::fastExp2(gate[all, newaxis] - gate[newaxis, all]), 0.0F) *
                    keyScale[newaxis, all];
      auto weights = (hl::dot(queries, keys.T()) * decays * queryScale[all, newaxis]).to(hl::f16);
      auto overlaps = hl::dot(keys, keys.T()) * decays * (-strength * keyScale)[all, newaxis];
      auto solved = solve(overlaps.to(hl::f16), strength);
      toOutput[slot, head, all, all] = hl::dot(weights, solved.to(hl::f16));
      toState[slot, head, all, all] =
          solved * (hl::fastExp2(lastGate - gate) * keyScale)[all, newaxis];
    });
  }

  // Everything here is transposed, so that what depends on the state is a product's left operand,
  // which tensor cores take from registers.
  for (auto [sequence, heads, c] : hl::tile("sequences", {N, HV, V}, {1, 1, hl::tuned})) {
    auto n = sequence.begin(), head = heads.begin(), keyHead = head / (HV / H);
    auto begin = bound(n), length = bound(n + 1) - begin;
    auto ofSequence = [&](const hl::Tensor &tensor) { return tensor.narrow(0, begin, length); };
    auto state = initialState ? initialState[n, head, all, c].T() : hl::zeros({c, K});
    for (auto index : hl::grid(hl::cdiv(length, chunk))) {
      auto slot = firstSlot(begin, n) + index;
      auto t = hl::slice(index * chunk, chunk);
      auto keys = ofSequence(k)[t, keyHead, all];
      auto found = state.to(dtype);
      auto predicted = hl::dot(found, keys.T());
      auto recalled = hl::dot(found, ofSequence(q)[t, keyHead, all].T());
      auto residual = (ofSequence(v)[t, head, c].T().to(hl::f32) +
                       predicted * keyDecays[slot, head, all][newaxis, all])
                          .to(dtype);
      auto update = hl::dot(residual, toState[slot, head, all, all].T());
      auto output = hl::dot(residual, toOutput[slot, head, all, all].T(),
                            recalled * queryDecays[slot, head, all][newaxis, all]);
      state = hl::dot(update.to(dtype), keys, state * stateDecays[slot, head]);
      ofSequence(o)[t, head, c] = output.T();
    }
    if (finalState)
      finalState[n, head, all, c] = state.T();
  }
}
