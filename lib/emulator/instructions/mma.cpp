// mma.sync, and the ldmatrix, stmatrix and movmatrix that carry its fragments.
#include "emulator/instructions/addressing.h"
#include "emulator/instructions/fragments.h"

#include <cstring>

namespace tilec::emulator {
namespace {

/// An 8x8 matrix of 16-bit elements. Read as words, it is a register: lane i holds word i.
using Matrix8x8 = std::array<std::array<uint16_t, 8>, 8>;

Matrix8x8 transposed(const Matrix8x8 &matrix) {
  Matrix8x8 result;
  for (unsigned row = 0; row < 8; ++row)
    for (unsigned column = 0; column < 8; ++column)
      result[row][column] = matrix[column][row];
  return result;
}

constexpr unsigned rowBytes = 16;

Action loadMatrices(Decoder &decoder, unsigned count, Space space, bool transposes) {
  std::vector<Register> results = decoder.destinations(count, 32);
  return [=, address = decoder.address()](Warp &warp, LaneMask lanes) {
    Access access = warp.access();
    std::array<Matrix8x8, 4> matrices;
    for (unsigned row = 0; row < 8 * count; ++row)
      std::memcpy(&matrices[row / 8][row % 8],
                  load(warp, access, locate(warp, space, address, row, rowBytes), rowBytes),
                  rowBytes);
    for (unsigned i = 0; i < count; ++i)
      warp.commit(results[i], (transposes ? transposed(matrices[i]) : matrices[i]).data(), lanes);
    warp.deferLoadedResults();
  };
}

Action storeMatrices(Decoder &decoder, unsigned count, Space space, bool transposes) {
  Address address = decoder.address();
  return [=, sources = decoder.sources(count, 32)](Warp &warp, LaneMask) {
    Access access = warp.access();
    for (unsigned i = 0; i < count; ++i) {
      Matrix8x8 matrix = *warp.lanesOf<Matrix8x8>(sources[i]);
      if (transposes)
        matrix = transposed(matrix);
      for (unsigned row = 0; row < 8; ++row)
        store(warp, access, locate(warp, space, address, 8 * i + row, rowBytes), rowBytes,
              &matrix[row]);
    }
  };
}

/// The scales of one operand of mma.sync. Each quad of lanes supplies those of a column of B, from
/// one lane, or those of two rows of A that are 8 apart, from two lanes.
class ScaleFragment {
public:
  ScaleFragment(Decoder &decoder, BlockScaling scaling, bool areUe8m0, unsigned lanesPerQuad)
      : scaling(scaling), areUe8m0(areUe8m0), lanesPerQuad(lanesPerQuad), data(decoder.source(32)),
        selector(decoder.sources(2, 16)) {}

  std::vector<double> read(Warp &warp) const {
    std::vector<uint32_t> words;
    for (unsigned row = 0; row < 8 * lanesPerQuad; ++row) {
      unsigned quad = row % 8 * 4;
      auto byte = uint16_t(warp.read(selector[0], quad));
      auto thread = uint16_t(warp.read(selector[1], quad));
      if (byte >= 4 || byte % scaling.blocks != 0 || thread >= 4 / lanesPerQuad)
        fail("{", byte, ", ", thread, "} selects no scales: the byte must be a multiple of ",
             scaling.blocks, " below 4, and the thread below ", 4 / lanesPerQuad);
      words.push_back(warp.read(data, quad + thread * lanesPerQuad + row / 8) >> 8 * byte);
    }
    return scaling.decode(words, 0, areUe8m0);
  }

private:
  BlockScaling scaling;
  bool areUe8m0;
  unsigned lanesPerQuad;
  Register data;
  std::vector<Register> selector;
};

/// An operand's type under a `.kind`, which decides whether e2m1 is packed or padded.
Type takeOperandType(Decoder &decoder, std::string_view kind) {
  if (kind.empty())
    return decoder.type();
  if (kind.starts_with("kind::mxf4")) {
    decoder.expect("e2m1");
    return scalar(e2m1);
  }
  Type type = decoder.type();
  if (!type.is(e4m3) && !type.is(e5m2) && !type.is(e2m1))
    fail("unknown instruction: ", kind, " takes e4m3, e5m2 or e2m1");
  return type.is(e2m1) ? paddedE2m1 : type;
}

} // namespace

Action decodeMatrixTransfer(Decoder &decoder) {
  decoder.expectSyncAligned();
  decoder.expect("m8n8");
  decoder.expect("b16");
  unsigned count = decoder.expectOneOf({"x1", "x2", "x4"})[1] - '0';
  bool transposes = decoder.accept("trans");
  Space space = decoder.space();
  decoder.accesses(Space::Shared, rowBytes, true);
  return decoder.opcode() == "ldmatrix" ? loadMatrices(decoder, count, space, transposes)
                                        : storeMatrices(decoder, count, space, transposes);
}

Action decodeMatrixTranspose(Decoder &decoder) {
  decoder.expectSyncAligned();
  for (const char *modifier : {"m8n8", "trans", "b16"})
    decoder.expect(modifier);
  Register result = decoder.destinations(1, 32).front(), source = decoder.sources(1, 32).front();
  return [=](Warp &warp, LaneMask lanes) {
    warp.commit(result, transposed(*warp.lanesOf<Matrix8x8>(source)).data(), lanes);
  };
}

Action decodeMma(Decoder &decoder) {
  decoder.expectSyncAligned();
  decoder.expect("row");
  decoder.expect("col");
  auto [m, n, depth] = decoder.shape();
  unsigned k = depth;
  std::string_view kind =
      decoder.acceptOneOf({"kind::f8f6f4", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
  Type resultType = decoder.type(), aType = takeOperandType(decoder, kind);
  Type bType = takeOperandType(decoder, kind), addendType = decoder.type();
  unsigned words = k * aType.bits / 32;
  bool exists = kind.empty() ? (words == 4 || words == 8) && areMmaTypes(resultType, aType, bType)
                             : words == 8 && resultType.is(f32);
  if (m != 16 || n != 8 || !exists || addendType != resultType)
    fail("unknown instruction: only m16n8 shapes of tf32, f16, bf16, fp8 or e2m1 with f32 "
         "accumulators, or of 8-bit integers with s32 ones");
  bool isInteger = aType.kind != Type::Float, saturates = isInteger && decoder.accept("satfinite");
  std::vector<Register> d = decoder.destinations(4, 32), a = decoder.sources(words / 2, 32);
  std::vector<Register> b = decoder.sources(words / 4, 32), c = decoder.sources(4, 32);
  std::vector<ScaleFragment> scales;
  if (auto scaling = takeBlockScaling(decoder, kind)) {
    bool areUe8m0 = scaling->blocks != 4 || !decoder.accept("ue4m3");
    if (areUe8m0)
      decoder.expect("ue8m0");
    for (unsigned lanesPerQuad : {2, 1})
      scales.emplace_back(decoder, *scaling, areUe8m0, lanesPerQuad);
  }

  return [=](Warp &warp, LaneMask) {
    std::array<float, 16 * deepestMma> left;
    std::array<float, deepestMma * 8> right;
    std::array<float, 16 * 8> sums;
    gatherOperand(warp, a, aType, left.data());
    unsigned perWord = 32 / bType.bits;
    for (unsigned reg = 0; reg < b.size(); ++reg)
      for (unsigned i = 0; i < perWord; ++i)
        for (unsigned lane = 0; lane < warpSize; ++lane)
          right[((lane % 4 + 4 * reg) * perWord + i) * 8 + lane / 4] =
              matrixElement(warp.lanesOf<uint32_t>(b[reg])[lane], bType, i);
    gatherAccumulator(warp, c, sums.data());
    Product product{sums.data(), left.data(), right.data(), 16, 8, k};
    if (isInteger)
      product.addIntegers(saturates);
    else if (scales.empty())
      product.add();
    else
      product.addScaled(scales[0].read(warp), scales[1].read(warp));
    scatterAccumulator(warp, d, sums.data());
  };
}

} // namespace tilec::emulator
