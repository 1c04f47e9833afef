# Finds MLIR, and defines how the compiler's parts are built against it.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)

# MLIR's static libraries name the 150 MB shared LLVM. Pointing that one edge at LLVM's static
# components gives a self-contained library that loads in milliseconds.
llvm_map_components_to_libnames(llvm_components
  NVPTXCodeGen NVPTXDesc NVPTXInfo Passes Linker IRReader BitWriter FrontendOpenMP)
add_library(static_llvm INTERFACE)
target_link_libraries(static_llvm INTERFACE ${llvm_components})
foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(type ${target} TYPE)
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  if(type STREQUAL STATIC_LIBRARY AND links)
    list(TRANSFORM links REPLACE "^LLVM$" static_llvm)
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES ${links})
  endif()
endforeach()
get_target_property(links LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER links EXCLUDE REGEX "z3|zstd")
set_property(TARGET LLVMSupport PROPERTY INTERFACE_LINK_LIBRARIES ${links} -l:libzstd.so.1)
set_property(TARGET LLVMSupport PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${LLVM_INCLUDE_DIRS})

add_library(mlir_headers INTERFACE)
target_include_directories(mlir_headers INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(mlir_headers SYSTEM INTERFACE
  ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/generated)
# libstdc++ 12 trips this warning inside its own std::stable_sort.
target_compile_options(mlir_headers INTERFACE -Wno-deprecated-declarations)

# MLIR's headers take 25 s to parse, so each set of them is parsed once.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
function(tilec_precompile name)
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name} PRIVATE mlir_headers)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()
set(core_headers
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Math/IR/Math.h> <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/IR/DialectImplementation.h> <mlir/IR/IRMapping.h> <mlir/IR/Matchers.h>
  <mlir/IR/PatternMatch.h> <mlir/Pass/Pass.h> <mlir/Pass/PassManager.h>
  <llvm/ADT/TypeSwitch.h> <llvm/Support/FormatVariadic.h> <filesystem> <map>)
tilec_precompile(core_pch ${core_headers})
tilec_precompile(nvvm_pch ${core_headers} <mlir/Dialect/LLVMIR/NVVMDialect.h>)

# tilec_mlir_library(NAME [PCH nvvm_pch] SOURCES ... LINKS ...)
function(tilec_mlir_library name)
  cmake_parse_arguments(ARG "" PCH "SOURCES;LINKS" ${ARGN})
  if(NOT ARG_PCH)
    set(ARG_PCH core_pch)
  endif()
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC mlir_headers ${ARG_LINKS})
  target_precompile_headers(${name} REUSE_FROM ${ARG_PCH})
endfunction()

# Runs mlir-tblgen on `source`, giving generated/<this folder>/<output>, and adds that to `target`.
function(tilec_tablegen target source output)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(file ${PROJECT_BINARY_DIR}/generated/${folder}/${output})
  get_filename_component(parent ${file} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  add_custom_command(OUTPUT ${file}
    COMMAND mlir-tblgen ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${file} -d ${file}.d
            --write-if-changed -I ${MLIR_INCLUDE_DIRS} -I ${PROJECT_SOURCE_DIR}
    DEPENDS ${source} DEPFILE ${file}.d VERBATIM)
  target_sources(${target} PRIVATE ${file})
endfunction()
