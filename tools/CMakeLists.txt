add_executable(tilec tilec/arguments.cpp tilec/array.cpp tilec/commands.cpp tilec/main.cpp
                     tilec/npy.cpp tilec/runner.cpp)
target_link_libraries(tilec PRIVATE tilec_compiler tilec_config tilec_devices LLVMSupport)
target_compile_definitions(tilec PRIVATE TILEC_VERSION="${PROJECT_VERSION}")

add_executable(tile-opt tile-opt.cpp)
target_link_libraries(tile-opt PRIVATE tilec_compiler)
