add_library(tilec_layout STATIC conversion.cpp layout.cpp panels.cpp shared.cpp)
