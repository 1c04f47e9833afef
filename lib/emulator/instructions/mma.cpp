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
  Type resultType = decoder.type(), aType = decoder.type(), bType = decoder.type();
  Type addendType = decoder.type();
  unsigned words = k * aType.bits / 32;
  if (m != 16 || n != 8 || (words != 4 && words != 8) || !areMmaOperands(aType, bType) ||
      !resultType.is(f32) || !addendType.is(f32))
    fail("unknown instruction: only m16n8 shapes of tf32, f16, bf16 or fp8 with f32 accumulators");
  std::vector<Register> d = decoder.destinations(4, 32), a = decoder.sources(words / 2, 32);
  std::vector<Register> b = decoder.sources(words / 4, 32), c = decoder.sources(4, 32);

  return [=](Warp &warp, LaneMask) {
    std::array<float, 16 * mmaBytesOfK> left;
    std::array<float, mmaBytesOfK * 8> right;
    std::array<float, 16 * 8> sums;
    gatherOperand(warp, a, aType.format, left.data());
    unsigned perWord = 32 / bType.bits;
    for (unsigned reg = 0; reg < b.size(); ++reg)
      for (unsigned i = 0; i < perWord; ++i)
        for (unsigned lane = 0; lane < warpSize; ++lane)
          right[((lane % 4 + 4 * reg) * perWord + i) * 8 + lane / 4] =
              matrixElement(warp.lanesOf<uint32_t>(b[reg])[lane], bType.format, i);
    gatherAccumulator(warp, c, sums.data());
    multiplyAccumulate(sums.data(), left.data(), right.data(), 16, 8, k);
    scatterAccumulator(warp, d, sums.data());
  };
}

} // namespace tilec::emulator
