tilec_mlir_library(tilec_reference SOURCES arithmetic.cpp evaluator.cpp memory.cpp LINKS tilec_hl)
