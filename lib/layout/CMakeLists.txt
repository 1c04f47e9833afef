add_library(tilec_layout STATIC conversion.cpp layout.cpp swizzle_atoms.cpp shared.cpp)
