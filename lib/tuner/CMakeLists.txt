add_library(tilec_tuner STATIC child.cpp journal.cpp search.cpp space.cpp trial.cpp
                               trials.cpp)
target_link_libraries(tilec_tuner PUBLIC tilec_config tilec_base
                                  PRIVATE nlohmann_json::nlohmann_json)
