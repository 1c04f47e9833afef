add_library(tilec_model STATIC card.cpp choice.cpp estimate.cpp geometry.cpp likely_sizes.cpp
                               plan.cpp search.cpp size_classes.cpp traffic.cpp work.cpp)
target_link_libraries(tilec_model PUBLIC tilec_config tilec_base)
