add_executable(unit_test config_test.cpp conversion_test.cpp layout_test.cpp mma_test.cpp
                         shared_test.cpp table_test.cpp tuner_test.cpp)
target_link_libraries(unit_test PRIVATE tilec_config tilec_tuner tilec_mma
                                        nlohmann_json::nlohmann_json GTest::gtest_main)
