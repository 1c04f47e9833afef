// The passes, in the order in which pipeline.cpp runs them.

include "mlir/Pass/PassBase.td"
include "mlir/IR/Utils.td"

// A pass that refuses any kernel that is not at the stage `from`, and leaves it at the stage `to`.
class KernelPass<string flag, string from, string to = from>
    : PassBase<flag, "::tilec::KernelPass<::tilec::Stage::" # firstCharToUpper<from>.ret #
                     ", ::tilec::Stage::" # firstCharToUpper<to>.ret # ">">;

def BindConfig : KernelPass<"hl-bind-config", "traced", "bound"> {
  let summary = "Applies a config, and the defaults for what it leaves out";
  let description = [{
    Fixed sizes and tuned blocks become constants, so every tile gets a static shape. The other keys
    become attributes of the loops, loads and dots that they are about, and the kernel records the
    target and the completed config. No op is rewritten, so the reference evaluator runs the kernel as
    it was traced. A request that cannot be met gets a remark.
  }];
  let options = [Option<"arch", "arch", "std::string", "\"sm_100a\"", "The target.">,
                 Option<"config", "config", "std::string", "\"{}\"", "The config, as JSON.">];
}

def FuseFma : KernelPass<"hl-fuse-fma", "bound"> {
  let summary = "Fuses an f32 product into the sum that is its only use";
  let description = [{
    This alters rounding, and nothing later does: LLVM and ptxas fuse nothing. A product with other
    uses is left, since they would see a different value. In `exp(s - amax(s))` with a large
    `s = a * b`, the difference would then be far from zero at the maximum.
  }];
}

def RollReductions : KernelPass<"hl-roll-reductions", "bound"> {
  let summary = "Turns the work along a long reduced axis into loops over pieces of it";
  let description = [{
    `hl-bind-config` says which lengths each launch rolls, and into what pieces. Each reduction of such
    an axis, and each store along it, becomes a loop that computes its operand afresh from the loads.
    An axis that is needed whole, or whose tensor may be written in between, stays as it is, with a
    remark. This runs after `hl-fuse-fma`: a recomputed product has one use where the kernel's had
    several, and fusing it would give each loop a different value.
  }];
}

def AssumeAligned : KernelPass<"hl-assume-aligned", "bound"> {
  let summary = "Makes the assumptions that allow 16-byte accesses";
  let description = [{
    Every tensor's base is taken to be aligned. So is a dynamic row length, where a tile with work
    for every thread runs along it; a vector that is small, or tiny beside the launch's other tiles, is
    not worth turning arguments away for. The runtime checks both before it picks the variant.
  }];
}

def LowerLoops : KernelPass<"hlgpu-lower-loops", "bound", "launched"> {
  let summary = "Turns outermost loops into launches, and inner ones into `scf.for`";
  let description = [{
    Maps CTAs to tiles by `pid_type`, `loop_orders` and `l2_groupings`. Tiles that were computed
    outside any loop are recomputed in each launch that uses them.
  }];
  let dependentDialects = ["::tilec::hlgpu::HLGPUDialect"];
}

def FoldBounds : KernelPass<"hlgpu-fold-bounds", "launched"> {
  let summary = "Simplifies scalar arithmetic whose range decides it";
  let description = [{
    Above all, the extent `min(size - begin, block)` becomes `block` when every tile is whole, which
    is what later lets masks and bounds checks go.
  }];
}

def LowerNarrow : KernelPass<"hlgpu-lower-narrow", "launched"> {
  let summary = "Turns accesses to a narrowed tensor into accesses to the whole";
  let description = [{
    Offsets move, and extents stop at the part's end, so a box stays a box. One that may start before
    the part also gets a selection if it is a load, and becomes a masked scatter if it is a store.
  }];
}

def PadTiles : KernelPass<"hlgpu-pad-tiles", "launched", "padded"> {
  let summary = "Rounds tile sizes up to powers of two, and masks the padding";
  let description = [{
    Lanes past a reduction's or dot's extent are set to the identity, unless they come straight from
    a load that has zeroed them. Afterwards a reduction's extent is its whole axis, and a dot's is a
    constant past which both operands are zero.
  }];
}

def ExpandTileOps : KernelPass<"hlgpu-expand-tile-ops", "padded", "expanded"> {
  let summary = "Rewrites slices, takes, scans and folds of padded tiles in simpler ops";
  let description = [{
    An aligned slice, and each level of the tree of a scan or fold, is a reshape, a selection and a
    reduction. Any other slice, and a take, is read from shared memory.
  }];
  let dependentDialects = ["::tilec::hlgpu::HLGPUDialect"];
}

def ChooseEngines : KernelPass<"hlgpu-choose-engines", "expanded"> {
  let summary = "Marks each dot with the MMA engine that is to run it";
  let description = [{
    Tensor cores take every dot but an `ieee` one and one too shallow for an instruction. Unless the
    config says otherwise, `wgmma` or `tcgen05` takes those on 16-bit and 8-bit operands that are large
    enough for it. A dot that does not get the engine that the config names gets a remark.
  }];
}

def ChooseTransports : KernelPass<"hlgpu-choose-transports", "expanded", "planned"> {
  let summary = "Marks each access with the way in which its tile is to move";
  let description = [{
    Unless the config says otherwise, TMA takes the loads that `wgmma` or `tcgen05` can use as they
    land, the other loads of their loops, and the large stores of the same launch. Any other load or
    gather in a loop of several stages is prefetched if its address can be worked out ahead: by
    `cp.async` where that can take it, and else into registers if it is small. A load on which another's
    address depends stays in registers, so that it can be repeated wherever that one is issued.
  }];
}

def LowerDots : KernelPass<"hlgpu-lower-dots", "planned", "selected"> {
  let summary = "Rewrites each dot as MMAs on the engine that it is marked with";
  let description = [{
    The x3 precisions split each operand in two, and add the three products that matter. `mma.sync` and
    FMA get fp8 operands widened.
  }];
}

def EmulateCasts : KernelPass<"hlgpu-emulate-casts", "selected"> {
  let summary = "Rewrites the casts that the target has no instruction for";
  let description = [{
    Casts to and from the 8-bit floats, and from integers to bf16, become integer arithmetic with the
    same results.
  }];
}

def PackAtomics : KernelPass<"hlgpu-pack-atomics", "selected"> {
  let summary = "Lets atomic sums of floats use vector instructions, where the target has them";
}

def OverlapLaunches : KernelPass<"hlgpu-overlap-launches", "selected"> {
  let summary = "Lets each launch start while the kernel before it finishes, where the target can";
  let description = "CUDA calls this programmatic dependent launch.";
}

def BufferLoads : KernelPass<"hlgpu-buffer-loads", "selected"> {
  let summary = "Routes the loads that are marked for TMA or `cp.async` through shared memory";
  let description = [{
    A load becomes a copy into a buffer of one slot, and a read of that. For TMA the buffer is a queue,
    which loops that follow one another share. A load under a condition that cannot be worked out
    ahead is copied whatever the condition.
  }];
}

def BufferStores : KernelPass<"hlgpu-buffer-stores", "selected"> {
  let summary = "Routes the stores that are marked for TMA through shared memory";
  let description = [{
    A store becomes a write to a buffer and a copy of that. The copy is drained before the buffer is
    written again, and at the end of the role.
  }];
}

def StageOperands : KernelPass<"hlgpu-stage-operands", "selected"> {
  let summary = "Puts the operands of `wgmma` and `tcgen05` in shared memory";
  let description = [{
    A tile that was copied there is used where it lies. Any other right operand is written there, and
    so is a left one that comes straight from a load.
  }];
}

def PlaceAccumulators : KernelPass<"hlgpu-place-accumulators", "selected", "buffered"> {
  let summary = "Puts the accumulators and left operands of `tcgen05` in tensor memory";
  let description = [{
    An accumulator stays there from one MMA to the next, and through the loops and conditions in which
    only MMAs use it. One that starts as zero is not written.
  }];
}

def AssignRoles : KernelPass<"hlgpu-assign-roles", "buffered"> {
  let summary = "Decides which ops are to run on warps of their own";
  let description = [{
    It adds empty roles with their warps and registers, and marks the ops that are to move. The role
    "load" gets the copies in loops: a warp if TMA makes them all, and else a warpgroup. Unless
    `range_warp_specializes` says otherwise, that is done where they could hold up `wgmma` or `tcgen05`.
    The role "mma" gets the `tcgen05` MMAs in loops whose accumulators the other warps only read.
  }];
}

def SplitRoles : KernelPass<"hlgpu-split-roles", "buffered"> {
  let summary = "Moves ops to the roles that they are marked for";
  let description = [{
    Each role repeats the loops, conditions and addresses that its ops need, so a producer runs as far
    ahead as its queues allow: into the next loop, and into the next tile of a persistent grid. A buffer
    that one role fills and another uses becomes a queue.
  }];
}

def HoistCopies : KernelPass<"hlgpu-hoist-copies", "buffered", "specialized"> {
  let summary = "Takes the copies that a role makes for itself out of their conditions";
  let description = [{
    Each is then enabled by its conditions instead, and can be moved to another iteration. Those of
    `cp.async` go to the start of their loop, with one wait for all.
  }];
}

def AssignLayouts : KernelPass<"hlgpu-assign-layouts", "specialized", "distributed"> {
  let summary = "Gives every tile a layout";
  let description = [{
    Tiles that meet in pointwise ops or are carried by a loop form a group with one layout, seeded
    by MMAs and then by coalescing. Cheap tiles belong to no group, and are recomputed in
    each layout that asks for them. Where two layouts meet there is an `hlgpu.convert`. Reductions
    become `hlgpu.warp_reduce`.
  }];
}

def StageConversions : KernelPass<"hlgpu-stage-conversions", "distributed"> {
  let summary = "Routes conversions between warps through shared memory";
  let description = [{
    A tile is written once, however many layouts it is read in. Conversions that a rename or a few
    shuffles can do are left.
  }];
}

def Schedule : KernelPass<"hlgpu-schedule", "distributed"> {
  let summary = "Orders each block so that its latencies overlap";
  let description = [{
    Global loads go first. Writes to shared memory go as early as their operands allow, so that one
    barrier serves many. Everything else goes as late as it can, to save registers. Nothing moves
    further than the registers and shared memory allow, and no access moves across a loop.
  }];
}

def OverlapMmas : KernelPass<"hlgpu-overlap-mmas", "distributed"> {
  let summary = "Moves work to where a warpgroup would otherwise idle, waiting for a `wgmma`";
  let description = [{
    Before the first use of an MMA's result go the later MMAs that do not need it, and then the
    arithmetic that prepares their accumulators and the next left operand, as far as the registers allow.
  }];
}

def SwizzleBuffers : KernelPass<"hlgpu-swizzle-buffers", "distributed", "swizzled"> {
  let summary = "Orders each buffer's elements for wide accesses without bank conflicts";
  let description = "It also marks the writes that may use `stmatrix`.";
}

def SizeRings : KernelPass<"hlgpu-size-rings", "swizzled"> {
  let summary = "Gives the buffers that loops fill their slots";
  let description = [{
    A ring of loads is as deep as the least of its loop's stages, its iterations and what fits in the
    launch's share of shared memory. A queue of computed tiles, such as accumulators, gets two slots if
    they fit. Inner loops are served first.
  }];
}

def InsertMmaWaits : KernelPass<"hlgpu-insert-mma-waits", "swizzled"> {
  let summary = "Waits for each asynchronous MMA as late as possible";
  let description = [{
    The wait goes before the first op that needs the result. In a loop that does nothing else with its
    accumulators, each iteration waits only for the MMAs of the one before. A `tcgen05` MMA also waits
    for one of another kind on the same accumulator.
  }];
}

def ReleaseSlots : KernelPass<"hlgpu-release-slots", "swizzled"> {
  let summary = "Releases each slot that is popped in a loop, after its last use";
  let description = [{
    An MMA uses its operands until it is waited for, which may be in the next iteration.
  }];
}

def PipelineLoops : KernelPass<"hlgpu-pipeline-loops", "swizzled", "pipelined"> {
  let summary = "Makes a loop's loads for its later iterations";
  let description = [{
    A copy that a role makes for itself, by TMA or `cp.async`, runs as many iterations ahead as its ring
    has spare slots. No copy is made for an iteration that does not exist. A load that is marked for
    registers, such as an index that a copy's address needs, runs one iteration ahead of its use, in any
    role. A push that is in no loop moves before the first loop.
  }];
}

def UnrollLoops : KernelPass<"hlgpu-unroll-loops", "pipelined"> {
  let summary = "Unrolls loops by their `range_unroll_factors`";
}

def AllocateShared : KernelPass<"hlgpu-allocate-shared", "pipelined", "allocated"> {
  let summary = "Places buffers in shared and tensor memory";
  let description = [{
    Buffers whose lives do not overlap may share memory. It is an error if they do not fit.
  }];
}

def InsertBarriers : KernelPass<"hlgpu-insert-barriers", "allocated"> {
  let summary = "Separates accesses that could race";
  let description = [{
    Two accesses conflict if they touch the same bytes of a buffer, or the same tensor, and one
    of them writes. Each barrier goes just before the second.
  }];
}

def InsertFences : KernelPass<"hlgpu-insert-fences", "allocated", "synchronized"> {
  let summary = "Orders ordinary accesses to shared memory with those of TMA and MMAs";
  let description = [{
    A fence follows the writes that such a unit will read. Another precedes the release of a slot that
    threads have read, unless a barrier does.
  }];
}

def PingPong : KernelPass<"hlgpu-ping-pong", "synchronized"> {
  let summary = "Has the two halves of a role take turns at the arithmetic between two `wgmma`s";
  let description = [{
    Each half then has the tensor cores while the other has its turn. This is done in a loop, where
    exponentials and the like take at least an eighth as long as the two MMAs.
  }];
}

def ConvertToNvvm : Pass<"hlgpu-convert-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Rewrites each launch as the function that one thread runs";
  let description = [{
    It takes kernels at the stage `synchronized`. A tile becomes the scalars that the thread holds of
    it. The result is in the `llvm` and `nvvm` dialects, with scalar `arith` and `scf` left for
    upstream's conversions.
  }];
  let dependentDialects = ["::mlir::NVVM::NVVMDialect"];
}
