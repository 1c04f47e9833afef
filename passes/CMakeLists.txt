tilec_mlir_library(tilec_passes
  SOURCES
    analysis/arithmetic.cpp analysis/facts.cpp analysis/index_conditions.cpp
    analysis/misalignment.cpp analysis/mmas_in_flight.cpp analysis/resources.cpp
    analysis/slice.cpp analysis/tma.cpp
    hl/assume_aligned.cpp hl/assume_required.cpp hl/bind_config.cpp hl/default_config.cpp
    hl/fuse_fma.cpp hl/likely_values.cpp hl/loop_entries.cpp hl/op_costs.cpp hl/own_choices.cpp
    hl/roll_reductions.cpp hl/sketching.cpp
    gpu/allocate_shared.cpp gpu/assign_layouts.cpp gpu/assign_roles.cpp gpu/buffer_loads.cpp
    gpu/buffer_stores.cpp gpu/choose_engines.cpp gpu/choose_transports.cpp gpu/clustering.cpp
    gpu/decode_scales.cpp gpu/divided_loops.cpp gpu/emulate_casts.cpp
    gpu/expand_cluster_reductions.cpp gpu/expand_sorts.cpp gpu/expand_tile_ops.cpp
    gpu/fold_bounds.cpp gpu/hoist_copies.cpp gpu/insert_barriers.cpp gpu/insert_fences.cpp
    gpu/insert_mma_waits.cpp gpu/layout_solver.cpp gpu/lookahead.cpp gpu/lower_dots.cpp
    gpu/lower_loops.cpp gpu/lower_narrow.cpp gpu/overlap_launches.cpp gpu/overlap_mmas.cpp
    gpu/pack_atomics.cpp gpu/pad_tiles.cpp gpu/ping_pong.cpp gpu/pipeline_loops.cpp
    gpu/place_accumulators.cpp gpu/release_slots.cpp gpu/rematerialize.cpp gpu/schedule.cpp
    gpu/share_queues.cpp gpu/size_rings.cpp gpu/skew_mmas.cpp gpu/split_loops.cpp gpu/split_roles.cpp
    gpu/squeeze_batches.cpp gpu/stage_conversions.cpp gpu/stage_operands.cpp gpu/subtile_stores.cpp
    gpu/swizzle_buffers.cpp gpu/tile_order.cpp gpu/unmask_loads.cpp gpu/unroll_loops.cpp
  LINKS tilec_hlgpu tilec_config tilec_model MLIRAnalysis MLIRPass MLIRSCFUtils MLIRTransforms)
tilec_tablegen(tilec_passes passes.td passes.h.inc -gen-pass-decls -name Tilec)

tilec_mlir_library(tilec_pipeline PCH nvvm_pch
  SOURCES
    nvvm/atomics.cpp nvvm/box.cpp nvvm/convert_to_nvvm.cpp nvvm/cta.cpp nvvm/emitter.cpp
    nvvm/fragments.cpp nvvm/global_memory.cpp nvvm/indices.cpp nvvm/instruction.cpp
    nvvm/mbarriers.cpp nvvm/misaligned_vectors.cpp nvvm/mma.cpp nvvm/pointwise.cpp nvvm/print.cpp
    nvvm/queues.cpp nvvm/roles.cpp
    nvvm/shared_memory.cpp nvvm/shuffles.cpp nvvm/small_integers.cpp nvvm/sorting.cpp nvvm/split.cpp
    nvvm/straddling_copy.cpp nvvm/tcgen05.cpp nvvm/tma.cpp nvvm/wgmma.cpp
    pipeline.cpp
  LINKS
    tilec_passes MLIRArithToLLVM MLIRControlFlowToLLVM MLIRLLVMIRTransforms MLIRNVVMDialect
    MLIRNVVMToLLVM MLIRReconcileUnrealizedCasts MLIRSCFToControlFlow MLIRTransforms)
