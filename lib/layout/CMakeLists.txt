add_library(tilec_layout STATIC conversion.cpp layout.cpp mma.cpp panels.cpp shared.cpp)
