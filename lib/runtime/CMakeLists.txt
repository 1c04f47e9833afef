add_library(tilec_manifest STATIC c_header.cpp manifest.cpp)
target_link_libraries(tilec_manifest PUBLIC tilec_base PRIVATE nlohmann_json::nlohmann_json)

add_library(tilec_devices STATIC bundle.cpp cuda_driver.cpp device.cpp dlpack.cpp
                                 emulator_device.cpp gpu_device.cpp gpu_timer.cpp
                                 kernel.cpp loaded_variant.cpp)
target_link_libraries(tilec_devices PUBLIC tilec_manifest dlpack::dlpack
                                    PRIVATE tilec_emulator ${CMAKE_DL_LIBS})

add_library(tilec_runtime SHARED c_api.cpp)
target_link_libraries(tilec_runtime PRIVATE tilec_devices)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tilec_runtime PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(tilec_runtime PROPERTIES LINK_DEPENDS ${exports})
