// Kernels that the default tolerance of `tilec check` must tell apart.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

// This stands for a fault in the compiler. The reference evaluator runs inline PTX in one warp, so
// it alone gets `right`.
static hl::Value miscompiled(const hl::Value &right, const hl::Value &wrong) {
  auto threads = hl::inlinePtx("mov.u32 $0, %ntid.x;", hl::i32, {hl::bitcast(right, hl::i32)});
  return hl::where(threads == 32, right, wrong);
}

HL_KERNEL(softmax) {
  auto x = hl::input("x", hl::bf16, {32, 8192});
  auto y = hl::output("y", hl::bf16, {32, 8192});
  for (auto i : hl::grid(32)) {
    auto weights = hl::exp(x[i, all].to(hl::f32));
    auto right = weights / hl::sum(weights, 0);
    y[i, all] = miscompiled(right, right * hl::where(i == 0, 1.0F, hl::option("factor", 1.0)));
  }
}

// The rows shrink by a factor of 2^32 in all, and only the last may be wrong.
HL_KERNEL(rows_of_many_scales) {
  auto a = hl::input("a", hl::f32, {128, 64});
  auto y = hl::output("y", hl::f32, {128, 64});
  for (auto m : hl::tile(128, 64)) {
    auto rows = m.index()[all, newaxis];
    auto right = hl::dot(a[m, all], a[hl::slice(0, 64), all], hl::tf32) * hl::exp2(rows / -4.0F);
    y[m, all] = miscompiled(right, right * hl::where(rows < 127, 1.0F, hl::option("factor", 1.0)));
  }
}

HL_KERNEL(causal_mask) {
  auto x = hl::input("x", hl::f32, {64, 64});
  auto y = hl::output("y", hl::f32, {64, 64});
  for (auto m : hl::tile(64)) {
    auto right = hl::where(m.index()[all, newaxis] >= hl::arange(64), x[m, all], -hl::inf);
    y[m, all] = miscompiled(right, hl::maximum(right, hl::option("least", -hl::inf)));
  }
}

HL_KERNEL(deep_matmul) {
  auto dtype = hl::option("dtype", hl::f32);
  auto a = hl::input("a", dtype, {64, 4096});
  auto b = hl::input("b", dtype, {64, 4096});
  auto c = hl::output("c", hl::f32, {64, 64});
  if (hl::option("positive", false))
    for (const hl::Tensor &operand : {a, b})
      hl::sample(operand, hl::uniform(0, 1));
  for (auto m : hl::tile(64, 64)) {
    auto total = hl::zeros({m, 64});
    for (auto k : hl::tile(4096))
      total = hl::dot(a[m, k], b[all, k].T(), total);
    c[m, all] = miscompiled(total, total * hl::option("factor", 1.0));
  }
}

// The codes of values that are near a tie depend on the order of the sum.
HL_KERNEL(quantised) {
  auto x = hl::input("x", hl::f32, {512, 1024});
  auto codes = hl::output("codes", hl::i32, {512, 1024});
  for (auto i : hl::grid(512)) {
    auto row = x[i, all];
    auto right = row * hl::rsqrt(hl::mean(row * row, 0)) * 1000;
    codes[i, all] = hl::round(miscompiled(right, right + hl::option("bias", 0.0)));
  }
}

HL_KERNEL(only_rounding_error) {
  auto x = hl::input("x", hl::f32, {256});
  auto y = hl::output("y", hl::f32, {256});
  for (auto i : hl::tile(256))
    y[i] = hl::log(hl::exp(x[i])) - x[i];
}

HL_KERNEL(unwritten_scratch) {
  auto x = hl::input("x", hl::i32, {256});
  auto y = hl::output("y", hl::i32, {16});
  auto sums = hl::option("zeroed", false) ? hl::scratch("sums", hl::i32, {16}, hl::zeroed)
                                          : hl::scratch("sums", hl::i32, {16});
  int update = hl::option("update", 0);
  for (auto i : hl::tile(256)) {
    if (update == 0)
      hl::atomicAdd(sums[i.index() % 16], x[i]);
    else if (update == 1)
      hl::atomicMax(sums[i.index() % 16], x[i] + 1000);
    else
      hl::atomicXchg(sums[i.index() % 16], 7);
  }
  for (auto i : hl::tile(16))
    y[i] = sums[i];
}

HL_KERNEL(unwritten_output) {
  auto y = hl::output("y", hl::i32, {16});
  for (auto i : hl::tile(16)) {
    auto before = y[i];
    y[i] = hl::where(i.index() < hl::option("kept", 0), before, 1);
  }
}
