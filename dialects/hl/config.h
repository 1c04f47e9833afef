// Reads and writes the attributes of config.td.
#pragma once

#include "config/target.h"
#include "dialects/hl/dialect.h"

namespace tilec::hl {

/// On an `hl.loop`: a LoopConfigAttr for each `scf.for` that it may become.
inline constexpr StringLiteral loopConfigsKey = "hl.loops";
/// On an outermost `hl.loop`: a list of RolledAxisAttr.
inline constexpr StringLiteral rolledAxesKey = "hl.rolled";
/// A unit on the `scf.for` of a persistent grid, whose iterations are separate program instances.
inline constexpr StringLiteral independentKey = "hl.independent";

/// The target of the kernel that is or holds `op`, whose config must be bound.
const Target &targetOf(Operation *op);

/// Null if the config says nothing of `op`.
template <typename Config>
Config configOf(Operation *op) {
  return op->getAttrOfType<Config>(Config::key);
}

template <typename Config>
void setConfig(Operation *op, Config config) {
  op->setAttr(Config::key, config);
}

/// The config of an outermost loop. One that is `untuned` gets a flat grid of four warps.
LaunchConfigAttr launchConfigOf(LoopOp grid);

/// Whether `op` is the `scf.for` of a loop over tiles or a range. A while loop and the loops that
/// passes add are `scf.for`s too, but the config has no entry for them.
inline bool isTunedLoop(Operation *op) { return op->hasAttr(LoopConfigAttr::key); }

inline bool hasIndependentIterations(Operation *loop) { return loop->hasAttr(independentKey); }

/// The pipeline depth that the config asks of a loop, and 1 for any other op.
int64_t numStagesOf(Operation *op);

/// Whether the config itself, rather than a default, gives a loop more than one stage.
bool asksForStages(Operation *op);

/// One of the flags of a loop's config.
using LoopFlag = BoolAttr (LoopConfigAttr::*)() const;
inline constexpr LoopFlag warpSpecialize = &LoopConfigAttr::getWarpSpecialize,
                          multiBuffer = &LoopConfigAttr::getMultiBuffer;

/// Empty unless `op` is a loop whose config sets the flag.
std::optional<bool> flagOf(Operation *op, LoopFlag flag);
/// The setting of a flag by the innermost loop around `op` that has one.
std::optional<bool> flagAround(Operation *op, LoopFlag flag);

/// Whether the config asks for TMA or for pointers. Empty if the compiler is to choose.
std::optional<bool> asksForTma(Operation *access);

/// Empty if the compiler is to choose.
std::optional<Engine> askedEngine(DotOp dot);

} // namespace tilec::hl
