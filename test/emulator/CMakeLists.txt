# The tests are in Python, for NumPy and Triton, and load the emulator through this.
add_library(emulator_test_bindings MODULE bindings.cpp)
target_link_libraries(emulator_test_bindings PRIVATE tilec_emulator)
