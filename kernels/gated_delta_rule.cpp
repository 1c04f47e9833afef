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
//
// The f32 final state is made of 16-bit products, so `tilec check` and `tilec tune` need
// `--atol 1e-2 --rtol 1e-2`.
#include <array>
#include <numbers>
#include <tilec/hl.h>
using hl::all, hl::newaxis;

constexpr int chunk = 64;

// The side of the blocks that a warp multiplies at once.
constexpr int side = 16, blocks = chunk / side;

static hl::Value rows(int count) { return hl::arange(count).to(hl::i32)[all, newaxis]; }
static hl::Value columns(int count) { return hl::arange(count).to(hl::i32)[newaxis, all]; }

// The inverse of I - L, where L is the triangle `lower` less its diagonal. Each step joins the
// inverses of neighbours on the diagonal, which unlike a power series cancels nothing. It works in
// f16, which has the digits of tf32, and range enough for any recurrence that does not diverge.
static hl::Value invertBlock(const hl::Value &lower) {
  auto joins = [](int size) { return ((rows(side) ^ columns(side)) & -size) == size; };
  auto inverse = hl::where(joins(1), lower.to(hl::f32), (rows(side) == columns(side)).to(hl::f32));
  for (int size = 2; size < side; size *= 2) {
    auto parts = inverse.to(hl::f16);
    auto between = hl::where(joins(size), hl::dot(parts, lower), 0.0F);
    inverse = hl::dot(between.to(hl::f16), parts, inverse);
  }
  return inverse;
}

// A lower triangular matrix, a block at a time, so that its zeros cost nothing.
using Triangle = std::array<std::array<hl::Value, blocks>, blocks>;

static hl::Range band(int i) { return hl::slice(i * side, side); }

static Triangle triangleOf(const hl::Value &matrix) {
  Triangle parts;
  for (int i = 0; i < blocks; ++i)
    for (int j = 0; j <= i; ++j)
      parts[i][j] = matrix[band(i), band(j)];
  return parts;
}

// Block (i, j) of a product, from the terms before `end`, in the dtype of `left`.
static hl::Value product(const Triangle &left, const Triangle &right, int i, int j, int end) {
  auto sum = hl::zeros({side, side});
  for (int m = j; m < end; ++m)
    sum = hl::dot(left[i][m], right[m][j].to(left[i][m].dtype()), sum);
  return sum;
}

// As `invertBlock`, by substitution.
static Triangle invert(const Triangle &lower) {
  Triangle inverse;
  for (int i = 0; i < blocks; ++i) {
    inverse[i][i] = invertBlock(lower[i][i]);
    for (int j = 0; j < i; ++j)
      inverse[i][j] =
          hl::dot(inverse[i][i].to(hl::f16), product(lower, inverse, i, j, i).to(hl::f16));
  }
  return inverse;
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
    // The slot's sequence is the last that starts at or before it.
    hl::Value n = -1;
    for (auto each : hl::tile(N, 32))
      n += hl::sum(firstSlot(bound(each), each.index()) <= slot, 0);
    auto begin = bound(n) + hl::clamp(slot - firstSlot(bound(n), n), 0, slots) * chunk;
    auto length = bound(n + 1) - begin;
    hl::when(n >= 0 && length > 0, [&] {
      auto t = hl::slice(0, chunk);
      auto ofChunk = [&](const hl::Tensor &tensor) { return tensor.narrow(0, begin, length); };
      auto keyHead = head / (HV / H);
      auto keys = ofChunk(k)[t, keyHead, all], queries = ofChunk(q)[t, keyHead, all];
      // Tensor cores sum the squares, as the diagonal of a product.
      auto normaliser = [&](const hl::Value &x) {
        auto squares = hl::where(rows(chunk) == columns(chunk), hl::dot(x, x.T()), -0.0F);
        return normalises ? hl::rsqrt(hl::sum(squares, -1) + 1e-6F) : hl::full({chunk}, 1.0F);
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

      auto decays = hl::where(rows(chunk) >= columns(chunk),
                              hl::fastExp2(gate[all, newaxis] - gate[newaxis, all]), 0.0F)
                        .to(hl::f16);
      auto withKeys = [&](const hl::Value &x, const hl::Value &rowScale) {
        return hl::dot(x, keys.T()) * rowScale[all, newaxis] * keyScale[newaxis, all];
      };
      auto inverse = invert(triangleOf(withKeys(keys, -strength * keyScale).to(hl::f16) * decays));
      auto weights = triangleOf((withKeys(queries, queryScale) * decays).to(dtype));
      auto remaining = (hl::fastExp2(lastGate - gate) * keyScale)[all, newaxis];
      auto store = [&](const hl::Tensor &matrices, auto block) {
        for (int i = 0; i < blocks; ++i)
          for (int j = 0; j < blocks; ++j)
            matrices[slot, head, band(i), band(j)] =
                j > i ? hl::zeros({side, side})
                      : block(i, j) * strength[newaxis, all][all, band(j)];
      };
      store(toState, [&](int i, int j) { return inverse[i][j] * remaining[band(i), all]; });
      store(toOutput, [&](int i, int j) { return product(weights, inverse, i, j, i + 1); });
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
