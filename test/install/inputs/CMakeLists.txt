cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES ${LANGUAGE})

find_package(tilec REQUIRED)
add_executable(app ${MAIN})
target_compile_options(app PRIVATE -Wall -Wextra -pedantic -Werror)
tilec_add_kernel(app SOURCE shift.cpp ARCH sm_90a)
tilec_add_kernel(app SOURCE ${tilec_KERNELS}/fp8_quant.cpp ARCH sm_90a SET T=1,G=2 T=1,G=4)

if(LANGUAGE STREQUAL CXX)
  add_executable(jit jit.cpp)
  target_link_libraries(jit tilec::compiler tilec::runtime)
endif()
