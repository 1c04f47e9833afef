tilec_mlir_library(tilec_reference
  SOURCES accesses.cpp arithmetic.cpp evaluator.cpp inline_ptx.cpp memory.cpp perturbation.cpp
          reruns.cpp sampling.cpp shapes.cpp tile_order.cpp
  LINKS tilec_hl tilec_emulator)
