# A test that links this finds it again when the runtime opens the driver by name. It stays out of
# the build's lib folder, where `tilec` would find it too.
add_library(fake_cuda SHARED fake_cuda.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY
                                           ${CMAKE_CURRENT_BINARY_DIR})

add_executable(runtime_test c_header_test.cpp expression_test.cpp gpu_device_test.cpp
                            kernel_test.cpp manifest_test.cpp signature_test.cpp strides_test.cpp)
target_link_libraries(runtime_test PRIVATE tilec_devices fake_cuda GTest::gtest_main)
set_source_files_properties(
  c_header_test.cpp
  PROPERTIES COMPILE_DEFINITIONS
             "C_COMPILER=\"${CMAKE_C_COMPILER}\";INCLUDE_FOLDER=\"${PROJECT_SOURCE_DIR}/include\"")

add_executable(c_api_test c_api_test.cpp)
target_link_libraries(c_api_test PRIVATE tilec_runtime tilec_manifest GTest::gtest_main
                                         ${CMAKE_DL_LIBS})

add_executable(c_api_gpu_test c_api_gpu_test.cpp)
target_link_libraries(c_api_gpu_test PRIVATE tilec_runtime tilec_manifest dlpack::dlpack fake_cuda
                                             GTest::gtest_main)
