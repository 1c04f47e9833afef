add_executable(check_test sampling_test.cpp shipped_kernels_test.cpp)
target_link_libraries(check_test PRIVATE tilec_commands GTest::gtest_main)
