#include "emulator/instructions/tcgen05_descriptor.h"

#include "emulator/message.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

std::optional<Type> operandType(std::string_view kind, unsigned code) {
  struct Entry {
    std::string_view kind;
    unsigned code;
    Type type;
  };
  static constexpr Entry entries[] = {
      {"kind::f16", 0, scalar(f16)},       {"kind::f16", 1, scalar(bf16)},
      {"kind::tf32", 2, scalar(tf32)},     {"kind::i8", 0, {Type::Unsigned, 8}},
      {"kind::i8", 1, {Type::Signed, 8}},  {"kind::f8f6f4", 0, scalar(e4m3)},
      {"kind::f8f6f4", 1, scalar(e5m2)},   {"kind::f8f6f4", 5, paddedE2m1},
      {"kind::mxf8f6f4", 0, scalar(e4m3)}, {"kind::mxf8f6f4", 1, scalar(e5m2)},
      {"kind::mxf8f6f4", 5, paddedE2m1},   {"kind::mxf4", 1, scalar(e2m1)},
      {"kind::mxf4nvf4", 1, scalar(e2m1)}};
  for (const Entry &entry : entries)
    if (entry.kind == kind && entry.code == code)
      return entry.type;
  return std::nullopt;
}

} // namespace

InstructionDescriptor::InstructionDescriptor(uint32_t bits, std::string_view kind, unsigned ctas,
                                             const std::optional<BlockScaling> &scaling)
    : m((bits >> 24 & 31) * 16), n((bits >> 17 & 63) * 8), negates((bits >> 13 ^ bits >> 14) & 1),
      aTransposed(bits >> 15 & 1), bTransposed(bits >> 16 & 1) {
  auto require = [&](bool holds, auto... rule) {
    if (!holds)
      fail("bad instruction descriptor ", hex(bits), ": ", rule...);
  };
  auto typeAt = [&](unsigned bit) {
    std::optional<Type> type = operandType(kind, bits >> bit & 7);
    require(type.has_value(), "the operand type ", bits >> bit & 7,
            " is not one that the emulator knows for ", kind);
    return type.value_or(Type());
  };
  bool isInteger = kind == "kind::i8";
  uint32_t reserved = scaling ? 0x8700004f : isInteger ? 0xe0806047 : 0xe080004f;
  require(!(bits & reserved), "reserved bits, or those for sparsity or saturation, are set");
  require(scaling || (bits >> 4 & 3) == (isInteger ? 2 : 1), "the emulator needs an ",
          isInteger ? "s32" : "f32", " accumulator");
  require((m == 64 * ctas || m == 128 * ctas) && n > 0 && n <= widestMma, "M must be ", 64 * ctas,
          " or ", 128 * ctas, " and N from ", 8 * ctas, " to 256, not ", m, " and ", n);
  aType = typeAt(7);
  bType = typeAt(10);
  require(aType.bits != 16 || aType.format == bType.format,
          "one operand is f16 and the other bf16");
  unsigned step = ctas * (isInteger && (ctas == 2 || n > 32) ? 16 : 8);
  require(n % step == 0, "N must be a multiple of ", step, ", not ", n);
  require(aType.bits != 4 || !(aTransposed || bTransposed), "packed e2m1 must be K-major");
  saturates = bits >> 3 & 1;
  if (!scaling)
    return;

  scalesAreUe8m0 = bits >> 23 & 1;
  aScaleByte = bits >> 29 & 3;
  bScaleByte = bits >> 4 & 3;
  require(m == 128 * ctas, "the emulator scales only products of 128 rows in each CTA");
  require(scalesAreUe8m0 || scaling->blocks == 4, "ue4m3 scales need blocks of 16");
  require(aScaleByte % scaling->blocks == 0 && bScaleByte % scaling->blocks == 0,
          "the ids of the scales must be multiples of ", scaling->blocks, ", not ", aScaleByte,
          " and ", bScaleByte);
}

} // namespace tilec::emulator
