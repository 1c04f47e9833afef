// Scales each group of G values in a row so that its largest magnitude is that of fp8 e4m3:
//   x_s = max(largest magnitude, eps) / 448,  x_q = x / x_s
//
// Options, with their defaults:
//   dtype=f32                  of x
//   out_dtype=f32              of x_q; e4m3 gives the cast of the correctly rounded f32 quotient
//   eps=1e-10                  at least 1e-20
//   strided=false              x may have any strides
//   ue8m0=false                rounds each scale, of at least 1e-10, up to a power of two in f32
//   column_major_scales=false  x_s has the strides {1, T}
//   scale_alignment=1          rounds that T up to a multiple; 4 is what TMA needs to read x_s
//   padded_scales=false        x_s has that many rows, and those past T are zero
#include <tilec/hl.h>

#include <limits>
using hl::all, hl::newaxis;

static constexpr float e4m3Max = 448.0F;
/// vLLM's CUDA op has this bound, whatever `eps` is.
static constexpr float leastUe8m0Scale = 1e-10F;

static hl::Value roundUpToPowerOfTwo(const hl::Value &x) {
  constexpr int fraction = (1 << 23) - 1;
  auto power = hl::bitcast((hl::bitcast(x, hl::i32) + fraction) & ~fraction, hl::f32);
  return hl::where(hl::isnan(x), x, power);
}

/// The correctly rounded 1 / x for x from 2^-125 to 2^125. These are the instructions that a
/// division takes in that range. Its branch for the rest would cost a short launch 0.1 us.
static hl::Value reciprocalOf(const hl::Value &x) {
  auto estimate = hl::fastRcp(x);
  return hl::where(x == hl::inf, 0, estimate + estimate * (1 - x * estimate));
}

/// Corrects x * reciprocal by its remainder, which a fused multiply-add gives exactly. With a
/// correctly rounded reciprocal, the result is the correctly rounded x / scale (Markstein's
/// theorem). The remainder can underflow only for a quotient whose fp8 code is zero.
static hl::Value correctQuotient(const hl::Value &x, const hl::Value &scale,
                                 const hl::Value &reciprocal) {
  auto quotient = x * reciprocal;
  // The signs keep a negative zero, and the bound keeps 0 * inf out of a finite x / inf.
  auto excess = quotient * hl::minimum(scale, std::numeric_limits<float>::max()) - x;
  return quotient - excess * reciprocal;
}

HL_KERNEL(fp8_quant) {
  auto [T, H, G] = hl::dims("T", "H", "G");
  hl::require(H % G == 0, "the hidden size H must be a multiple of the group size G");
  const hl::DType dtype = hl::option("dtype", hl::f32), outType = hl::option("out_dtype", hl::f32);
  hl::require(outType == hl::f32 || outType == hl::e4m3, "out_dtype must be f32 or e4m3");
  const float eps = hl::option("eps", 1e-10);
  hl::require(eps >= 1e-20F, "eps must be at least 1e-20");
  const bool strided = hl::option("strided", false), ue8m0 = hl::option("ue8m0", false);
  const bool columnMajor = hl::option("column_major_scales", false);
  const int alignment = hl::option("scale_alignment", 1);
  hl::require(alignment > 0, "scale_alignment must be positive");
  const bool padded = hl::option("padded_scales", false);
  hl::require(columnMajor || !padded, "padded_scales needs column_major_scales");

  auto x = hl::input("x", dtype, {T, H}, strided ? hl::strided : hl::Storage{});
  auto quantized = hl::output("x_q", outType, {T, H});
  auto pitch = hl::cdiv(T, alignment) * alignment, rows = padded ? pitch : T;
  auto scales = hl::output("x_s", hl::f32, {rows, H / G},
                           columnMajor ? hl::strides({1, pitch}) : hl::Storage{});

  // Takes a group in each row of a tile.
  auto quantize = [&](const hl::Value &values) {
    auto group = values.to(hl::f32);
    auto largest = hl::maximum(hl::amax(hl::abs(group), -1), eps);
    auto scale =
        hl::where(largest == hl::inf, largest, correctQuotient(largest, e4m3Max, 1 / e4m3Max));
    if (ue8m0)
      scale = roundUpToPowerOfTwo(hl::maximum(scale, leastUe8m0Scale));
    auto reciprocal = reciprocalOf(scale)[all, newaxis];
    if (outType != hl::e4m3)
      return std::array{hl::clamp(group * reciprocal, -e4m3Max, e4m3Max), scale};
    return std::array{ue8m0 ? group * reciprocal
                            : correctQuotient(group, scale[all, newaxis], reciprocal),
                      scale};
  };

  if (!strided && !columnMajor) {
    auto groups = T * (H / G);
    for (auto r : hl::tile(groups)) {
      auto [scaled, scale] = quantize(x.view({groups, G})[r, all]);
      quantized.view({groups, G})[r, all] = scaled;
      scales.view({groups})[r] = scale;
    }
    return;
  }
  for (auto [t, group] : hl::tile({rows, H / G}, {hl::tuned, hl::each})) {
    auto columns = hl::slice(group * G, hl::specialize(G));
    auto [scaled, scale] = quantize(x[t, columns]);
    quantized[t, columns] = scaled;
    scales[t, group] = padded ? hl::where(t.index() < T, scale, 0.0F) : scale;
  }
}
