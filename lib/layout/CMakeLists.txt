add_library(tilec_layout STATIC conversion.cpp layout.cpp sorting.cpp swizzle_atoms.cpp shared.cpp)
