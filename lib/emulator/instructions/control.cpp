// Branches, barriers and fences.
#include "emulator/instructions/opcodes.h"

namespace tilec::emulator {
namespace {

Action decodeBranch(Decoder &decoder) {
  decoder.accept("uni");
  return [target = decoder.label()](Warp &warp, LaneMask lanes) { warp.jump(lanes, target); };
}

Action decodeIndexedBranch(Decoder &decoder) {
  decoder.expect("idx");
  decoder.accept("uni");
  Register index = decoder.source(32);
  return [=, targets = decoder.jumpTable()](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      warp.currentLane = lane;
      if (warp.read(index, lane) >= targets.size())
        fail("the index ", warp.read(index, lane), " is outside the jump table");
      warp.jump(1U << lane, targets[warp.read(index, lane)]);
    }
  };
}

Action decodeExit(Decoder &decoder) {
  decoder.accept("uni");
  return [](Warp &warp, LaneMask lanes) { warp.exit(lanes); };
}

Action decodeTrap(Decoder &) {
  return [](Warp &, LaneMask) { fail("the kernel traps"); };
}

struct BarrierOperands {
  Register id;
  std::optional<Register> threads;

  /// `after` operands follow the optional thread count.
  BarrierOperands(Decoder &decoder, size_t after) : id(decoder.source(32)) {
    if (decoder.operandsLeft() > after)
      threads = decoder.source(32);
  }

  void arrive(Warp &warp, LaneMask lanes, bool waits, LaneMask votes = 0,
              std::function<void(unsigned, unsigned)> deliver = {}) const {
    auto count = threads ? std::optional(warp.uniform(*threads, lanes)) : std::nullopt;
    warp.cta.arrive(warp, warp.uniform(id, lanes), count, waits, votes, std::move(deliver));
  }
};

Action reducingBarrier(Decoder &decoder) {
  std::string_view reduction = decoder.expectOneOf({"popc", "and", "or"});
  Register result = decoder.destination(decoder.type().bits);
  BarrierOperands barrier(decoder, 1);
  Register vote = decoder.condition();
  return [=](Warp &warp, LaneMask lanes) {
    barrier.arrive(warp, lanes, true, warp.test(vote) & lanes,
                   [=, &warp](unsigned yes, unsigned all) {
                     for (unsigned lane : SetBits{lanes})
                       warp.write(result, lane,
                                  reduction == "popc"  ? yes
                                  : reduction == "and" ? yes == all
                                                       : yes > 0);
                   });
  };
}

Action decodeBarrier(Decoder &decoder) {
  if (decoder.accept("cluster"))
    return decodeClusterBarrier(decoder);
  if (decoder.accept("warp")) {
    decoder.expect("sync");
    decoder.instruction.members = decoder.source(32);
    return [](Warp &warp, LaneMask) { warp.synchronizeLanes(); };
  }
  decoder.accept("cta");
  decoder.accept("aligned");
  decoder.wholeWarp();
  std::string_view mode = decoder.expectOneOf({"sync", "arrive", "red"});
  if (mode == "red")
    return reducingBarrier(decoder);
  return [barrier = BarrierOperands(decoder, 0), waits = mode == "sync"](
             Warp &warp, LaneMask lanes) { barrier.arrive(warp, lanes, waits); };
}

/// Covers every store that is ordered before it, so it may stand on either side of the barrier.
void fenceAsyncProxy(Warp &warp, LaneMask) {
  warp.drainLoads();
  for (const Cta &cta : warp.cluster.ctas)
    for (const Warp &other : cta.warps)
      warp.known.clock[agentOf(Fenced, other.agent)] = warp.known.clock[other.agent];
  ++warp.timeOf(Threads);
}

Action decodeFence(Decoder &decoder) {
  bool isProxyFence = decoder.accept("proxy");
  if (isProxyFence && decoder.expectOneOf({"async", "async::generic"}) == "async")
    return decoder.space() == Space::Global ? doNothing : fenceAsyncProxy;
  decoder.acceptOneOf({"sc", "acq_rel", "acquire", "release"});
  decoder.acceptOneOf({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  std::string_view scope = decoder.expectOneOf({"cta", "cluster", "gpu", "gl", "sys"});
  bool leavesCta = scope != "cta", leavesCluster = leavesCta && scope != "cluster";
  if (isProxyFence)
    return fenceAsyncProxy;
  if (decoder.accept("mbarrier_init"))
    return [](Warp &warp, LaneMask) { warp.cta.mbarriers.fence(warp); };
  decoder.kernel.ordersGrid |= leavesCluster;
  return [=](Warp &warp, LaneMask) {
    if (leavesCluster)
      warp.cluster.global.gridOrder.fence(warp);
    if (leavesCta)
      warp.publishStores();
    warp.release(warp.cta.fences);
    warp.known.clock.join(warp.cta.fences);
  };
}

Action decodeSetMaxRegisters(Decoder &decoder) {
  decoder.expectOneOf({"inc", "dec"});
  decoder.expectSyncAligned();
  decoder.expect("u32");
  uint64_t count = decoder.immediate();
  if (count < 24 || count > 256 || count % 8 != 0)
    fail("setmaxnreg takes a multiple of 8 from 24 to 256, not ", count);
  // Registers are not rationed here, so all that is left is the check for a whole warpgroup.
  return [](Warp &warp, LaneMask) { warp.warpgroup(); };
}

Action decodeGridDependency(Decoder &decoder) {
  if (decoder.expectOneOf({"wait", "launch_dependents"}) != "wait")
    return doNothing;
  return [](Warp &warp, LaneMask) { warp.early = false; };
}

Action decodeSleep(Decoder &decoder) {
  decoder.expect("u32");
  decoder.source(32);
  return doNothing;
}

} // namespace

OpcodeTable controlOpcodes() {
  return {{"bra", decodeBranch},
          {"brx", decodeIndexedBranch},
          {"ret", decodeExit},
          {"exit", decodeExit},
          {"trap", decodeTrap},
          {"bar", decodeBarrier},
          {"barrier", decodeBarrier},
          {"fence", decodeFence},
          {"membar", decodeFence},
          {"setmaxnreg", decodeSetMaxRegisters},
          {"griddepcontrol", decodeGridDependency},
          {"nanosleep", decodeSleep}};
}

} // namespace tilec::emulator
