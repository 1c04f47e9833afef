// The kernels of `tilec selftest`. With the options and configs in cases.json, they make the
// compiler emit each form of instruction that it has.
#include <string>
#include <tilec/hl.h>
#include <vector>
using hl::all, hl::newaxis;

// Either operand may lie transposed in memory. With `chained`, the product is another's operand.
HL_KERNEL(product) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto left = hl::option("left", hl::bf16), right = hl::option("right", left);
  const bool flipsLeft = hl::option("flip_left", false),
             flipsRight = hl::option("flip_right", true);
  auto a = flipsLeft ? hl::input("a", left, {K, M}) : hl::input("a", left, {M, K});
  auto b = flipsRight ? hl::input("b", right, {N, K}) : hl::input("b", right, {K, N});
  auto sums = hl::option("sums", hl::f32), result = hl::option("result", sums);
  const bool adds = hl::option("adds", false), isChained = hl::option("chained", false);
  auto c = adds ? hl::output("c", result, {M, N}, hl::zeroed) : hl::output("c", result, {M, N});

  for (auto [m, n] : hl::tile({M, N})) {
    auto acc = hl::zeros({m, n}, sums);
    for (auto k : hl::tile(K))
      acc = hl::dot(flipsLeft ? a[k, m].T() : a[m, k], flipsRight ? b[n, k].T() : b[k, n], acc);
    if (isChained)
      acc = hl::dot((acc / 16).to(left), (n.index()[all, newaxis] % 3 == n.index() % 5).to(left));
    if (adds)
      hl::atomicAdd(c[m, n], acc);
    else
      c[m, n] = acc;
  }
}

// A dot's result changes sides, in registers or on its way to memory.
HL_KERNEL(transposed_product) {
  auto [M, K] = hl::dims("M", "K");
  auto x = hl::input("x", hl::bf16, {M, K});
  auto small = hl::output("small", hl::f32, {M, K}), large = hl::output("large", hl::bf16, {K, M});
  for (auto m : hl::tile(M, 64)) {
    auto rows = x[hl::slice(m.begin(), 16), all];
    small[m, all] = 0;
    small[hl::slice(m.begin(), 16), all] = hl::dot(hl::dot(rows, rows.T()).to(hl::bf16).T(), rows);
    large[all, m] = hl::dot(x[m, all], x[hl::slice(0, K), all]).to(hl::bf16).T();
  }
}

HL_KERNEL(scaled_product) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto dtype = hl::option("dtype", hl::e4m3), scale = hl::option("scale", hl::e8m0);
  const int run = scale == hl::e8m0 ? 32 : 16;
  auto a = hl::input("a", dtype, {M, K}), b = hl::input("b", dtype, {N, K});
  auto aScales = hl::input("a_scales", scale, {M, K / run});
  auto bScales = hl::input("b_scales", scale, {N, K / run});
  auto c = hl::output("c", hl::f32, {M, N});
  hl::sample(aScales, hl::uniform(0.25, 4));
  hl::sample(bScales, hl::uniform(0.25, 4));

  for (auto [m, n] : hl::tile({M, N}, {128, 64})) {
    auto acc = hl::zeros({m, n});
    for (auto k : hl::tile(K, 128)) {
      auto runs = hl::slice(k.id() * (128 / run), 128 / run);
      acc = hl::scaledDot(a[m, k], aScales[m, runs], b[n, k].T(), bScales[n, runs].T(), acc);
    }
    c[m, n] = acc;
  }
}

// Each result has an output of its own, and so a tolerance of its own.
class Results {
public:
  Results(int count, hl::DType dtype, const hl::Value &length) {
    for (int i = 0; i < count; ++i)
      outputs.push_back(hl::output(("y" + std::to_string(i)).c_str(), dtype, {length}));
  }
  void store(const hl::Range &n, std::initializer_list<hl::Value> values) const {
    for (size_t i = 0; const hl::Value &value : values)
      outputs.at(i++)[n] = value;
  }

private:
  std::vector<hl::Tensor> outputs;
};

HL_KERNEL(functions) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::f32);
  auto xs = hl::input("x", dtype, {N}), positives = hl::input("positive", dtype, {N});
  hl::sample(positives, hl::uniform(0.5, 4));
  const Results results(22, dtype, N);
  for (auto n : hl::tile(N, 256)) {
    auto x = xs[n], p = positives[n];
    results.store(n, {x * p + x,
                      x - p,
                      x / p,
                      hl::maximum(x, p),
                      hl::minimum(-x, hl::abs(p)),
                      hl::exp(x),
                      hl::fastExp2(x),
                      hl::expm1(x),
                      hl::log(p),
                      hl::log1p(p),
                      hl::sqrt(p),
                      hl::rsqrt(p),
                      hl::fastRcp(p),
                      hl::sin(x),
                      hl::cos(x),
                      hl::tanh(x),
                      hl::erf(x),
                      hl::pow(p, x),
                      hl::floor(x),
                      hl::ceil(x),
                      hl::round(x),
                      hl::where(x < p && !hl::isnan(x), x, p)});
  }
}

HL_KERNEL(integers) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::i32);
  auto xs = hl::input("x", dtype, {N}), divisors = hl::input("divisor", dtype, {N});
  hl::sample(xs, hl::uniform(0, 1000000));
  hl::sample(divisors, hl::uniform(1, 30));
  const Results results(11, dtype, N);
  for (auto n : hl::tile(N, 256)) {
    auto x = xs[n] - 500000, d = divisors[n];
    results.store(n,
                  {x * x + d, x / d, x % d, hl::floordiv(x, 7), x << d, x >> d, (x & d) | (~x ^ d),
                   hl::maximum(x, d), hl::minimum(x, d), hl::abs(x), hl::randomBits(7, n.index())});
  }
}

// Converts between each of these dtypes and f32, bf16 and i32.
HL_KERNEL(conversions) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N});
  hl::sample(x, hl::uniform(0.25, 7));
  const std::array dtypes{hl::f64,  hl::f16,  hl::bf16, hl::e4m3, hl::e5m2,
                          hl::e8m0, hl::e2m1, hl::i8,   hl::u8,   hl::i16,
                          hl::u16,  hl::i32,  hl::u32,  hl::i64,  hl::u64};
  auto y = hl::output("y", hl::f32, {std::ssize(dtypes), 3, N});
  for (auto n : hl::tile(N, 256))
    for (int i = 0; const hl::DType dtype : dtypes) {
      for (int j = 0; const hl::DType other : {hl::f32, hl::bf16, hl::i32})
        y[i, j++, n] = x[n].to(other).to(dtype).to(other);
      ++i;
    }
}

// No two tiles update one element, so the order of tiles does not show.
HL_KERNEL(atomics) {
  auto [N] = hl::dims("N");
  const std::array dtypes{hl::f64, hl::f32, hl::f16, hl::bf16, hl::i32, hl::u32, hl::i64};
  std::vector<hl::Tensor> tensors;
  tensors.reserve(dtypes.size());
  for (const hl::DType dtype : dtypes)
    tensors.push_back(hl::inout(("x" + std::to_string(tensors.size())).c_str(), dtype, {10, N}));
  for (auto n : hl::tile(N, 1024))
    for (const hl::Tensor &x : tensors) {
      auto value = hl::atomicAdd(x[0, n], 2);
      hl::atomicAdd(x[9, n.index() ^ 1], value);
      hl::atomicAdd(x[1, n], value);
      hl::atomicMax(x[2, n], value);
      hl::atomicMin(x[3, n], value);
      hl::atomicCas(x[4, n], hl::atomicXchg(x[5, n], value), value);
      if (x.dtype() == hl::i32 || x.dtype() == hl::i64) {
        hl::atomicAnd(x[6, n], value);
        hl::atomicOr(x[7, n], value);
        hl::atomicXor(x[8, n], value);
      }
    }
}

// Each tile adds its row to the sums that the tile before hands it, and the last to finish says so.
HL_KERNEL(handover) {
  auto [M] = hl::dims("M");
  auto x = hl::input("x", hl::i32, {M, 256});
  auto y = hl::output("y", hl::i32, {M, 256}), last = hl::output("last", hl::i32, {256});
  auto ready = hl::scratch("ready", hl::i32, {M}, hl::zeroed);
  auto finished = hl::scratch("finished", hl::i64, {}, hl::zeroed);
  for (auto m : hl::grid(M)) {
    hl::wait(ready[m - 1]);
    y[m, all] = y[m - 1, all] + x[m, all];
    hl::signal(ready[m]);
    hl::when(hl::atomicAdd(finished[], 1, hl::acqRel) == M - 1, [&] { last[all] = y[M - 1, all]; });
  }
}

// What moves elements between threads.
HL_KERNEL(rows) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {M, N}), ids = hl::input("ids", hl::i32, {M});
  auto scanned = hl::output("scanned", hl::f32, {M, N});
  auto sorted = hl::output("sorted", dtype, {M, N}), flipped = hl::output("flipped", dtype, {N, M});
  auto best = hl::output("best", hl::i64, {M, 4}), peaks = hl::output("peaks", hl::i64, {M});
  auto counts = hl::output("counts", hl::i32, {16}, hl::zeroed);
  for (auto m : hl::tile(M, 16)) {
    auto tile = x[m, all];
    scanned[m, all] =
        hl::cumsum(tile, 1) + hl::amax(tile, 0) + hl::sum(x[ids[m], all], 1, hl::keepdim);
    sorted[m, all] = hl::sort(tile, 1);
    flipped[all, m] = tile.T();
    best[m, all] = hl::topk(tile, 4, 1).indices;
    peaks[m] = hl::argmax(tile, 1) + hl::sum(ids[m]) + hl::amin(ids[m]);
    hl::atomicAdd(counts[all], hl::histogram(ids[m], 16));
  }
}

// Sums of segments that end inside their tensor.
HL_KERNEL(segments) {
  auto [T, N, S] = hl::dims("T", "N", "S");
  auto x = hl::input("x", hl::bf16, {T, N}), offsets = hl::input("offsets", hl::i32, {S + 1});
  auto y = hl::output("y", hl::bf16, {T, N}), sums = hl::output("sums", hl::f32, {S, N});
  hl::sample(offsets, hl::offsets(0, T));
  for (auto s : hl::grid(S)) {
    auto first = hl::maximum(offsets[s], 0), length = offsets[s + 1] - first;
    auto own = x.narrow(0, first, length), copy = y.narrow(0, first, length);
    auto total = hl::zeros({N});
    for (auto t : hl::tile(length, 32)) {
      copy[t, all] = -own[t, all];
      total += hl::sum(own[t, all], 0);
    }
    sums[s, all] = total;
  }
}
