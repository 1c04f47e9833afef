// Floating-point arithmetic. The commonest f32 operations run directly. Everything else is computed
// in double and then rounded, which gives the same result as rounding once: a double has more than
// twice the precision of the narrower formats.
#include "emulator/instructions/lanewise.h"

#include <cfenv>
#include <cmath>

namespace tilec::emulator {
namespace {

using Function = double (*)(double, double, double);

struct Operation {
  unsigned sources;
  Function function;
};

/// The sum of a product is the exception to the rule above. Rounding it to an odd double keeps a
/// trace of the lost bits, so that the second rounding cannot mistake it for a tie.
double fmaRoundedToOdd(double a, double b, double c) {
  double product = a * b, sum = product + c;
  double fromC = sum - product;
  double error = (product - (sum - fromC)) + (c - fromC);
  if (error == 0 || !std::isfinite(sum) || std::bit_cast<uint64_t>(sum) & 1)
    return sum;
  return std::nextafter(sum, std::copysign(HUGE_VAL, error));
}

template <bool Least, bool PropagatesNan>
Operation extremumOf(const Decoder &decoder) {
  static constexpr auto pick = extremum<Least, PropagatesNan>;
  if (decoder.operandsLeft() == 4)
    return {3, [](double a, double b, double c) { return pick(pick(a, b), c); }};
  return {2, [](double a, double b, double) { return pick(a, b); }};
}

const std::unordered_map<std::string_view, Operation> &operations() {
  static const std::unordered_map<std::string_view, Operation> table = {
      {"add", {2, [](double a, double b, double) { return a + b; }}},
      {"sub", {2, [](double a, double b, double) { return a - b; }}},
      {"mul", {2, [](double a, double b, double) { return a * b; }}},
      {"div", {2, [](double a, double b, double) { return a / b; }}},
      {"fma", {3, [](double a, double b, double c) { return std::fma(a, b, c); }}},
      {"copysign", {2, [](double a, double b, double) { return std::copysign(b, a); }}},
      {"neg", {1, [](double a, double, double) { return -a; }}},
      {"abs", {1, [](double a, double, double) { return std::abs(a); }}},
      {"rcp", {1, [](double a, double, double) { return 1 / a; }}},
      {"sqrt", {1, [](double a, double, double) { return std::sqrt(a); }}},
      {"rsqrt", {1, [](double a, double, double) { return 1 / std::sqrt(a); }}},
      {"ex2", {1, [](double a, double, double) { return std::exp2(a); }}},
      {"lg2", {1, [](double a, double, double) { return std::log2(a); }}},
      {"sin", {1, [](double a, double, double) { return std::sin(a); }}},
      {"cos", {1, [](double a, double, double) { return std::cos(a); }}},
      {"tanh", {1, [](double a, double, double) { return std::tanh(a); }}}};
  return table;
}

Operation chooseOperation(Decoder &decoder, std::string_view opcode, Type type, Rounding rounding) {
  if (opcode == "min")
    return decoder.accept("NaN") ? extremumOf<true, true>(decoder)
                                 : extremumOf<true, false>(decoder);
  if (opcode == "max")
    return decoder.accept("NaN") ? extremumOf<false, true>(decoder)
                                 : extremumOf<false, false>(decoder);
  if (opcode == "fma" && type.format != f64 && rounding == Rounding::NearestEven)
    return {3, fmaRoundedToOdd};
  // This form takes the reciprocal first, and flushes it when the divisor is huge.
  if (opcode == "div" && decoder.accept("approx"))
    return {2,
            [](double a, double b, double) { return std::abs(b) > 0x1p126 ? a * (0 / b) : a / b; }};
  decoder.acceptOneOf({"approx", "full"});
  auto found = operations().find(opcode);
  if (found == operations().end())
    fail("unknown instruction: ", opcode, " of floating-point values");
  return found->second;
}

/// An f32x2 register is simply twice as many floats.
template <class Arithmetic, unsigned Count>
void directly(void *__restrict result, const void *const *sources) {
  const auto *a = static_cast<const float *>(sources[0]);
  const auto *b = static_cast<const float *>(sources[1]);
  for (unsigned i = 0; i < Count * warpSize; ++i)
    static_cast<float *>(result)[i] = canonical(Arithmetic()(a[i], b[i]));
}

TILEC_ALSO_FOR_FMA_HOSTS void fuse(float *__restrict result, const void *const *sources,
                                   unsigned count) {
  const auto *a = static_cast<const float *>(sources[0]);
  const auto *b = static_cast<const float *>(sources[1]);
  const auto *c = static_cast<const float *>(sources[2]);
  for (unsigned i = 0; i < count; ++i)
    result[i] = canonical(std::fma(a[i], b[i], c[i]));
}

template <unsigned Count>
LaneFunction directFunction(std::string_view opcode) {
  if (opcode == "fma")
    return [](void *result, const void *const *sources) {
      fuse(static_cast<float *>(result), sources, Count * warpSize);
    };
  return opcode == "add"   ? directly<std::plus<>, Count>
         : opcode == "sub" ? directly<std::minus<>, Count>
         : opcode == "mul" ? directly<std::multiplies<>, Count>
                           : nullptr;
}

int hostRounding(Rounding rounding) {
  return rounding == Rounding::Zero   ? FE_TOWARDZERO
         : rounding == Rounding::Down ? FE_DOWNWARD
                                      : FE_UPWARD;
}

struct ThroughDouble {
  Type type;
  Function function;
  Rounding rounding;
  bool flushes, saturates, rectifies;
  Register result;
  /// The format of all sources but the last, which may be narrower than `type`.
  FloatFormat leadingFormat;
  std::vector<Register> sources;

  Lanes<double> compute(Warp &warp, unsigned element) const {
    std::array<Lanes<double>, 3> in{};
    for (size_t i = 0; i < sources.size(); ++i)
      in[i] = unpackFloats(warp, sources[i], i + 1 < sources.size() ? leadingFormat : type.format,
                           element, flushes);
    // Two roundings in one direction are as good as one.
    if (rounding != Rounding::NearestEven)
      std::fesetround(hostRounding(rounding));
    for (unsigned lane = 0; lane < warpSize; ++lane)
      in[0][lane] = function(in[0][lane], in[1][lane], in[2][lane]);
    if (rounding != Rounding::NearestEven)
      std::fesetround(FE_TONEAREST);
    return in[0];
  }

  void operator()(Warp &warp, LaneMask lanes) const {
    Lanes<uint64_t> packed{};
    for (unsigned element = 0; element < type.count(); ++element) {
      Lanes<double> values = compute(warp, element);
      for (unsigned lane : SetBits{lanes}) {
        double value = saturates   ? saturate(values[lane])
                       : rectifies ? relu(values[lane])
                                   : values[lane];
        uint64_t bits = encodeFloat(value, type.format, rounding);
        packed[lane] |= (flushes ? flushSubnormalBits(bits, type.format) : bits)
                        << element * type.format.bits();
      }
    }
    warp.commitNarrowing(result, packed, lanes);
  }
};

Action decodeFloatOnly(Decoder &decoder) {
  Type type = decoder.type();
  if (type.kind != Type::Float)
    fail("unknown instruction: ", decoder.opcode(), " of integers");
  return decodeFloatArithmetic(decoder, type);
}

} // namespace

Action decodeFloatArithmetic(Decoder &decoder, Type type) {
  std::string_view opcode = decoder.opcode() == "mad" ? "fma" : decoder.opcode();
  Rounding rounding = decoder.rounding().value_or(Rounding::NearestEven);
  Operation operation = chooseOperation(decoder, opcode, type, rounding);
  std::string_view narrow = type.is(f32) ? decoder.acceptOneOf({"f16", "bf16"}) : "";
  Type leading = typeNamed(narrow).value_or(type);
  ThroughDouble general{type,
                        operation.function,
                        rounding,
                        decoder.accept("ftz"),
                        decoder.accept("sat"),
                        decoder.accept("relu"),
                        decoder.destination(type.bits),
                        leading.format,
                        {}};
  for (unsigned i = 0; i < operation.sources; ++i)
    general.sources.push_back(decoder.source(i + 1 < operation.sources ? leading.bits : type.bits));

  LaneFunction direct = type.count() == 1 ? directFunction<1>(opcode) : directFunction<2>(opcode);
  if (direct && leading.format == f32 && rounding == Rounding::NearestEven && !general.flushes &&
      !general.saturates && !general.rectifies)
    return lanewise(direct, general.result, general.sources);
  return general;
}

OpcodeTable floatOpcodes() {
  OpcodeTable table;
  for (std::string_view opcode :
       {"fma", "copysign", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"})
    table[opcode] = decodeFloatOnly;
  return table;
}

} // namespace tilec::emulator
