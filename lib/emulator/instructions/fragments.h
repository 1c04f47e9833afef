// Moves a tile of 16 rows between a warp's registers and a row-major array. mma.sync and wgmma
// spread their A operand and their accumulator over the lanes in the same way.
#pragma once

#include "emulator/instructions/matrix_product.h"
#include "emulator/warp.h"

namespace tilec::emulator {

void gatherOperand(Warp &warp, std::span<const Register> registers, Type type, float *tile);
void gatherAccumulator(Warp &warp, std::span<const Register> registers, float *tile);
void scatterAccumulator(Warp &warp, std::span<const Register> registers, const float *tile);

} // namespace tilec::emulator
