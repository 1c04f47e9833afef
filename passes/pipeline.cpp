#include "passes/pipeline.h"

#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h>
#include <mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/Dialect/LLVMIR/Transforms/Passes.h>
#include <mlir/Transforms/Passes.h>

namespace tilec {

#define GEN_PASS_REGISTRATION
#include "passes/passes.h.inc"

static std::unique_ptr<Pass> createCanonicalize() {
  // These patterns would merge two conversions that a kernel asked for, and so change the rounding.
  return createCanonicalizerPass(
      GreedyRewriteConfig().setUseTopDownTraversal().setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Normal),
      {"(anonymous namespace)::TruncFSIToFPToSIToFP",
       "(anonymous namespace)::TruncFUIToFPToUIToFP"});
}

/// Line directives let the emulator and NVIDIA's tools point at the kernel's source.
static std::unique_ptr<Pass> createLineDirectives() {
  return LLVM::createDIScopeForLLVMFuncOpPass({LLVM::DIEmissionKind::DebugDirectivesOnly});
}

namespace {

struct StageDefinition {
  Stage stage;
  /// The form that the IR has after the passes.
  StringLiteral form;
  std::vector<std::function<std::unique_ptr<Pass>()>> passes;
};

/// The options of tile-opt's `--to-STAGE`.
struct StageFlags : PassPipelineOptions<StageFlags> {
  Option<std::string> from{*this, "from", llvm::cl::desc("The stage of the input."),
                           llvm::cl::init("traced")};
  Option<std::string> arch{*this, "arch", llvm::cl::desc("The target, for traced input."),
                           llvm::cl::init("sm_100a")};
  Option<std::string> config{*this, "config",
                             llvm::cl::desc("The config as JSON, for traced input."),
                             llvm::cl::init("{}")};
  Option<bool> aligned{*this, "aligned", llvm::cl::desc("Whether tensors are 16-byte aligned."),
                       llvm::cl::init(true)};
};

} // namespace

static std::vector<StageDefinition> defineStages(const PipelineOptions &options) {
  auto bindConfig = [=] { return createBindConfig({options.arch, options.config}); };
  auto assumeAligned = [=] { return options.aligned ? createAssumeAligned() : nullptr; };
  auto createScfToCf = [] { return createSCFToControlFlowPass(); };
  auto createArithToLlvm = [] { return createArithToLLVMConversionPass(); };
  auto createCfToLlvm = [] { return createConvertControlFlowToLLVMPass(); };
  return {
      {Stage::Bound,
       "The kernel has a target, static tile sizes and the config's attributes, and its ops are as "
       "traced.",
       {bindConfig}},
      {Stage::Launched,
       "Each outermost loop is an hlgpu.launch, and each inner one an scf.for.",
       {createCanonicalize, createCSEPass, createFuseFma, createRollReductions, assumeAligned,
        createAssumeRequired, createLowerLoops}},
      {Stage::Padded,
       "Tile sizes are powers of two, the padding is masked, and no tensor is narrowed.",
       {createCanonicalize, createCSEPass, createFoldBounds, createLowerNarrow, createCanonicalize,
        createCSEPass, createPadTiles, createUnmaskLoads}},
      {Stage::Expanded,
       "Loops are split by their masks, and sorts, slices, takes, scans and folds are simpler ops.",
       {createSqueezeBatches, createSplitLoops, createExpandClusterReductions, createExpandSorts,
        createExpandTileOps}},
      {Stage::Planned,
       "Each dot is marked with its MMA engine, and each access with its transport.",
       {createChooseEngines, createChooseTransports}},
      {Stage::Selected,
       "Each dot is an hlgpu.mma, and casts, atomics and launches suit the target.",
       {createDecodeScales, createLowerDots, createEmulateCasts, createPackAtomics,
        createOverlapLaunches, createLoopInvariantCodeMotionPass, createCSEPass}},
      {Stage::Buffered,
       "Asynchronous copies and MMAs work on buffers of one slot, in shared and tensor memory.",
       {createBufferLoads, createBufferStores, createStageOperands, createPlaceAccumulators}},
      {Stage::Specialized,
       "Every op is in its final role, and every buffer that joins two roles is a queue.",
       {createAssignRoles, createSplitRoles, createHoistCopies, createShareQueues}},
      {Stage::Distributed,
       "Every tile has a layout, which says which thread holds each element.",
       {createAssignLayouts}},
      {Stage::Swizzled,
       "Conversions between warps go through buffers, ops are scheduled, and every buffer has a "
       "swizzle.",
       {createRematerialize, createStageConversions, createSchedule, createOverlapMmas,
        createSubtileStores, createSwizzleBuffers}},
      {Stage::Pipelined,
       "Loads run ahead into buffers of several slots, every asynchronous MMA is waited for, and "
       "every slot is released.",
       {createSizeRings, createSkewMmas, createInsertMmaWaits, createReleaseSlots,
        createPipelineLoops, createUnrollLoops}},
      {Stage::Allocated,
       "Every buffer has an offset in shared or tensor memory.",
       {createAllocateShared}},
      {Stage::Synchronized,
       "Barriers and fences separate the accesses that could race.",
       {createInsertBarriers, createInsertFences, createPingPong}},
      // CSE also merges the overlapping vectors of shifted loads.
      {Stage::Llvm,
       "Each launch is a function in the llvm and nvvm dialects, and no hl.kernel is left.",
       {createConvertToNvvm, createCSEPass, createScfToCf, createArithToLlvm, createCfToLlvm,
        createConvertNVVMToLLVMPass, createReconcileUnrealizedCastsPass, createLineDirectives}}};
}

void addStages(OpPassManager &manager, Stage from, Stage to, const PipelineOptions &options) {
  bool isOnKernel = manager.getOpAnchorName() == hl::KernelOp::getOperationName();
  for (const StageDefinition &definition : defineStages(options)) {
    if (definition.stage <= from || definition.stage > to)
      continue;
    OpPassManager &nested =
        isOnKernel || definition.stage == Stage::Llvm ? manager : manager.nest<hl::KernelOp>();
    for (const auto &create : definition.passes)
      if (std::unique_ptr<Pass> pass = create())
        nested.addPass(std::move(pass));
  }
}

static void registerStage(const StageDefinition &definition) {
  auto build = [to = definition.stage](OpPassManager &manager, StringRef text,
                                       function_ref<LogicalResult(const Twine &)> fail) {
    StageFlags flags;
    if (failed(flags.parseFromString(text)))
      return failure();
    std::optional<Stage> from = hl::symbolizeStage(flags.from);
    if (!from || *from >= to)
      return fail("from must name a stage before '" + stringifyStage(to) + "', not '" +
                  flags.from.getValue() + "'");
    addStages(manager, *from, to, {flags.arch, flags.config, flags.aligned});
    return success();
  };
  registerPassPipeline(
      ("to-" + stringifyStage(definition.stage)).str(), definition.form, build,
      [](function_ref<void(const detail::PassOptions &)> show) { show(StageFlags()); });
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<hl::HLDialect, hlgpu::HLGPUDialect, arith::ArithDialect, math::MathDialect,
                  scf::SCFDialect, cf::ControlFlowDialect, LLVM::LLVMDialect, NVVM::NVVMDialect>();
}

void registerPasses() {
  registerTilecPasses();
  for (auto create : {+[] { return createCanonicalizerPass(); }, +[] { return createCSEPass(); },
                      +[] { return createLoopInvariantCodeMotionPass(); },
                      +[] { return createSCFToControlFlowPass(); },
                      +[] { return createArithToLLVMConversionPass(); },
                      +[] { return createConvertControlFlowToLLVMPass(); },
                      +[] { return createConvertNVVMToLLVMPass(); },
                      +[] { return createReconcileUnrealizedCastsPass(); },
                      +[] { return LLVM::createDIScopeForLLVMFuncOpPass(); }})
    registerPass(create);
  llvm::for_each(defineStages({}), registerStage);
}

} // namespace tilec
