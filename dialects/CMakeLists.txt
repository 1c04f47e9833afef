tilec_mlir_library(tilec_hl
  SOURCES hl/access.cpp hl/dialect.cpp hl/kernel_ops.cpp hl/memory_ops.cpp hl/pointwise_ops.cpp
          hl/signature.cpp hl/tile_ops.cpp
  LINKS tilec_manifest MLIRArithDialect MLIRMathDialect MLIRSCFDialect)
tilec_mlir_library(tilec_hlgpu
  SOURCES hlgpu/compute_ops.cpp hlgpu/dialect.cpp hlgpu/launch_ops.cpp hlgpu/shared_ops.cpp
  LINKS tilec_hl tilec_layout)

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
foreach(part enum op-interface)
  tilec_tablegen(tilec_hl hl/dialect.td hl/${part}s.h.inc -gen-${part}-decls)
  tilec_tablegen(tilec_hl hl/dialect.td hl/${part}s.cpp.inc -gen-${part}-defs)
endforeach()
