add_library(tilec_mma STATIC engine.cpp fma.cpp sync.cpp tcgen05.cpp tensor_cores.cpp wgmma.cpp)
target_link_libraries(tilec_mma PUBLIC tilec_layout)
