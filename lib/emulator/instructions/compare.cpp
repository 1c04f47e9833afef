// setp, set and testp.
#include "emulator/instructions/lanewise.h"

#include <cmath>

namespace tilec::emulator {
namespace {

/// Two values stand in one of these relations, and a comparison is the set of those it accepts.
enum Relation : uint32_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

template <class T>
uint32_t relation(T a, T b) {
  return a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered;
}

template <class T>
void relateIntegers(void *__restrict result, const void *const *sources) {
  const void *a = sources[0], *b = sources[1];
  for (unsigned lane = 0; lane < warpSize; ++lane)
    static_cast<uint32_t *>(result)[lane] = relation(laneValue<T>(a, lane), laneValue<T>(b, lane));
}

uint32_t takeRelations(Decoder &decoder) {
  static constexpr std::pair<std::string_view, uint32_t> comparisons[] = {
      {"eq", Equal},
      {"ne", Less | Greater},
      {"lt", Less},
      {"le", Less | Equal},
      {"gt", Greater},
      {"ge", Greater | Equal},
      {"lo", Less},
      {"ls", Less | Equal},
      {"hi", Greater},
      {"hs", Greater | Equal},
      {"equ", Equal | Unordered},
      {"neu", Less | Greater | Unordered},
      {"ltu", Less | Unordered},
      {"leu", Less | Equal | Unordered},
      {"gtu", Greater | Unordered},
      {"geu", Greater | Equal | Unordered},
      {"num", Less | Equal | Greater},
      {"nan", Unordered}};
  for (auto [name, relations] : comparisons)
    if (decoder.accept(name))
      return relations;
  fail("unknown instruction: ", decoder.opcode(), " without a comparison");
}

/// The sources of a comparison, and how its outcome combines with a further predicate.
class Comparison {
public:
  Comparison(Decoder &decoder, Type type)
      : type(type), accepted(takeRelations(decoder)), flushes(decoder.accept("ftz")),
        a(decoder.source(type.bits)), b(decoder.source(type.bits)),
        combination(decoder.acceptOneOf({"and", "or", "xor"})) {
    if (!combination.empty())
      other = decoder.condition();
    if (type.kind != Type::Float)
      integers = withInteger(type, []<class T>(T) -> LaneFunction { return relateIntegers<T>; });
  }

  /// 0 or 1 for each lane.
  Lanes<uint32_t> evaluate(Warp &warp, unsigned element, bool inverted = false) const {
    Lanes<uint32_t> outcome;
    if (integers) {
      const void *sources[] = {warp.lanesOf<void>(a), warp.lanesOf<void>(b)};
      integers(outcome.data(), std::data(sources));
    } else {
      Lanes<double> left = unpackFloats(warp, a, type.format, element, flushes);
      Lanes<double> right = unpackFloats(warp, b, type.format, element, flushes);
      for (unsigned lane = 0; lane < warpSize; ++lane)
        outcome[lane] = relation(left[lane], right[lane]);
    }
    uint32_t wanted = inverted ? ~accepted : accepted;
    for (uint32_t &value : outcome)
      value = (value & wanted) != 0;
    if (!combination.empty())
      combine(outcome, warp.test(other));
    return outcome;
  }

private:
  void combine(Lanes<uint32_t> &outcome, LaneMask with) const {
    for (uint32_t &value : outcome) {
      value = 1 & (combination == "and"  ? value & with
                   : combination == "or" ? value | with
                                         : value ^ with);
      with >>= 1;
    }
  }

  Type type;
  uint32_t accepted;
  bool flushes;
  Register a, b;
  std::string_view combination;
  Register other;
  LaneFunction integers = nullptr;
};

Action decodeSetPredicate(Decoder &decoder) {
  Type type = decoder.type();
  bool setsTwo = decoder.listLength() == 2;
  auto results = decoder.destinationAndPredicate(1);
  return [=, comparison = Comparison(decoder, type)](Warp &warp, LaneMask lanes) {
    Lanes<uint32_t> first = comparison.evaluate(warp, 0);
    // The second predicate is for the upper half of a packed type, and otherwise the opposite.
    if (setsTwo)
      warp.commit(results.second,
                  comparison.evaluate(warp, type.count() - 1, type.count() == 1).data(), lanes);
    warp.commit(results.first, first.data(), lanes);
  };
}

Action decodeSet(Decoder &decoder) {
  Type resultType = decoder.type(), type = decoder.type();
  Register result = decoder.destination(resultType.bits);
  unsigned elementBits = resultType.bits / type.count();
  uint64_t truth = resultType.kind == Type::Float ? encodeFloat(1, resultType.format)
                                                  : ~0ULL >> (64 - elementBits);
  return [=, comparison = Comparison(decoder, type)](Warp &warp, LaneMask lanes) {
    Lanes<uint64_t> packed{};
    for (unsigned element = 0; element < type.count(); ++element) {
      Lanes<uint32_t> outcome = comparison.evaluate(warp, element);
      for (unsigned lane = 0; lane < warpSize; ++lane)
        packed[lane] |= outcome[lane] * truth << element * elementBits;
    }
    warp.commitNarrowing(result, packed, lanes);
  };
}

template <class T>
Action testClass(Decoder &decoder) {
  if (decoder.accept("finite"))
    return lanewise(decoder, [](T a) { return std::isfinite(a); });
  if (decoder.accept("infinite"))
    return lanewise(decoder, [](T a) { return std::isinf(a); });
  if (decoder.accept("number"))
    return lanewise(decoder, [](T a) { return !std::isnan(a); });
  decoder.expect("notanumber");
  return lanewise(decoder, [](T a) { return std::isnan(a); });
}

Action decodeTest(Decoder &decoder) {
  return decoder.expectOneOf({"f32", "f64"}) == "f32" ? testClass<float>(decoder)
                                                      : testClass<double>(decoder);
}

} // namespace

OpcodeTable compareOpcodes() {
  return {{"setp", decodeSetPredicate}, {"set", decodeSet}, {"testp", decodeTest}};
}

} // namespace tilec::emulator
