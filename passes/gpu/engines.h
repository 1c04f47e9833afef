// Which instructions can take a dot.
#pragma once

#include "config/target.h"
#include "dialects/hlgpu/dialect.h"

namespace tilec {

/// The type in which tensor cores would multiply it.
Type termType(hl::DotOp dot);
bool usesTensorCores(hl::DotOp dot);

/// The operands of an f32 dot pass through registers to be rounded or split, and `mma.sync` can
/// take them from there.
inline bool prefersNativeEngine(hl::DotOp dot) {
  return !dot.getLhs().getType().getElementType().isF32();
}

/// Why `wgmma` or `tcgen05`, whichever the target has, cannot take a padded dot in a launch.
std::optional<std::string> nativeObstacle(hl::DotOp dot, const Target &target);

/// Whether the config or the default has it on that engine, and nothing stands in the way.
bool goesNative(hl::DotOp dot, const Target &target);

/// The registers without which ptxas could not keep the accumulator of a `wgmma` in place.
int64_t registersForWgmma(RankedTensorType acc, hlgpu::LaunchOp launch);

/// The columns of one instruction of a native product that has its layout.
uint32_t columnsAtOnce(hlgpu::MmaOp mma);

} // namespace tilec
