add_library(tilec_config STATIC config.cpp json.cpp table.cpp target.cpp)
target_link_libraries(tilec_config PRIVATE tilec_base nlohmann_json::nlohmann_json)
