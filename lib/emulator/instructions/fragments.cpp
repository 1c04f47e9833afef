#include "emulator/instructions/fragments.h"

namespace tilec::emulator {
namespace {

size_t accumulatorIndex(unsigned lane, unsigned reg, size_t registerCount) {
  unsigned row = lane / 4 + 8 * (reg / 2 % 2), column = 8 * (reg / 4) + 2 * (lane % 4) + reg % 2;
  return row * 2 * registerCount + column;
}

} // namespace

void gatherOperand(Warp &warp, std::span<const Register> registers, Type type, float *tile) {
  unsigned perWord = 32 / type.bits;
  for (unsigned reg = 0; reg < registers.size(); ++reg) {
    const uint32_t *words = warp.lanesOf<uint32_t>(registers[reg]);
    for (unsigned i = 0; i < perWord; ++i)
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        unsigned row = lane / 4 + 8 * (reg % 2), word = lane % 4 + 4 * (reg / 2);
        tile[(row * 2 * registers.size() + word) * perWord + i] =
            matrixElement(words[lane], type, i);
      }
  }
}

void gatherAccumulator(Warp &warp, std::span<const Register> registers, float *tile) {
  for (unsigned reg = 0; reg < registers.size(); ++reg) {
    const float *values = warp.lanesOf<float>(registers[reg]);
    for (unsigned lane = 0; lane < warpSize; ++lane)
      tile[accumulatorIndex(lane, reg, registers.size())] = values[lane];
  }
}

void scatterAccumulator(Warp &warp, std::span<const Register> registers, const float *tile) {
  for (unsigned reg = 0; reg < registers.size(); ++reg) {
    auto *values = warp.lanesOf<float>(registers[reg]);
    for (unsigned lane = 0; lane < warpSize; ++lane)
      values[lane] = tile[accumulatorIndex(lane, reg, registers.size())];
  }
}

} // namespace tilec::emulator
