tilec_mlir_library(tilec_hl
  SOURCES hl/access.cpp hl/config.cpp hl/dialect.cpp hl/kernel_ops.cpp hl/memory_ops.cpp
          hl/pointwise_ops.cpp hl/signature.cpp hl/tile_ops.cpp
  LINKS tilec_base tilec_config MLIRArithDialect MLIRDialectUtils MLIRMathDialect MLIRSCFDialect)
tilec_mlir_library(tilec_hlgpu
  SOURCES hlgpu/compute_ops.cpp hlgpu/dialect.cpp hlgpu/launch_ops.cpp hlgpu/mma_ops.cpp
          hlgpu/protocol.cpp hlgpu/queue_ops.cpp hlgpu/shared_ops.cpp
  LINKS tilec_hl tilec_mma)

foreach(name hl hlgpu)
  foreach(part dialect op typedef attrdef)
    set(only "")
    if(part STREQUAL dialect)
      set(only -dialect=${name})
    elseif(NOT part STREQUAL op)
      set(only -${part}s-dialect=${name})
    endif()
    tilec_tablegen(tilec_${name} ${name}/ops.td ${name}/${part}s.h.inc -gen-${part}-decls ${only})
    tilec_tablegen(tilec_${name} ${name}/ops.td ${name}/${part}s.cpp.inc -gen-${part}-defs ${only})
  endforeach()
endforeach()
tilec_tablegen(tilec_hl hl/config.td hl/enums.h.inc -gen-enum-decls)
tilec_tablegen(tilec_hl hl/config.td hl/enums.cpp.inc -gen-enum-defs)
tilec_tablegen(tilec_hl hl/dialect.td hl/op-interfaces.h.inc -gen-op-interface-decls)
tilec_tablegen(tilec_hl hl/dialect.td hl/op-interfaces.cpp.inc -gen-op-interface-defs)
tilec_tablegen(tilec_hlgpu hlgpu/enums.td hlgpu/enums.h.inc -gen-enum-decls)
tilec_tablegen(tilec_hlgpu hlgpu/enums.td hlgpu/enums.cpp.inc -gen-enum-defs)
tilec_tablegen(tilec_hlgpu hlgpu/interfaces.td hlgpu/op-interfaces.h.inc -gen-op-interface-decls)
tilec_tablegen(tilec_hlgpu hlgpu/interfaces.td hlgpu/op-interfaces.cpp.inc -gen-op-interface-defs)

# docs/hl.md, hlgpu.md and passes.md in the build folder: every op and pass, from its definition.
function(tilec_document page source)
  set(file ${PROJECT_BINARY_DIR}/docs/${page}.md)
  add_custom_command(OUTPUT ${file}
    COMMAND mlir-tblgen ${ARGN} ${PROJECT_SOURCE_DIR}/${source} -o ${file} -d ${file}.d
            -I ${MLIR_INCLUDE_DIRS} -I ${PROJECT_SOURCE_DIR}
    DEPENDS ${PROJECT_SOURCE_DIR}/${source} DEPFILE ${file}.d VERBATIM)
  add_custom_target(${page}_page ALL DEPENDS ${file})
endfunction()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/docs)
tilec_document(hl dialects/hl/ops.td -gen-dialect-doc -dialect=hl)
tilec_document(hlgpu dialects/hlgpu/ops.td -gen-dialect-doc -dialect=hlgpu)
tilec_document(passes passes/passes.td -gen-pass-doc)
