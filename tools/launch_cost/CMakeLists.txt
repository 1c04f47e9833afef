add_executable(launch_cost launch_cost.cpp)
target_link_libraries(launch_cost PRIVATE tilec_runtime tilec_devices Threads::Threads)
