add_executable(tilec
  tilec/arguments.cpp tilec/array.cpp tilec/bench.cpp tilec/check.cpp tilec/common.cpp
  tilec/compile.cpp tilec/expectation.cpp tilec/main.cpp tilec/npy.cpp tilec/run.cpp
  tilec/runner.cpp tilec/tune.cpp)
target_link_libraries(tilec PRIVATE tilec_compiler tilec_devices tilec_tuner LLVMSupport)
target_compile_definitions(tilec PRIVATE TILEC_VERSION="${PROJECT_VERSION}")

add_executable(tile-opt tile-opt.cpp)
target_link_libraries(tile-opt PRIVATE tilec_compiler)

add_executable(tilec-embed tilec-embed.cpp)
target_link_libraries(tilec-embed PRIVATE tilec_compiler tilec_config tilec_manifest LLVMSupport)
