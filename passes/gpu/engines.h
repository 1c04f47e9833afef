// Which instructions can take a dot.
#pragma once

#include "config/target.h"
#include "dialects/hlgpu/dialect.h"

namespace tilec {

/// The type in which tensor cores would multiply it.
Type operandTypeOf(hl::DotOp dot);

struct EngineChoice {
  hl::Engine engine;
  std::string reason;
  /// Whether it is to multiply the transposes, in the other order.
  bool isTransposed = false;
};
/// For a padded dot in a launch.
EngineChoice chooseEngine(hl::DotOp dot, const Target &target);

/// Whether the choice is `wgmma` or `tcgen05`.
bool getsAsyncEngine(hl::DotOp dot, const Target &target);

inline bool isWgmma(Operation *op) {
  auto mma = dyn_cast<hlgpu::MmaOp>(op);
  return mma && mma.getEngine() == hl::Engine::Wgmma;
}

/// The transpose of a tile of rank 2.
Value transposed(ImplicitLocOpBuilder &b, Value tile);

/// Transposing moves no register.
inline Value beforeTransposes(Value tile) {
  auto transpose = tile.getDefiningOp<hl::TransposeOp>();
  return transpose ? beforeTransposes(transpose.getSource()) : tile;
}

/// The uses of a tile and of its transposes.
SmallVector<OpOperand *> usesThroughTransposes(Value tile);

/// The registers that each thread of `launch` must have for an MMA with this accumulator.
int64_t leastRegisters(hl::Engine engine, RankedTensorType acc, hlgpu::LaunchOp launch);

/// The columns of one instruction of an MMA that has its layout.
uint32_t columnsAtOnce(hlgpu::MmaOp mma);

} // namespace tilec
