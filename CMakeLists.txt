cmake_minimum_required(VERSION 3.25)
# LLVM's CMake package runs checks in C.
project(tilec VERSION 0.1.0 LANGUAGES C CXX)

option(TILEC_COMPILER "Build the compiler, which needs MLIR, as well as the runtime" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
include_directories(include lib)

find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(GTest REQUIRED)

foreach(folder lib/emulator lib/runtime test/emulator test/runtime)
  add_subdirectory(${folder})
endforeach()

if(TILEC_COMPILER)
  include(cmake/mlir.cmake)
  foreach(folder lib/layout lib/config dialects passes lib/trace lib/reference lib/driver lib/tuner
                 tools test/unit)
    add_subdirectory(${folder})
  endforeach()
endif()
