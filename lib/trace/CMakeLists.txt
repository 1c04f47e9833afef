tilec_mlir_library(tilec_trace
  SOURCES bits.cpp declarations.cpp dots.cpp dtypes.cpp library.cpp loops.cpp main.cpp order.cpp
          packed.cpp pointwise.cpp reductions.cpp subscripts.cpp tensors.cpp tiles.cpp tracer.cpp
          variables.cpp
  LINKS tilec_hl nlohmann_json::nlohmann_json)
target_compile_definitions(tilec_trace PRIVATE TILEC_TRACER)
# If these are one translation unit, clang-tidy's search for exceptions that escape does not end.
set_target_properties(tilec_trace PROPERTIES UNITY_BUILD OFF)
