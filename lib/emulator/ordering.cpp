#include "emulator/ordering.h"

namespace tilec::emulator {
namespace {

std::string_view remedyWithinCta(const Stamp &earlier) {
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

} // namespace

void VectorClock::join(const VectorClock &other) {
  if (times.empty()) {
    times = other.times;
    return;
  }
  uint32_t *__restrict mine = times.data();
  const uint32_t *theirs = other.times.data();
  for (size_t i = 0, count = other.times.size(); i < count; ++i)
    mine[i] = std::max(mine[i], theirs[i]);
}

std::string describe(const Stamp &stamp, const Kernel &kernel, unsigned from) {
  const Origin &origin = kernel.code[stamp.pc].origin;
  bool isCopy = stamp.stream() >= StreamCount;
  std::string who = isCopy ? "a bulk copy"
                    : stamp.lane == wholeWarp
                        ? concat("warp ", stamp.warpIndex())
                        : concat("thread ", stamp.warpIndex() * warpSize + stamp.lane);
  if (stamp.rank() != from)
    who += concat(isCopy ? " that signals rank " : " of rank ", stamp.rank());
  return concat(who, " (", kernel.files->prefix(origin), SourceFiles::quote(origin), ")");
}

std::string remedy(const Stamp &earlier, unsigned from) {
  constexpr std::string_view acrossCtas = "a cluster barrier or an arrival from that CTA";
  if (earlier.rank() == from)
    return std::string(remedyWithinCta(earlier));
  return earlier.stream() == Threads ? std::string(acrossCtas)
                                     : concat(remedyWithinCta(earlier), ", then ", acrossCtas);
}

std::string explain(const Stamp &earlier, const Kernel &kernel, unsigned from) {
  return concat(describe(earlier, kernel, from), "; it needs ", remedy(earlier, from));
}

void failUnpublished(std::string_view what, const Stamp &store, const Kernel &kernel) {
  fail("missing release on ", what, ": this read follows the store by ",
       describe(store, kernel, ~0U),
       ", but the arrivals between them are relaxed or of .cta scope; one needs .release.cluster");
}

} // namespace tilec::emulator
