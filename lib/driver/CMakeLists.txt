tilec_mlir_library(tilec_driver
  SOURCES cache.cpp cleanup.cpp compiler.cpp configs.cpp diagnostics.cpp explanation.cpp fitting.cpp
          folder.cpp frontend.cpp handwritten_ir.cpp includes.cpp opt_main.cpp
          prediction.cpp process.cpp program.cpp ptx.cpp stamp.cpp toolkit.cpp variant.cpp writing.cpp
  LINKS tilec_pipeline tilec_reference tilec_devices nlohmann_json::nlohmann_json static_llvm MLIROptLib
        MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation MLIRNVVMToLLVMIRTranslation)

# The whole compiler, with LLVM hidden inside so that it can share a process with another.
add_library(tilec_compiler SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(tilec_compiler PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,tilec_driver,tilec_trace>)
target_link_options(tilec_compiler PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
target_compile_features(tilec_compiler INTERFACE cxx_std_17)
set_target_properties(tilec_compiler PROPERTIES OUTPUT_NAME tilec LINK_DEPENDS ${exports})

# The library looks for the language's headers beside its own folder.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/include/*)
foreach(header IN LISTS headers)
  configure_file(${PROJECT_SOURCE_DIR}/${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
endforeach()

# It finds the kernels of `tilec selftest` likewise.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tilec)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_BINARY_DIR}/share/tilec/kernels SYMBOLIC)
