add_library(tilec_base STATIC binder.cpp expression.cpp file.cpp signature.cpp strides.cpp)
