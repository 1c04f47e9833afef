// The kernels that Helion ships pretuned for an H100, but for the three that kernels/examples has.
// They have no config table, and the cost model is not fitted to them.
#include <tilec/hl.h>
using hl::all, hl::keepdim, hl::newaxis;

static constexpr float e4m3Max = 448, leastScale = 1 / (e4m3Max * 512);
static constexpr int group = 128;

static hl::Value normalised(const hl::Value &x, float epsilon) {
  return x * hl::rsqrt(hl::mean(x * x, -1, keepdim) + epsilon);
}

static hl::Value largest(const hl::Value &x) { return hl::amax(hl::abs(x), -1).to(hl::f32); }

static hl::Value scaleFor(const hl::Value &magnitude) {
  return hl::maximum(magnitude * (1 / e4m3Max), leastScale);
}

HL_KERNEL(rms_norm) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::bf16, {M, N}), weight = hl::input("weight", hl::bf16, {N});
  auto y = hl::output("y", hl::bf16, {M, N});
  for (auto m : hl::tile(M))
    y[m, all] = normalised(x[m, all].to(hl::f32), 1e-5F) * weight[all];
}

HL_KERNEL(cross_entropy) {
  auto [M, N] = hl::dims("M", "N");
  auto logits = hl::input("logits", hl::bf16, {M, N}), labels = hl::input("labels", hl::i64, {M});
  auto mean = hl::output("mean", hl::bf16, {});
  auto losses = hl::scratch("losses", hl::f32, {M});
  hl::sample(labels, hl::uniform(0, N));
  for (auto m : hl::tile(M)) {
    auto rows = logits[m, all].to(hl::f32), peak = hl::amax(rows, -1);
    auto total = hl::sum(hl::exp(rows - peak[all, newaxis]), -1);
    losses[m] = peak + hl::log(total) - logits[m.index(), labels[m]];
  }
  for ([[maybe_unused]] auto only : hl::grid(1)) {
    hl::Value total = 0.0;
    for (auto m : hl::tile(M))
      total += hl::sum(losses[m]);
    mean[] = total / M;
  }
}

HL_KERNEL(rope) {
  auto [B, Hq, Hk, M, D] = hl::dims("B", "Hq", "Hk", "M", "D");
  auto q = hl::input("q", hl::bf16, {B, Hq, M, D}), k = hl::input("k", hl::bf16, {B, Hk, M, D});
  auto cos = hl::input("cos", hl::bf16, {B, M, D}), sin = hl::input("sin", hl::bf16, {B, M, D});
  auto qOut = hl::output("q_out", hl::bf16, {B, Hq, M, D});
  auto kOut = hl::output("k_out", hl::bf16, {B, Hk, M, D});
  auto low = hl::slice(0, D / 2), high = hl::slice(D / 2, D / 2);
  for (auto [b, t] : hl::tile({B, M}, {hl::each, hl::tuned})) {
    for (const auto &[x, y] : {std::pair{q, qOut}, {k, kOut}}) {
      auto first = x[b, all, t, low].to(hl::f32), second = x[b, all, t, high].to(hl::f32);
      y[b, all, t, low] = first * cos[b, t, low] - second * sin[b, t, low];
      y[b, all, t, high] = second * cos[b, t, high] + first * sin[b, t, high];
    }
  }
}

HL_KERNEL(scaled_mm) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto a = hl::input("a", hl::e4m3, {M, K}), b = hl::input("b", hl::e4m3, {N, K});
  auto aScale = hl::input("a_scale", hl::f32, {1}), bScale = hl::input("b_scale", hl::f32, {1});
  auto bias = hl::input("bias", hl::bf16, {N}), c = hl::output("c", hl::bf16, {M, N});
  for (auto [m, n] : hl::tile({M, N})) {
    auto total = hl::zeros({m, n});
    for (auto k : hl::tile(K))
      total = hl::dot(a[m, k], b[n, k].T(), total);
    c[m, n] = total * (aScale[0] * bScale[0]) + bias[n];
  }
}

HL_KERNEL(silu_mul_fp8) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::bf16, {M, 2 * N}), scale = hl::input("scale", hl::f32, {1});
  auto y = hl::output("y", hl::e4m3, {M, N});
  for (auto [m, n] : hl::tile({M, N}))
    y[m, n] = hl::silu(x[m, n].to(hl::f32)) * x[m, n + N] * (1 / scale[0]);
}

/// Declares the outputs, and quantises each row of what `rowsOf` gives for a range of tokens.
static void quantiseRows(const hl::Value &M, const hl::Value &N, const auto &rowsOf) {
  auto y = hl::output("y", hl::e4m3, {M, N}), scales = hl::output("scales", hl::f32, {M});
  for (auto m : hl::tile(M)) {
    auto rows = rowsOf(m);
    auto scale = scaleFor(largest(rows));
    scales[m] = scale;
    y[m, all] = rows * (1 / scale)[all, newaxis];
  }
}

HL_KERNEL(dynamic_per_token_scaled_fp8_quant) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::bf16, {M, N});
  quantiseRows(M, N, [&](const hl::Range &m) { return x[m, all].to(hl::f32); });
}

HL_KERNEL(rms_norm_dynamic_per_token_quant) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::bf16, {M, N}), weight = hl::input("weight", hl::bf16, {N});
  quantiseRows(M, N, [&](const hl::Range &m) {
    return normalised(x[m, all].to(hl::f32), 1e-6F).to(hl::bf16) * weight[all];
  });
}

/// Likewise for each group of what `groupsOf` gives for a token and a range of its groups.
static void quantiseGroups(const hl::Value &M, const hl::Value &N, const auto &groupsOf) {
  auto y = hl::output("y", hl::e4m3, {M, N}).view({M, N / group, group});
  auto scales = hl::output("scales", hl::f32, {M, N / group});
  for (auto [m, g] : hl::tile({M, N / group}, {hl::each, hl::tuned})) {
    auto groups = groupsOf(m, g);
    auto scale = scaleFor(largest(groups));
    scales[m, g] = scale;
    y[m, g, all] = groups * (1 / scale)[all, newaxis];
  }
}

HL_KERNEL(per_token_group_fp8_quant) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::bf16, {M, N}).view({M, N / group, group});
  quantiseGroups(M, N, [&](const auto &m, const auto &g) { return x[m, g, all].to(hl::f32); });
}

HL_KERNEL(silu_and_mul_per_block_quant) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::bf16, {M, 2 * N}).view({M, 2, N / group, group});
  quantiseGroups(M, N, [&](const auto &m, const auto &g) {
    return hl::silu(x[m, 0, g, all].to(hl::f32)) * x[m, 1, g, all];
  });
}

HL_KERNEL(rms_norm_per_block_quant) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::bf16, {M, N}), weight = hl::input("weight", hl::bf16, {N});
  auto bound = hl::input("bound", hl::f32, {}), residual = hl::inout("residual", hl::bf16, {M, N});
  auto y = hl::output("y", hl::e4m3, {M, N}).view({M, N / group, group});
  auto scales = hl::output("scales", hl::f32, {M, N / group});
  for (auto m : hl::tile(M)) {
    auto rows = x[m, all].to(hl::f32) + residual[m, all];
    residual[m, all] = rows;
    auto groups = hl::reshape(normalised(rows, 1e-6F).to(hl::bf16) * weight[all], {m, -1, group});
    auto scale = scaleFor(hl::minimum(largest(groups), bound[]));
    scales[m, all] = scale;
    y[m, all, all] = groups * (1 / scale)[all, all, newaxis];
  }
}

HL_KERNEL(fused_qk_norm_rope) {
  auto [M, Hq, Hk, D, P] = hl::dims("M", "Hq", "Hk", "D", "P");
  auto qkv = hl::inout("qkv", hl::bf16, {M, Hq + 2 * Hk, D});
  auto qWeight = hl::input("q_weight", hl::bf16, {D}),
       kWeight = hl::input("k_weight", hl::bf16, {D});
  auto angles = hl::input("cos_sin", hl::bf16, {P, D});
  auto positions = hl::input("positions", hl::i64, {M});
  hl::sample(positions, hl::uniform(0, P));
  auto low = hl::slice(0, D / 2), high = hl::slice(D / 2, D / 2);
  for (auto [t, h] : hl::tile({M, Hq + Hk}, {hl::each, hl::tuned})) {
    auto first = qkv[t, h, low].to(hl::f32), second = qkv[t, h, high].to(hl::f32);
    auto scale = hl::rsqrt(hl::sum(first * first + second * second, -1, keepdim) / D + 1e-6F);
    auto isQuery = (h.index() < Hq)[all, newaxis];
    first *= scale * hl::where(isQuery, qWeight[low], kWeight[low]);
    second *= scale * hl::where(isQuery, qWeight[high], kWeight[high]);
    auto cos = angles[positions[t], low], sin = angles[positions[t], high];
    qkv[t, h, low] = first * cos - second * sin;
    qkv[t, h, high] = second * cos + first * sin;
  }
}
