#include "emulator/ordering.h"

namespace tilec::emulator {

std::string describe(const Stamp &stamp, const Kernel &kernel) {
  const Origin &origin = kernel.code[stamp.pc].origin;
  std::string who = stamp.stream() >= StreamCount ? "a bulk copy"
                    : stamp.lane == wholeWarp
                        ? concat("warp ", stamp.warp())
                        : concat("thread ", stamp.warp() * warpSize + stamp.lane);
  return concat(who, " (", kernel.files->prefix(origin), SourceFiles::quote(origin), ")");
}

std::string_view remedy(const Stamp &earlier) {
  switch (earlier.stream()) {
  case Threads:
    return "a barrier";
  case Copies:
    return "cp.async.wait_group and then a barrier";
  case Mmas:
    return "a wait for the MMA (wgmma.wait_group, or the mbarrier of a tcgen05.commit), and a "
           "barrier if another warp waits";
  case BulkStores:
    return "cp.async.bulk.wait_group and then a barrier";
  case TensorLoads:
    return "tcgen05.wait::ld, and a barrier if another warp waits";
  case TensorStores:
    return "tcgen05.wait::st, and a barrier if another warp waits";
  default:
    return "a wait on the copy's mbarrier";
  }
}

} // namespace tilec::emulator
