add_library(tilec_arrays STATIC tilec/array.cpp tilec/npy.cpp)
target_include_directories(tilec_arrays INTERFACE .)
target_link_libraries(tilec_arrays PUBLIC tilec_base LLVMSupport)

add_library(tilec_commands STATIC
  tilec/arguments.cpp tilec/bench.cpp tilec/check.cpp tilec/common.cpp
  tilec/compile.cpp tilec/expectation.cpp tilec/explain.cpp tilec/run.cpp
  tilec/runner.cpp tilec/selftest.cpp tilec/tolerance.cpp tilec/tune.cpp)
target_link_libraries(tilec_commands PUBLIC tilec_arrays tilec_compiler tilec_devices tilec_model
                                            tilec_tuner)
target_compile_definitions(tilec_commands PUBLIC TILEC_VERSION="${PROJECT_VERSION}")

add_executable(tilec tilec/main.cpp)
target_link_libraries(tilec PRIVATE tilec_commands)

add_executable(tile-opt tile-opt.cpp)
target_link_libraries(tile-opt PRIVATE tilec_compiler)

add_executable(tilec-worker tilec-worker.cpp)
target_link_libraries(tilec-worker PRIVATE tilec_compiler)

add_executable(tilec-embed tilec-embed.cpp)
target_link_libraries(tilec-embed PRIVATE tilec_compiler tilec_config tilec_manifest LLVMSupport)

add_executable(tilec-calibrate calibrate.cpp)
target_link_libraries(tilec-calibrate PRIVATE tilec_compiler tilec_model nlohmann_json::nlohmann_json
                                              LLVMSupport)
