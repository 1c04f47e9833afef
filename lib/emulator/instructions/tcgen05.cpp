// Blackwell's tensor memory: allocation, transfers to and from registers, and completion.
#include "emulator/instructions/addressing.h"

#include <utility>

namespace tilec::emulator {
namespace {

/// Stalls the warp, and gives false, until the other CTA of the pair has come as far. The hardware
/// may or may not wait, so this finds the hangs that a wait can cause and yet orders nothing.
bool meetPeer(Warp &warp, const std::string &step) {
  Cta &peer = warp.cluster.ctaOfRank(warp.cta.rank ^ 1);
  if (!warp.awaitedPairStep) {
    warp.awaitedPairStep = warp.cta.pairSteps.size();
    warp.cta.pairSteps.push_back(step);
    ++warp.cluster.events;
  }
  size_t index = *warp.awaitedPairStep;
  if (index >= peer.pairSteps.size()) {
    peer.checkRunning(warp);
    warp.stall();
    return false;
  }
  if (peer.pairSteps[index] != step)
    fail("the CTAs of a pair must act together, but this one ", step, " and the other ",
         peer.pairSteps[index]);
  warp.awaitedPairStep.reset();
  return true;
}

/// The CTAs of a pair draw the same number, so that they get the same columns.
uint64_t pairEntropy(Warp &warp) {
  std::vector<uint64_t> &drawn = warp.cluster.pairEntropy;
  while (drawn.size() < warp.cta.pairSteps.size())
    drawn.push_back(warp.cluster.random());
  return drawn[warp.cta.pairSteps.size() - 1];
}

Action allocate(Decoder &decoder, bool inPair) {
  decoder.accept("shared::cta");
  decoder.expect("b32");
  decoder.accesses(Space::Shared, sizeof(uint32_t), true);
  Address address = decoder.address();
  return [=, operand = decoder.source(32)](Warp &warp, LaneMask lanes) {
    uint64_t columns = warp.uniform(operand, lanes);
    if (inPair && !meetPeer(warp, concat("allocates ", columns, " columns")))
      return;
    Access access = warp.access();
    uint32_t first = warp.cta.tensorMemory.allocate(
        access, columns, inPair ? pairEntropy(warp) : warp.cluster.random());
    store(warp, access, locate(warp, Space::Shared, address, 0, sizeof(first)), sizeof(first),
          &first);
  };
}

Action deallocate(Decoder &decoder, bool inPair) {
  decoder.expect("b32");
  Register address = decoder.source(32), operand = decoder.source(32);
  return [=](Warp &warp, LaneMask lanes) {
    uint64_t first = warp.uniform(address, lanes), columns = warp.uniform(operand, lanes);
    if (inPair && !meetPeer(warp, concat("frees ", columns, " columns from ", first)))
      return;
    warp.cta.tensorMemory.deallocate(warp.access(), first, columns);
    if (inPair)
      warp.cluster.ctas[warp.cta.rank ^ 1].tensorMemory.checkIdle(warp.access(), first, columns);
  };
}

Action relinquish(bool inPair) {
  return [=](Warp &warp, LaneMask) {
    if (!inPair || meetPeer(warp, "gives up its permit"))
      warp.cta.tensorMemory.relinquish();
  };
}

/// Relative to the address of a tcgen05.ld or tcgen05.st.
struct Cell {
  unsigned lane, column;
};

/// Where register `i` of thread `t` lies.
Cell cellOf(std::string_view shape, unsigned t, unsigned i, unsigned secondHalf) {
  if (shape == "32x32b")
    return {t, i};
  if (shape == "16x32bx2")
    return {t % 16, i + t / 16 * secondHalf};
  if (shape == "16x64b")
    return {t / 4 + 8 * (t % 2), t / 2 % 2 + 2 * i};
  if (shape == "16x128b")
    return {t / 4 + 8 * (i % 2), t % 4 + 4 * (i / 2)};
  return {t / 4 + 8 * (i / 2 % 2), 2 * (t % 4) + i % 2 + 8 * (i / 4)};
}

/// A load's registers may be used at once, since the hardware follows that dependency. Its wait is
/// needed before the cells are overwritten or freed.
class TensorMemoryTransfer {
public:
  TensorMemoryTransfer(Decoder &decoder, bool loads) : loads(loads) {
    std::string_view shape =
        decoder.expectOneOf({"32x32b", "16x32bx2", "16x64b", "16x128b", "16x256b"});
    uint64_t count = uint64_t(decoder.acceptNumbered("x").value_or(0)) * (shape == "16x256b"   ? 4
                                                                          : shape == "16x128b" ? 2
                                                                                               : 1);
    if (!std::has_single_bit(count) || count > 128)
      fail("a transfer takes a power of two of registers, up to 128, not ", count);
    decoder.expect("b32");
    if (loads)
      registers = decoder.destinations(count, 32);
    address = decoder.address();
    unsigned secondHalf = shape == "16x32bx2" ? decoder.immediate() : 0;
    if (!loads)
      registers = decoder.sources(count, 32);

    std::map<std::pair<unsigned, unsigned>, size_t> indexOfRun;
    for (unsigned i = 0; i < count; ++i)
      for (unsigned t = 0; t < warpSize; ++t) {
        auto [lane, column] = cellOf(shape, t, i, secondHalf);
        unsigned within = lane % TensorMemory::runLanes;
        auto [found, isNew] = indexOfRun.try_emplace({lane - within, column}, runs.size());
        if (isNew)
          runs.push_back({{lane - within, column}, {}});
        runs[found->second].holders[within] = {uint8_t(i), uint8_t(t)};
      }
    if (runs.size() != 2 * count)
      fail("the two halves of the transfer overlap");
  }

  void operator()(Warp &warp, LaneMask lanes) const {
    uint32_t base = warp.uniform(address.base, lanes) + address.offset;
    Access access = warp.access(loads ? TensorLoads : TensorStores);
    // Successive loads or stores of one warp take effect in order.
    access.pipelined = true;
    unsigned quarter = warp.index % warpsPerGroup;
    for (const auto &[first, holders] : runs) {
      uint32_t lane = (base >> 16) + first.lane, column = (base & 0xffff) + first.column;
      if (lane / warpSize != quarter)
        fail("out-of-bounds access to tensor memory: warp ", warp.index, " reaches lanes ",
             quarter * warpSize, " to ", quarter * warpSize + warpSize - 1, ", not lane ", lane);
      TensorMemory::Run run;
      if (loads)
        run = warp.cta.tensorMemory.read(access, lane, column);
      for (unsigned i = 0; i < run.size(); ++i) {
        uint32_t &held = warp.lanesOf<uint32_t>(registers[holders[i].reg])[holders[i].thread];
        if (loads)
          held = run[i];
        else
          run[i] = held;
      }
      if (!loads)
        warp.cta.tensorMemory.write(access, lane, column, run);
    }
  }

private:
  struct Holder {
    uint8_t reg, thread;
  };

  /// A run of cells, and the register and thread that each goes to or comes from.
  struct MappedRun {
    Cell first;
    std::array<Holder, TensorMemory::runLanes> holders;
  };

  bool loads;
  Address address;
  std::vector<Register> registers;
  std::vector<MappedRun> runs;
};

Action waitFor(Stream stream) {
  return [=](Warp &warp, LaneMask) { warp.timeOf(stream) = warp.closeBatch(stream); };
}

Action commit(Decoder &decoder) {
  decoder.expect("mbarrier::arrive::one");
  decoder.accept("shared::cluster");
  decoder.expect("b64");
  Address address = decoder.address();
  Multicast multicast(decoder);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      uint32_t named = locateShared(warp, address, lane, 8, Space::ClusterShared);
      warp.cta.checkSharedBounds(named, 8);
      for (unsigned rank : multicast.ranks(warp, lane, named))
        arriveOnCompletion(
            warp, warp.cluster.ctas[rank].mbarriers.findToSignal(warp, withRank(named, rank)), Mmas,
            1);
    }
  };
}

} // namespace

Action decodeTcgen05(Decoder &decoder) {
  std::string_view operation = decoder.expectOneOf(
      {"mma", "cp", "commit", "ld", "st", "wait::ld", "wait::st", "alloc", "dealloc",
       "relinquish_alloc_permit", "fence::before_thread_sync", "fence::after_thread_sync"});
  // Barriers carry all that a warp knows in any case.
  if (operation.starts_with("fence"))
    return doNothing;
  if (operation != "mma" && operation != "cp" && operation != "commit")
    decoder.expectSyncAligned();
  if (operation == "ld" || operation == "st")
    return TensorMemoryTransfer(decoder, operation == "ld");
  if (operation.starts_with("wait"))
    return waitFor(operation == "wait::ld" ? TensorLoads : TensorStores);
  unsigned ctas = decoder.expectOneOf({"cta_group::1", "cta_group::2"}).back() - '0';
  if (std::exchange(decoder.kernel.ctaGroup, ctas) == 3 - ctas)
    fail("a kernel's tcgen05 instructions must all have the same .cta_group");
  return operation == "mma"       ? decodeTcgen05Mma(decoder, ctas)
         : operation == "cp"      ? decodeTcgen05Copy(decoder, ctas)
         : operation == "commit"  ? commit(decoder)
         : operation == "alloc"   ? allocate(decoder, ctas == 2)
         : operation == "dealloc" ? deallocate(decoder, ctas == 2)
                                  : relinquish(ctas == 2);
}

} // namespace tilec::emulator
