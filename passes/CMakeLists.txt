tilec_mlir_library(tilec_passes
  SOURCES
    analysis/buffer_plan.cpp analysis/facts.cpp analysis/tma.cpp
    hl/assume_aligned.cpp hl/bind_config.cpp hl/default_config.cpp hl/fuse_fma.cpp
    hl/loop_entries.cpp hl/own_choices.cpp hl/roll_reductions.cpp
    gpu/ahead.cpp gpu/allocate_shared.cpp gpu/alternate_warpgroups.cpp gpu/assign_layouts.cpp
    gpu/emulate_casts.cpp gpu/engines.cpp gpu/expand_tile_ops.cpp gpu/fill_waits.cpp
    gpu/fold_bounds.cpp gpu/insert_barriers.cpp gpu/layout_solver.cpp gpu/lower_loops.cpp
    gpu/lower_narrow.cpp gpu/overlap_launches.cpp gpu/overlap_products.cpp gpu/pack_atomics.cpp
    gpu/pad_tiles.cpp gpu/pipeline_loops.cpp gpu/place_accumulators.cpp gpu/prefetch_loads.cpp
    gpu/push_ahead.cpp gpu/roles.cpp gpu/schedule.cpp gpu/select_mma.cpp gpu/size_rings.cpp
    gpu/specialize_loads.cpp gpu/specialize_products.cpp gpu/stage_conversions.cpp
    gpu/stage_operands.cpp gpu/swizzle_buffers.cpp gpu/unroll_loops.cpp gpu/use_tma.cpp
  LINKS tilec_hlgpu tilec_config MLIRPass MLIRSCFUtils)
tilec_tablegen(tilec_passes passes.td passes.h.inc -gen-pass-decls -name Tilec)

tilec_mlir_library(tilec_pipeline PCH nvvm_pch
  SOURCES
    gpu/fit_memory.cpp
    nvvm/atomics.cpp nvvm/box.cpp nvvm/convert_to_nvvm.cpp nvvm/cta.cpp nvvm/emitter.cpp
    nvvm/fragments.cpp nvvm/global_memory.cpp nvvm/instruction.cpp nvvm/mma.cpp nvvm/pointwise.cpp
    nvvm/print.cpp nvvm/queues.cpp nvvm/shared_memory.cpp nvvm/shuffles.cpp nvvm/split.cpp
    nvvm/tcgen05.cpp nvvm/tma.cpp nvvm/wgmma.cpp
    pipeline.cpp
  LINKS
    tilec_passes MLIRArithToLLVM MLIRControlFlowToLLVM MLIRLLVMIRTransforms MLIRNVVMDialect
    MLIRNVVMToLLVM MLIRReconcileUnrealizedCasts MLIRSCFToControlFlow MLIRTransforms)
