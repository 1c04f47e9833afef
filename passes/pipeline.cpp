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

void addPlacementPasses(OpPassManager &kernel, const std::string &arch) {
  kernel.addPass(createSelectMma({arch}));
  kernel.addPass(createEmulateCasts({arch}));
  kernel.addPass(createPackAtomics({arch}));
  kernel.addPass(createOverlapLaunches({arch}));
  kernel.addPass(createLoopInvariantCodeMotionPass());
  kernel.addPass(createCSEPass());
  kernel.addPass(createUseTma({arch}));
  kernel.addPass(createSpecializeLoads({arch}));
  kernel.addPass(createPrefetchLoads({arch}));
  kernel.addPass(createStageOperands());
  kernel.addPass(createAssignLayouts());
  kernel.addPass(createStageConversions());
  kernel.addPass(createSchedule({arch}));
  kernel.addPass(createFillWaits());
  kernel.addPass(createSwizzleBuffers({arch}));
  kernel.addPass(createSizeRings({arch}));
  kernel.addPass(createPipelineLoops());
  kernel.addPass(createPlaceAccumulators());
  kernel.addPass(createSpecializeProducts());
  kernel.addPass(createOverlapProducts());
  kernel.addPass(createPushAhead());
  kernel.addPass(createUnrollLoops());
}

void addPasses(OpPassManager &module, Level level, const PipelineOptions &options) {
  auto add = [&](std::unique_ptr<Pass> pass) {
    module.addNestedPass<hl::KernelOp>(std::move(pass));
  };
  auto simplify = [&] {
    // This pattern would merge two conversions that a kernel asked for, and so change the rounding.
    add(createCanonicalizerPass(
        GreedyRewriteConfig().setUseTopDownTraversal().setRegionSimplificationLevel(
            GreedySimplifyRegionLevel::Normal),
        {"(anonymous namespace)::TruncFSIToFPToSIToFP"}));
    add(createCSEPass());
  };
  switch (level) {
  case Level::Bound:
    add(createBindConfig({options.arch, options.config}));
    break;

  case Level::Hlgpu:
    simplify();
    add(createFuseFma());
    add(createRollReductions());
    if (options.aligned)
      add(createAssumeAligned());
    add(createLowerLoops());
    simplify();
    add(createFoldBounds());
    add(createLowerNarrow());
    simplify();
    add(createPadTiles());
    add(createExpandTileOps());
    add(createFitMemory({options.arch}));
    addPlacementPasses(module.nest<hl::KernelOp>(), options.arch);
    add(createAllocateShared({options.arch}));
    add(createInsertBarriers());
    add(createAlternateWarpgroups());
    break;

  case Level::Llvm:
    module.addPass(createConvertToNvvm());
    // This also merges the overlapping vectors of shifted loads.
    module.addPass(createCSEPass());
    module.addPass(createSCFToControlFlowPass());
    module.addPass(createArithToLLVMConversionPass());
    module.addPass(createConvertControlFlowToLLVMPass());
    module.addPass(createConvertNVVMToLLVMPass());
    module.addPass(createReconcileUnrealizedCastsPass());
    // Line directives let the emulator and NVIDIA's tools point at the kernel's source.
    module.addPass(
        LLVM::createDIScopeForLLVMFuncOpPass({LLVM::DIEmissionKind::DebugDirectivesOnly}));
    break;
  }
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
}

} // namespace tilec
