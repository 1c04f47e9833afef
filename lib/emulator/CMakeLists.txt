add_library(tilec_emulator STATIC
  checked_memory.cpp
  cluster.cpp
  cta.cpp
  decoder.cpp
  emulator.cpp
  grid_order.cpp
  lexer.cpp
  mbarrier.cpp
  number_format.cpp
  ordering.cpp
  parser.cpp
  special_registers.cpp
  tensor_map.cpp
  tensor_memory.cpp
  warp.cpp
  instructions/addressing.cpp
  instructions/async_copy.cpp
  instructions/atomic.cpp
  instructions/bits.cpp
  instructions/bulk_copy.cpp
  instructions/bulk_geometry.cpp
  instructions/cluster_ops.cpp
  instructions/compare.cpp
  instructions/control.cpp
  instructions/convert.cpp
  instructions/float.cpp
  instructions/fragments.cpp
  instructions/integer.cpp
  instructions/lanewise.cpp
  instructions/load_store.cpp
  instructions/matrix_product.cpp
  instructions/mbarrier_ops.cpp
  instructions/mma.cpp
  instructions/opcodes.cpp
  instructions/print.cpp
  instructions/shared_matrix.cpp
  instructions/tcgen05.cpp
  instructions/tcgen05_descriptor.cpp
  instructions/tcgen05_mma.cpp
  instructions/warp_exchange.cpp
  instructions/wgmma.cpp)

# Registers and memory are untyped, PTX integers wrap, and a multiply and an add must round twice on
# every host.
target_compile_options(tilec_emulator PRIVATE -fno-strict-aliasing -fwrapv -ffp-contract=off)
target_precompile_headers(tilec_emulator PRIVATE
  <algorithm> <charconv> <cmath> <deque> <functional> <map> <memory> <optional> <span> <stdexcept>
  <string> <unordered_map> <vector>)
target_link_libraries(tilec_emulator PRIVATE Threads::Threads)
