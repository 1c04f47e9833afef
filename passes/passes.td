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

def FitMemory : KernelPass<"hlgpu-fit-memory", "expanded"> {
  let summary = "Gives up the uses of TMA, `wgmma` and `tcgen05` that there is no room for";
  let description = [{
    What they need of shared and tensor memory is known only after layouts are. So this runs the later
    passes on a copy, and while that does not fit, marks the most demanding access for pointers or dot
    for `mma.sync`. Each that the config had asked for gets a remark.
  }];
  let dependentDialects = ["::tilec::hlgpu::HLGPUDialect"];
}

def SelectMma : KernelPass<"hlgpu-select-mma", "expanded", "selected"> {
  let summary = "Chooses the instructions for each dot";
  let description = [{
    Tensor cores take every dot but an `ieee` one and one too shallow for an instruction. The x3
    precisions split each operand and add the three products that matter. Unless the config
    says otherwise, the target's own engine takes those on narrow types that are large enough for it. For
    any other, fp8 operands are widened to f16.
  }];
  let dependentDialects = ["::tilec::hlgpu::HLGPUDialect"];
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

def UseTma : KernelPass<"hlgpu-use-tma", "selected"> {
  let summary = "Hands loads and stores to TMA";
  let description = [{
    A load becomes a push to a queue of one slot, a pop and a read. Loops that follow one another share
    the queue for a tensor. A store becomes a write to a buffer and a copy of that. Unless the config
    says otherwise, TMA takes the loads that `wgmma` or `tcgen05` can use as they are, the other loads of
    their loops, and the stores of a launch that has such loads. An access that was asked to use it and cannot gets a remark.
  }];
}

def SpecializeLoads : KernelPass<"hlgpu-specialize-loads", "selected"> {
  let summary = "Moves the pushes in loops to a warp of their own";
  let description = [{
    The role repeats the loops around them, so it runs as far ahead as the queues allow, from one
    loop into the next and from one tile of a persistent grid into the next. Unless
    `range_warp_specializes` says otherwise, this is done in launches that use `wgmma` or `tcgen05`.
  }];
}

def PrefetchLoads : KernelPass<"hlgpu-prefetch-loads", "selected"> {
  let summary = "Routes the loads that could be made ahead through shared memory";
  let description = [{
    In an innermost loop with more than one stage, a load becomes an asynchronous copy if its address
    does not depend on the loop's results, no store in the loop can alias it, and it moves at least
    four aligned bytes at a time. Each copy has one slot and is waited for at once, until
    `hlgpu-size-rings` knows how many fit.
  }];
}

def StageOperands : KernelPass<"hlgpu-stage-operands", "selected", "buffered"> {
  let summary = "Puts the operands of `wgmma` and `tcgen05` in shared memory";
  let description = [{
    A tile that was copied there is used where it lies. Any other right operand is written there, and
    so is a left one that comes straight from a load.
  }];
}

def AssignLayouts : KernelPass<"hlgpu-assign-layouts", "buffered", "distributed"> {
  let summary = "Gives every tile a layout";
  let description = [{
    Tiles that meet in pointwise ops or are carried by a loop form a group with one layout, seeded
    by matrix products and then by coalescing. Cheap tiles belong to no group, and are recomputed in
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

def FillWaits : KernelPass<"hlgpu-fill-waits", "distributed"> {
  let summary = "Moves work to where a warpgroup would wait for a wgmma";
  let description = [{
    Before the first use of a product's result go the later products that do not need it, and then the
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
    A ring is as deep as the least of its loop's stages, its trip count and what fits in the shared
    memory that the launch's occupancy leaves it. Inner loops are served first.
  }];
}

def PipelineLoops : KernelPass<"hlgpu-pipeline-loops", "swizzled"> {
  let summary = "Makes a loop's `cp.async` copies for later iterations, into their ring";
  let description = [{
    No copy is made for an iteration that does not exist. Where an iteration has a second barrier, the copies
    follow it. The first iterations' copies go before the arithmetic that precedes the loop.
  }];
}

def PlaceAccumulators : KernelPass<"hlgpu-place-accumulators", "swizzled"> {
  let summary = "Puts the accumulators and left operands of `tcgen05` in tensor memory";
  let description = [{
    An accumulator stays there from one product to the next, and through a loop in which only products
    use it. One that starts as zero is not written.
  }];
}

def SpecializeProducts : KernelPass<"hlgpu-specialize-products", "swizzled"> {
  let summary = "Moves a loop that only multiplies what a role pushes to a warp of its own";
  let description = [{
    Its accumulator becomes a queue in tensor memory, from which the other warps pop finished sums. In
    an outer loop the queue has two slots, so that one tile is multiplied while the last is stored,
    unless `range_multi_buffers` is false or they do not fit.
  }];
}

def OverlapProducts : KernelPass<"hlgpu-overlap-products", "swizzled", "pipelined"> {
  let summary = "Waits for each asynchronous product as late as possible, and releases slots";
  let description = [{
    The wait goes before the first op that needs the result. In a loop that
    does nothing else with its accumulators, each iteration waits only for the products of the one before.
    A `tcgen05` product also waits for one of another kind on the same accumulator. A popped slot is
    released after its last use.
  }];
}

def PushAhead : KernelPass<"hlgpu-push-ahead", "pipelined"> {
  let summary = "Makes the pushes that no role has taken for later iterations";
  let description = "Those that are in no loop are made before the first.";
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

def InsertBarriers : KernelPass<"hlgpu-insert-barriers", "allocated", "synchronized"> {
  let summary = "Separates accesses that could race";
  let description = [{
    Two accesses conflict if they touch the same bytes of a buffer, or the same tensor, and one
    of them writes. Each barrier goes just before the second.
  }];
}

def AlternateWarpgroups : KernelPass<"hlgpu-alternate-warpgroups", "synchronized"> {
  let summary = "Has two warpgroups take turns at the exponentials between a loop's products";
  let description = "Each then has the tensor cores while the other has its turn.";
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
