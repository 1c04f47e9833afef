// The passes, in the order in which pipeline.cpp runs them. Each shows a few lines of its lit test
// before and after, with `...` for what is left out. test/cli/test_cli_pass_examples.py checks them.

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

    ```mlir
    %depth = hl.block 1 of ...
    ...
    %lhs = hl.load ... -> tensor<?x?xf32, #hl.blocks<0, 1>>
    ```

    becomes

    ```mlir
    hl.loop ... {hl.launch = #hl.launch_config<warps = 4, order = [1, 0]>, ...
    ...
    %lhs = hl.load ... -> tensor<64x64xf32>
    ```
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

    ```mlir
    %product = arith.mulf %a, %b : f32
    %sum = arith.addf %c, %product : f32
    ```

    becomes

    ```mlir
    %sum = math.fma %a, %b, %c : f32
    ```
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

    A top-k of such an axis becomes two loops: one finds where in a piece the first k can lie, and
    the other collects the elements there. A last, short `hl.sort` chooses among those.

    ```mlir
    %row = hl.load ... -> tensor<50000xf32>
    %peak = hl.reduce max %row axis 0 ...
    ```

    becomes

    ```mlir
    %peak = hl.loop[%c7] carrying(%least : tensor<f32>) attributes {untuned} {
    ^bb0(%iteration: i64, %so_far: tensor<f32>):
      ...
      %piece = hl.load ... -> tensor<8192xf32>
      ...
      %most = hl.reduce max %piece axis 0 ...
      %next = arith.maximumf %so_far, %most : tensor<f32>
      hl.yield %next : tensor<f32>
    }
    ```
  }];
}

def AssumeAligned : KernelPass<"hl-assume-aligned", "bound"> {
  let summary = "Makes the assumptions that allow 16-byte accesses";
  let description = [{
    Every tensor's base is taken to be aligned. So is a dynamic row length, where a tile with work
    for every thread runs along it; a vector that is small, or tiny beside the launch's other tiles, is
    not worth turning arguments away for. The runtime checks both before it picks the variant.

    ```mlir
    %wide = hl.tensor output "wide" [%n, %n] : <f32, 2>
    %small = hl.tensor input "small" [%n, %n] : <f32, 2>
    ```

    becomes

    ```mlir
    %wide = hl.tensor output "wide" [%n, %n] {aligned_base, aligned_rows} : <f32, 2>
    %small = hl.tensor input "small" [%n, %n] {aligned_base} : <f32, 2>
    ```
  }];
}

def AssumeRequired : KernelPass<"hl-assume-required", "bound"> {
  let summary = "Records what `hl.require` says of sizes, for later passes to rely on";
  let description = [{
    Every launch checks the conditions, so the code may assume them. A comparison of a size, or of
    arithmetic on sizes, with a constant becomes a bound, and a remainder that must be zero becomes
    a factor. Conjunctions are taken apart. A relation between two run-time sizes is not recorded.

    ```mlir
    %n = hl.size "N"
    ...
    %by32 = arith.remsi %n, %c32 : i64
    %by3 = arith.remsi %n, %c3 : i64
    ...
    hl.require %both, "N must be a multiple of 96"
    ```

    becomes

    ```mlir
    %n = hl.size "N" {required_multiple = 96 : i64}
    ```
  }];
}

def LowerLoops : KernelPass<"hlgpu-lower-loops", "bound", "launched"> {
  let summary = "Turns outermost loops into launches, and inner ones into `scf.for`";
  let description = [{
    Maps CTAs to tiles by `pid_type`, `loop_orders` and `l2_groupings`. Where the inner loops grow or
    shrink along an axis, the longest tiles go first, and a persistent CTA takes a long and a short one
    in turn. Tiles that were computed
    outside any loop are recomputed in each launch that uses them.

    ```mlir
    hl.loop[%m, %c6] attributes {hl.launch = #hl.launch_config<warps = 8, ...
    ^bb0(%i: i64, %j: i64):
      ...
      hl.store %tile, %x[%i, %j] ...
    ```

    becomes

    ```mlir
    hlgpu.launch "flat_0" grid(%tiles, %c1, %c1) warps 8 ...
    ^bb0(%cta: i64, ...):
      hlgpu.role "compute" warps 8 {
        ...
        %j = arith.remui %cta, %c6 : i64
        ...
        hl.store %tile, %x[%i, %j] ...
    ```
  }];
  let dependentDialects = ["::tilec::hlgpu::HLGPUDialect"];
}

def FoldBounds : KernelPass<"hlgpu-fold-bounds", "launched"> {
  let summary = "Simplifies scalar arithmetic whose range decides it";
  let description = [{
    Above all, the extent `min(size - begin, block)` becomes `block` when every tile is whole, which
    is what later lets masks and bounds checks go.

    ```mlir
    %left = arith.subi %c256, %begin : i64
    %extent = arith.minsi %left, %c64 : i64
    %tile = hl.index %x, %extent : tensor<1xi64>
    ```

    becomes

    ```mlir
    %tile = hl.index %x, %c64 : tensor<1xi64>
    ```
  }];
}

def LowerNarrow : KernelPass<"hlgpu-lower-narrow", "launched"> {
  let summary = "Turns accesses to a narrowed tensor into accesses to the whole";
  let description = [{
    Offsets move, and extents stop at the part's end, so a box stays a box. One that may start before
    the part also gets a selection if it is a load, and becomes a masked scatter if it is a store.

    ```mlir
    %part = hl.narrow %x axis 0 [%begin, %n] : <f32, 1>
    ...
    %tile = hl.load %part[%n] dims [0] extents [%c64] ...
    ```

    becomes

    ```mlir
    %offset = arith.addi %n, %begin : i64
    ...
    %tile = hl.load %x[%offset] dims [0] extents [%extent] ...
    ```
  }];
}

def PadTiles : KernelPass<"hlgpu-pad-tiles", "launched", "padded"> {
  let summary = "Rounds tile sizes up to powers of two, and masks the padding";
  let description = [{
    Elements past a reduction's or dot's extent are set to the identity, unless they come straight
    from a load that has zeroed them. Afterwards a reduction's extent is its whole axis, and a dot's
    is a constant past which both operands are zero.

    ```mlir
    %most = hl.reduce max %tile axis 0 extent %c100 : tensor<100xf32> -> tensor<f32>
    ```

    becomes

    ```mlir
    %masked = hl.mask %tile, %least extents [%c100] : tensor<128xf32>
    %most = hl.reduce max %masked axis 0 extent %c128 : tensor<128xf32> -> tensor<f32>
    ```
  }];
}

def UnmaskLoads : KernelPass<"hlgpu-unmask-loads", "padded"> {
  let summary = "Lets a load that is off alignment go past its extent, if nothing sees those elements";
  let description = [{
    Such a load reads whole vectors either way, and would then clear the elements one by one.

    ```mlir
    %taps = hl.load %x[%shifted] dims [0] extents[%extent] : <bf16, 1> -> tensor<256xbf16>
    ```

    becomes

    ```mlir
    %taps = hl.load %x[%shifted] dims [0] extents[%c256] : <bf16, 1> -> tensor<256xbf16>
    ```
  }];
}

def SqueezeBatches : KernelPass<"hlgpu-squeeze-batches", "padded"> {
  let summary = "Makes a batch of one matrix a plain matrix";
  let description = [{
    Only a plain matrix can go from TMA to `wgmma` or `tcgen05`, or be carried in tensor memory. So
    in a launch with a dot whose batch has one matrix, leading axes of size 1 are dropped from the
    dot, and from the accesses, arithmetic, reductions, loops and conditions around it. Any other op
    keeps them, between reshapes, which move nothing.

    ```mlir
    %x = hl.load %a[%i, %c0, %c0] dims [0, 1, 2] ... -> tensor<1x64x64xf16>
    %y = hl.transpose %x [0, 2, 1] ...
    %sum = hl.dot %x, %y, ... -> tensor<1x64x64xf32>
    ```

    becomes

    ```mlir
    %x = hl.load %a[%i, %c0, %c0] dims [1, 2] ... -> tensor<64x64xf16>
    %y = hl.transpose %x [1, 0] ...
    %sum = hl.dot %x, %y, ... -> tensor<64x64xf32>
    ```
  }];
}

def SplitLoops : KernelPass<"hlgpu-split-loops", "padded"> {
  let summary = "Gives the iterations whose masks are all true a loop of their own, without them";
  let description = [{
    A mask is an `hl.mask` of a ragged tile, or a selection by comparisons of indices that are
    linear in the iteration, as in causal or windowed attention. An innermost loop becomes at most
    three, which run its iterations in the same order and have its config. Their bounds are worked
    out at run time, and leave the unmasked piece empty if any index could overflow.

    A loop stays whole if its masks are little work beside its accesses, if it has under three
    iterations, if its code is long, if it has an access inside a condition, or if it has a store that
    TMA could make.

    ```mlir
    %sum = scf.for %i = %c0 to %count step %c1 iter_args(%acc = %zeros) ...
      ...
      %clean = hl.mask %weights, %zeros extents[%c64, %extent] : tensor<64x64xf32>
      %next = hl.dot %clean, %values, %acc ...
    ```

    becomes

    ```mlir
    %whole = arith.minsi %count, ...
    %part = scf.for %i = %c0 to %whole step %c1 iter_args(%acc = %zeros) ...
      ...
      %weights = math.exp %acc : tensor<64x64xf32>
      %next = hl.dot %weights, %values, %acc ...
      ...
    %sum = scf.for %j = %whole to %count step %c1 iter_args(%rest = %part) ...
      ...
      %clean = hl.mask ...
    ```
  }];
}

def ExpandClusterReductions : KernelPass<"hlgpu-expand-cluster-reductions", "padded"> {
  let summary = "Has each CTA of a cluster read the others' partial results from their shared memory";
  let description = [{
    The role ends with another barrier, so that no CTA exits while its buffers may still be read.

    ```mlir
    %total = hlgpu.cluster_reduce sum %partial : tensor<64xf32>
    ```

    becomes

    ```mlir
    hlgpu.write %partial, %buffer ...
    hlgpu.cluster_barrier %buffer ...
    %first = hlgpu.read %buffer of 0 ...
    %second = hlgpu.read %buffer of 1 ...
    %total = arith.addf %first, %second ...
    ```
  }];
}

def ExpandSorts : KernelPass<"hlgpu-expand-sorts", "padded"> {
  let summary = "Rewrites sorts as sorts of integer keys, and histograms as counts in shared memory";
  let description = [{
    A key holds an element's value and its position, in as few words as their ranges allow. So a
    stable sort of 1,024 bf16s moves one word for each, and one of f32s two.

    ```mlir
    %values, %indices = hl.sort %tile axis 0 extent %c64 reverse : tensor<64xf32> ...
    ```

    becomes

    ```mlir
    %bits = hl.bitcast %tile : tensor<64xf32> -> tensor<64xi32>
    ...
    %sorted = hlgpu.sort %keys axis 0 : tensor<64xi64> -> tensor<8xi64>
    ```
  }];
  let dependentDialects = ["::tilec::hlgpu::HLGPUDialect"];
}

def ExpandTileOps : KernelPass<"hlgpu-expand-tile-ops", "padded", "expanded"> {
  let summary = "Rewrites slices, takes, scans and folds of padded tiles in simpler ops";
  let description = [{
    An aligned slice, and each level of the tree of a scan or fold, is a reshape, a selection and a
    reduction. Any other slice, and a take, is read from shared memory. Where several levels of a
    tree would cross warps, their totals go through shared memory once, if each warp can hold them.
    If threads hold much of a scan, each warp first scans its own segments, to save registers.
    An `ieee` dot of an f32 matrix and a vector is a product and a reduction.

    ```mlir
    %half = hl.slice %tile axis 0 from %c2 extent %c4 : tensor<4xi64> -> tensor<2xi64>
    ```

    becomes

    ```mlir
    %halves = hl.reshape %tile : tensor<4xi64> -> tensor<2x2xi64>
    ...
    %kept = arith.select %is_second, %halves, %zeros ...
    %half = hl.reduce sum %kept axis 0 ...
    ```
  }];
  let dependentDialects = ["::tilec::hlgpu::HLGPUDialect"];
}

def ChooseEngines : KernelPass<"hlgpu-choose-engines", "expanded"> {
  let summary = "Marks each dot with the MMA engine that is to run it";
  let description = [{
    Tensor cores take every dot but an `ieee` or f64 one and one too shallow for an instruction. Unless
    the config says otherwise, `wgmma` or `tcgen05` takes those on 16-bit and 8-bit operands that are large
    enough for it. A dot that does not get the engine that the config names gets a remark.

    ```mlir
    %sum = hl.dot %a, %b, %acc extent %c64 : tensor<64x64xf16>, ...
    ```

    becomes

    ```mlir
    %sum = hl.dot %a, %b, %acc extent %c64 {hlgpu.engine = #hlgpu.engine<wgmma>} ...
    ```
  }];
  let dependentDialects = ["::tilec::hlgpu::HLGPUDialect"];
}

def ChooseTransports : KernelPass<"hlgpu-choose-transports", "expanded", "planned"> {
  let summary = "Marks each access with the way in which its tile is to move";
  let description = [{
    Unless the config says otherwise, TMA takes the loads that `wgmma` or `tcgen05` can use as they
    land, the other loads of their loops, and the large stores of the same launch. Any other load or
    gather in a loop of several stages is prefetched if its address can be worked out ahead: by
    `cp.async` where that can take it, and else into registers if it is small. A load on which another's
    address depends stays in registers, so that it can be repeated wherever that one is issued.

    ```mlir
    %entries = hl.load %table[%c0] ...
    %row = hl.gather %x[%c0] ... by(%entries : tensor<64xi64>) : ...
    ```

    becomes

    ```mlir
    %entries = hl.load %table[%c0] ... hlgpu.transport = #hlgpu.transport<registers>} ...
    %row = hl.gather %x[%c0] ... {hlgpu.transport = #hlgpu.transport<cp_async>} ...
    ```
  }];
}

def DecodeScales : KernelPass<"hlgpu-decode-scales", "planned"> {
  let summary = "Applies the block scales of each dot whose engine cannot";
  let description = [{
    Each element is multiplied by its scale and becomes a bf16, which holds the product exactly. Pairs
    of e2m1 are not interleaved: one dot takes the first of each pair, and another the second.

    ```mlir
    %sum = hl.dot %a, %b, %acc extent %c32 scales (%a_scales, %b_scales : ...
    ```

    becomes

    ```mlir
    %left = arith.truncf %scaled : tensor<16x32xf32> to tensor<16x32xbf16>
    ...
    %sum = hl.dot %left, %right, %acc extent %c32 ...
    ```
  }];
}

def LowerDots : KernelPass<"hlgpu-lower-dots", "planned", "selected"> {
  let summary = "Rewrites each dot as MMAs on the engine that it is marked with";
  let description = [{
    The x3 precisions split each operand in two, and add the three products that matter. `mma.sync` and
    FMA get fp8 operands widened.

    ```mlir
    %sum = hl.dot %a, %b, %acc extent %c15 precision bf16x3 ...
    ```

    becomes

    ```mlir
    %a_high, %a_low = hlgpu.split %a : tensor<16x16xf32> -> tensor<16x16xbf16>
    %b_high, %b_low = hlgpu.split %b : tensor<16x8xf32> -> tensor<16x8xbf16>
    %sum = hlgpu.mma sync [%a_low, %a_high, %a_high], [%b_high, %b_low, %b_high], %acc depth 15 ...
    ```
  }];
}

def EmulateCasts : KernelPass<"hlgpu-emulate-casts", "selected"> {
  let summary = "Rewrites the casts that the target has no instruction for";
  let description = [{
    Casts to and from the floats of 8 and 4 bits, and from integers to bf16, become integer arithmetic
    with the same results.

    ```mlir
    %codes = hl.fp8_cast %tile : tensor<64xf32> -> tensor<64xf8E4M3FN>
    ```

    becomes, on sm_80,

    ```mlir
    %bits = hl.bitcast %tile : tensor<64xf32> -> tensor<64xi32>
    ...
    %codes = hl.bitcast %bytes : tensor<64xi8> -> tensor<64xf8E4M3FN>
    ```
  }];
}

def PackAtomics : KernelPass<"hlgpu-pack-atomics", "selected"> {
  let summary = "Lets atomic sums of floats use vector instructions, where the target has them";
  let description = [{
    ```mlir
    %old = hl.atomic add %tile, %x[%i] ... indexed [] : ...
    ```

    becomes

    ```mlir
    %old = hl.atomic add %tile, %x[%i] ... indexed [] {packed} : ...
    ```
  }];
}

def OverlapLaunches : KernelPass<"hlgpu-overlap-launches", "selected"> {
  let summary = "Lets each launch start while the kernel before it finishes, where the target can";
  let description = [{
    CUDA calls this programmatic dependent launch.

    ```mlir
    hlgpu.launch "k" grid(%n, %n, %n) warps 4 {
    ```

    becomes

    ```mlir
    hlgpu.launch "k" grid(%n, %n, %n) warps 4 attributes {overlaps} {
    ```
  }];
}

def BufferLoads : KernelPass<"hlgpu-buffer-loads", "selected"> {
  let summary = "Routes the loads that are marked for TMA or `cp.async` through shared memory";
  let description = [{
    A load becomes a copy into a buffer of one slot, and a read of that. For TMA the buffer is a queue,
    which loops that follow one another share for tiles of one type. A load under a condition that
    cannot be worked out ahead is copied whatever the condition.

    ```mlir
    %tile = hl.load %x[%begin] ... #hlgpu.transport<tma>} ...
    ```

    becomes

    ```mlir
    hlgpu.push %x[%begin] ... to %queue ...
    %slot = hlgpu.pop %queue ...
    %tile = hlgpu.read %queue[%slot] ...
    ```
  }];
}

def BufferStores : KernelPass<"hlgpu-buffer-stores", "selected"> {
  let summary = "Routes the stores and atomic sums that are marked for TMA through shared memory";
  let description = [{
    A store becomes a write to a buffer and a copy of that. The copy is drained before the buffer is
    written again, and at the end of the role.

    ```mlir
      hl.store %total, %c[%row, %c0] ... #hlgpu.transport<tma>} ...
    } ...
    ```

    becomes

    ```mlir
      hlgpu.drain %buffer ...
      hlgpu.write %total, %buffer ...
      hlgpu.store_async %buffer, %c[%row, %c0] ...
    } ...
    hlgpu.drain %buffer ...
    ```
  }];
}

def StageOperands : KernelPass<"hlgpu-stage-operands", "selected"> {
  let summary = "Puts the operands of `wgmma` and `tcgen05` in shared memory";
  let description = [{
    A tile that was copied there is used where it lies. Any other right operand is written there, and
    so is a left one that comes straight from a load, or that is the transpose of an accumulator.

    ```mlir
    %keys = hlgpu.read %queue[%slot] ...
    %across = hl.transpose %keys [1, 0] ...
    %scores = hlgpu.mma wgmma [...], [%across], %zeros depth 128 ...
    ```

    becomes

    ```mlir
    %scores = hlgpu.mma wgmma ..., [%queue] at %slot transposed, %zeros depth 128 ...
    ```
  }];
}

def PlaceAccumulators : KernelPass<"hlgpu-place-accumulators", "selected", "buffered"> {
  let summary = "Puts the accumulators and left operands of `tcgen05` in tensor memory";
  let description = [{
    An accumulator stays there from one MMA to the next, and through the loops and conditions in which
    only MMAs use it. One that starts as zero is not written.

    ```mlir
    %first = hlgpu.mma tcgen05 [%a], [%a], %start depth 128 ...
    %second = hlgpu.mma tcgen05 [%a], [%a], %first depth 128 ...
    ```

    becomes

    ```mlir
    %acc = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x128xf32>>
    hlgpu.write %start, %acc ...
    hlgpu.tensor_mma [%a], [%a], %acc adds ...
    hlgpu.tensor_mma [%a], [%a], %acc adds ...
    %second = hlgpu.read %acc ...
    ```
  }];
}

def AssignRoles : KernelPass<"hlgpu-assign-roles", "buffered"> {
  let summary = "Decides which ops are to run on warps of their own";
  let description = [{
    It adds empty roles with their warps and registers, and marks the ops that are to move. The role
    "load" gets the copies in loops: a warp if TMA makes them all, and else a warpgroup. Unless
    `range_warp_specializes` says otherwise, that is done where they could hold up `wgmma` or `tcgen05`.
    The role "mma" gets the `tcgen05` MMAs in loops whose accumulators the other warps only read.

    ```mlir
    hlgpu.role "compute" warps 8 {
      ...
      hlgpu.push %a[%row, %k] ... to %queue : ...
    ```

    becomes

    ```mlir
    hlgpu.role "compute" warps 8 registers 232 barrier 1 {
      ...
      hlgpu.push %a[%row, %k] ... to %queue {hlgpu.role = #hlgpu.role<"load">} ...
      ...
    hlgpu.role "load" warps 1 registers 40 barrier 2 {
    }
    ```
  }];
}

def SplitRoles : KernelPass<"hlgpu-split-roles", "buffered"> {
  let summary = "Moves ops to the roles that they are marked for";
  let description = [{
    Each role repeats the loops, conditions and addresses that its ops need, so a producer runs as far
    ahead as its queues allow: into the next loop, and into the next tile of a persistent grid. A buffer
    that one role fills and another uses becomes a queue.

    ```mlir
    hlgpu.copy_async ... to %ring width 1 {hlgpu.role = #hlgpu.role<"load">} ...
    %tile = hlgpu.read %ring ...
    ```

    becomes

    ```mlir
    %queue = hlgpu.alloc slots 1 from "load" to ["compute"] ...
    hlgpu.role "compute" ...
      ...
      %front = hlgpu.pop %queue ...
      %tile = hlgpu.read %queue[%front] ...
      ...
    hlgpu.role "load" ...
      ...
      %back = hlgpu.reserve %queue ...
      hlgpu.copy_async ... to %queue[%back] ...
      hlgpu.publish %queue after copies ...
    ```
  }];
}

def HoistCopies : KernelPass<"hlgpu-hoist-copies", "buffered", "specialized"> {
  let summary = "Takes the copies that a role makes for itself out of their conditions";
  let description = [{
    Each is then enabled by its conditions instead, and can be moved to another iteration. Those of
    `cp.async` go to the start of their loop, with one wait for all.

    ```mlir
    scf.if %holds {
      hlgpu.push %x[%iteration] ... to %queue : ...
      %slot = hlgpu.pop %queue ...
    ```

    becomes

    ```mlir
    hlgpu.push %x[%iteration] ... to %queue if %holds : ...
    scf.if %holds {
      %slot = hlgpu.pop %queue ...
    ```
  }];
}

def ShareQueues : KernelPass<"hlgpu-share-queues", "specialized"> {
  let summary = "Has the CTAs of a cluster share the loads that they have in common";
  let description = [{
    If a cluster of two has MMA warps whose right operands are the same in both CTAs, they become a CTA
    pair, and each loads half of those. Otherwise every such load by TMA in a loop is multicast.

    ```mlir
    %rights = hlgpu.alloc slots 1 from "load" to ["mma"] : <tensor<64x128xbf16>>
    ```

    becomes

    ```mlir
    %rights = hlgpu.alloc slots 1 from "load" to ["mma"] shared paired : <tensor<64x64xbf16>>
    ```
  }];
}

def AssignLayouts : KernelPass<"hlgpu-assign-layouts", "specialized", "distributed"> {
  let summary = "Gives every tile a layout";
  let description = [{
    Tiles that meet in pointwise ops or are carried by a loop form a group with one layout, seeded
    by MMAs and then by coalescing. Cheap tiles belong to no group, and are recomputed in
    each layout that asks for them. Where two layouts meet there is an `hlgpu.convert`. Reductions
    become `hlgpu.warp_reduce`, and sorts a network of `hlgpu.exchange`.

    ```mlir
    %tile = hl.load ... -> tensor<64x64xf32>
    %flipped = hl.transpose %tile [1, 0] ...
    hl.store %flipped, ...
    ```

    becomes

    ```mlir
    %tile = hl.load ... -> tensor<64x64xf32, #hlgpu.layout<lanes = [4, 8, 16, 32, 64], ...
    %flipped = hl.transpose %tile [1, 0] ...
    %coalesced = hlgpu.convert %flipped ...
    hl.store %coalesced, ...
    ```
  }];
}

def Rematerialize : KernelPass<"hlgpu-rematerialize", "distributed"> {
  let summary = "Reads and widens tiles again after a loop of MMAs, rather than holding them";
  let description = [{
    Registers are scarcest in a loop of MMAs. So a tile that is only needed after one does not wait
    in registers, if it lies in a queue's slot, and does not wait in a wider dtype than it came in.

    ```mlir
    %key = hlgpu.read %keys[%slot] ...
    %wide = arith.extf %key ...
    %sum = scf.for ...
    ...
    %more = arith.addf %sum, %wide ...
    ```

    becomes

    ```mlir
    %sum = scf.for ...
    ...
    %again = hlgpu.read %keys[%slot] ...
    %late = arith.extf %again ...
    %more = arith.addf %sum, %late ...
    ```
  }];
}

def StageConversions : KernelPass<"hlgpu-stage-conversions", "distributed"> {
  let summary = "Routes conversions between warps through shared memory";
  let description = [{
    A tile is written once, however many layouts it is read in. Conversions that a rename or a few
    shuffles can do are left.

    ```mlir
    scf.for ... {
      %columns = hlgpu.convert %tile ...
      %copies = hlgpu.convert %tile ...
    ```

    becomes

    ```mlir
    %buffer = hlgpu.alloc slots 1 : <tensor<64xf32>>
    hlgpu.write %tile, %buffer ...
    scf.for ... {
      %columns = hlgpu.read %buffer ...
      %copies = hlgpu.read %buffer ...
    ```
  }];
}

def Schedule : KernelPass<"hlgpu-schedule", "distributed"> {
  let summary = "Orders each block so that its latencies overlap";
  let description = [{
    Global loads go first, and are issued before a gather waits for its indices. Writes to shared
    memory go as early as their operands allow, so that one barrier serves many.
    Everything else goes as late as it can, to save registers, but an op that frees
    registers stays in front of a loop of MMAs. Nothing moves further
    than the registers and shared memory allow, and no access moves across a loop.

    ```mlir
    %a = hl.load ...
    %power = math.exp %a ...
    hl.store %power, ...
    %b = hl.load ...
    ```

    becomes

    ```mlir
    %a = hl.load ...
    %b = hl.load ...
    hlgpu.issue_loads
    %power = math.exp %a ...
    hl.store %power, ...
    ```
  }];
}

def OverlapMmas : KernelPass<"hlgpu-overlap-mmas", "distributed"> {
  let summary = "Moves work to where a warpgroup would otherwise idle, waiting for a `wgmma`";
  let description = [{
    Before the first use of an MMA's result go the later MMAs that do not need it, and then the
    arithmetic that prepares their accumulators and the next left operand, as far as the registers allow.

    ```mlir
    %first = hlgpu.mma wgmma ...
    %power = math.exp %first ...
    %second = hlgpu.mma wgmma ...
    ```

    becomes

    ```mlir
    %first = hlgpu.mma wgmma ...
    %second = hlgpu.mma wgmma ...
    %kept = math.absf %state ...
    %power = math.exp %first ...
    ```
  }];
}

def SubtileStores : KernelPass<"hlgpu-subtile-stores", "distributed"> {
  let summary = "Has TMA store a tile in pieces, where `epilogue_subtile` asks";
  let description = [{
    The pieces take turns in two small buffers, or in one if there are only two pieces. That leaves
    more shared memory for the rings.

    ```mlir
    hlgpu.write %tile, %whole ...
    hlgpu.store_async %whole, %y[%c0, %c0] ... {hl.subtile = #hl.subtile_config<count = 2>} ...
    ```

    becomes

    ```mlir
    %left = hlgpu.subtile %tile first 0 skipped 64 ...
    hlgpu.write %left, %half ...
    hlgpu.store_async %half, %y[%c0, %c0] ...
    %right = hlgpu.subtile %tile first 64 skipped 64 ...
    hlgpu.drain %half ...
    hlgpu.write %right, %half ...
    ```
  }];
}

def SwizzleBuffers : KernelPass<"hlgpu-swizzle-buffers", "distributed", "swizzled"> {
  let summary = "Orders each buffer's elements for wide accesses without bank conflicts";
  let description = [{
    It also marks the writes that may use `stmatrix`.

    ```mlir
    %buffer = hlgpu.alloc slots 1 : <tensor<32x32xf32>>
    ```

    becomes

    ```mlir
    %buffer = hlgpu.alloc slots 1 {swizzle = array<i32: 1, 2, 4, 8, 16, 36, 72, 144, 256, 512>} ...
    ```
  }];
}

def SizeRings : KernelPass<"hlgpu-size-rings", "swizzled"> {
  let summary = "Gives the buffers that loops fill their slots";
  let description = [{
    A ring of loads is as deep as the least of its loop's stages, its iterations and what fits in the
    launch's share of shared memory. A queue of computed tiles, such as accumulators, gets two slots if
    they fit. Inner loops are served first.

    ```mlir
    %queue = hlgpu.alloc slots 1 from "load" to ["compute"] ...
    ...
    } {hl.loop = #hl.loop_config<stages = 3>}
    ```

    becomes

    ```mlir
    %queue = hlgpu.alloc slots 3 from "load" to ["compute"] ...
    ```
  }];
}

def SkewMmas : KernelPass<"hlgpu-skew-mmas", "swizzled"> {
  let summary = "Puts a loop's last `wgmma` off by an iteration, to run beside the next one's arithmetic";
  let description = [{
    This is done where exponentials and the like lie between the last two MMAs, the last one's result
    is only carried and scaled, a producer role loads its right operand, and there are registers to
    carry its left one.

    ```mlir
    %weights = arith.truncf %powers ...
    ...
    %sum = hlgpu.mma wgmma[%weights], ...
    ```

    becomes

    ```mlir
    %scores = hlgpu.mma wgmma ...
    %slot = hlgpu.pop %values ...
    %sum = hlgpu.mma wgmma[%earlier], ...
    %powers = math.exp2 %scores ...
    ```
  }];
}

def InsertMmaWaits : KernelPass<"hlgpu-insert-mma-waits", "swizzled"> {
  let summary = "Waits for each asynchronous MMA as late as possible";
  let description = [{
    The wait goes before the first op that needs the result. In a loop that does nothing else with its
    accumulators, each iteration waits only for the MMAs of the one before. A `tcgen05` MMA also waits
    for one of another kind on the same accumulator.

    ```mlir
      %sum = hlgpu.mma wgmma ...
      scf.yield %sum ...
    } ...
    ```

    becomes

    ```mlir
      %sum = hlgpu.mma wgmma ...
      hlgpu.mma_wait wgmma pending 1 ...
      scf.yield %sum ...
    } ...
    %done = hlgpu.mma_wait wgmma pending 0 ... gives [%total : ...
    ```
  }];
}

def ReleaseSlots : KernelPass<"hlgpu-release-slots", "swizzled"> {
  let summary = "Releases each slot that is popped in a loop, after its last use";
  let description = [{
    An MMA uses its operands until it is waited for, which may be in the next iteration.

    ```mlir
    %slot = hlgpu.pop %keys ...
    ...
    %done = hlgpu.mma_wait wgmma pending 0 frees [%keys : ...
    scf.yield %done ...
    ```

    becomes

    ```mlir
    %slot = hlgpu.pop %keys ...
    ...
    %done = hlgpu.mma_wait wgmma pending 0 frees [%keys : ...
    hlgpu.release %keys after threads ...
    scf.yield %done ...
    ```
  }];
}

def PipelineLoops : KernelPass<"hlgpu-pipeline-loops", "swizzled", "pipelined"> {
  let summary = "Makes a loop's loads for its later iterations";
  let description = [{
    A copy that a role makes for itself, by TMA or `cp.async`, runs as many iterations ahead as its ring
    has spare slots. No copy is made for an iteration that does not exist. A load that is marked for
    registers, such as an index that a copy's address needs, runs one iteration ahead of its use, in any
    role. A push that is in no loop moves before the first loop.

    ```mlir
    scf.for %iteration = %c0 to %n step %c1 : i64 {
      hlgpu.copy_async %x[%iteration] ... to %ring width 1 ...
      hlgpu.wait %ring pending 0 ...
      %tile = hlgpu.read %ring ...
    ```

    becomes

    ```mlir
    scf.for %early = %c0 to %c2 step %c1 : i64 {
      ...
      hlgpu.copy_async ...
      hlgpu.commit
    }
    ... scf.for %iteration = %c0 to %n step %c1 iter_args(%full = %c0, %free = %c2) ...
      hlgpu.wait %ring pending 1 ...
      %later = arith.addi %iteration, %c2 : i64
      %exists = arith.cmpi slt, %later, %n : i64
      ...
      hlgpu.copy_async ... to %ring[%free] width 1 if %exists ...
      hlgpu.commit
      %tile = hlgpu.read %ring[%full] ...
    ```
  }];
}

def UnrollLoops : KernelPass<"hlgpu-unroll-loops", "pipelined"> {
  let summary = "Unrolls loops by their `range_unroll_factors`";
  let description = [{
    ```mlir
    scf.for %iteration = %c0 to %c12 step %c1 : i64 {
      hlgpu.barrier
    } {hl.loop = #hl.loop_config<stages = 1, unroll = 3>}
    ```

    becomes

    ```mlir
    scf.for %iteration = %c0 to %c12 step %c3 : i64 {
      hlgpu.barrier
      hlgpu.barrier
      hlgpu.barrier
    }
    ```
  }];
}

def AllocateShared : KernelPass<"hlgpu-allocate-shared", "pipelined", "allocated"> {
  let summary = "Places buffers in shared and tensor memory";
  let description = [{
    Buffers whose lives do not overlap may share memory. It is an error if they do not fit.

    ```mlir
    %a = hlgpu.alloc slots 1 : <tensor<16384xf32>>
    %b = hlgpu.alloc slots 2 : <tensor<16384xf32>>
    ```

    becomes

    ```mlir
    %a = hlgpu.alloc slots 1 {offset = 131072 : i64} : <tensor<16384xf32>>
    %b = hlgpu.alloc slots 2 {offset = 0 : i64} : <tensor<16384xf32>>
    ```
  }];
}

def InsertBarriers : KernelPass<"hlgpu-insert-barriers", "allocated"> {
  let summary = "Separates accesses that could race";
  let description = [{
    Two accesses conflict if they touch the same bytes of a buffer, or the same tensor, and one
    of them writes. Each barrier goes just before the second. A drain moves up to share the barrier
    before it, if an MMA has run since the last store.

    ```mlir
    hlgpu.write %tile, %a ...
    hlgpu.write %tile, %b ...
    %moved = hlgpu.read %a ...
    ```

    becomes

    ```mlir
    hlgpu.write %tile, %a ...
    hlgpu.write %tile, %b ...
    hlgpu.barrier
    %moved = hlgpu.read %a ...
    ```
  }];
}

def InsertFences : KernelPass<"hlgpu-insert-fences", "allocated", "synchronized"> {
  let summary = "Orders ordinary accesses to shared memory with those of TMA and MMAs";
  let description = [{
    A fence follows the writes that such a unit will read. Another precedes the release of a slot that
    threads have read, unless a barrier does.

    ```mlir
    hlgpu.write %row, %buffer ...
    hlgpu.barrier
    hlgpu.store_async ...
    ```

    becomes

    ```mlir
    hlgpu.write %row, %buffer ...
    hlgpu.proxy_fence
    hlgpu.barrier
    hlgpu.store_async ...
    ```
  }];
}

def PingPong : KernelPass<"hlgpu-ping-pong", "synchronized"> {
  let summary = "Has the two halves of a role take turns at the arithmetic between two `wgmma`s";
  let description = [{
    Each half then has the tensor cores while the other has its turn. This is done in a loop, where
    exponentials and the like take at least an eighth as long as the two MMAs.

    ```mlir
    %first = hlgpu.mma wgmma ...
    %scores = hlgpu.mma_wait ...
    %powers = math.exp2 %scores ...
    %second = hlgpu.mma wgmma ...
    ```

    becomes

    ```mlir
    %first = hlgpu.mma wgmma ...
    hlgpu.ping_pong_wait barrier 1
    %scores = hlgpu.mma_wait ...
    %powers = math.exp2 %scores ...
    %second = hlgpu.mma wgmma ...
    hlgpu.ping_pong_arrive barrier 1
    ```
  }];
}

def ConvertToNvvm : Pass<"hlgpu-convert-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Rewrites each launch as the function that one thread runs";
  let description = [{
    It takes kernels at the stage `synchronized`. A tile becomes the scalars that the thread holds of
    it. The result is in the `llvm` and `nvvm` dialects, with scalar `arith` and `scf` left for
    upstream's conversions.

    ```mlir
    hlgpu.launch "carried" ... warps 1 {
      ...
      %last = scf.for ... -> (tensor<128xf32, ...
    ```

    becomes

    ```mlir
    llvm.func @carried(%n: i64) attributes {nvvm.kernel, ... nvvm.reqntid = array<i32: 32>} {
      ...
      %last:4 = scf.for ... -> (f32, f32, f32, f32) ...
    ```
  }];
  let dependentDialects = ["::mlir::NVVM::NVVMDialect"];
}
