// What only clusters have: their barrier, addresses in other CTAs, asynchronous stores to those,
// and cluster launch control.
#include "emulator/instructions/atomic.h"

#include <cstring>

namespace tilec::emulator {
namespace {

Action decodeMapAddress(Decoder &decoder) {
  decoder.accept("shared::cluster");
  unsigned bits = decoder.expectOneOf({"u32", "u64"}) == "u32" ? 32 : 64;
  Register result = decoder.destination(bits), source = decoder.source(bits);
  return [=, rank = decoder.source(32)](Warp &warp, LaneMask lanes) {
    // A rank that the cluster lacks is a fault only once the address is used.
    for (unsigned lane : SetBits{lanes}) {
      uint64_t address = warp.read(source, lane);
      unsigned target = std::min<uint64_t>(warp.read(rank, lane), rankOf(~0U));
      warp.write(result, lane, address >> 32 << 32 | withRank(address, target));
    }
  };
}

Action decodeRankOfAddress(Decoder &decoder) {
  decoder.accept("shared::cluster");
  unsigned bits = decoder.expectOneOf({"u32", "u64"}) == "u32" ? 32 : 64;
  Register result = decoder.destination(32);
  return [=, source = decoder.source(bits)](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes})
      warp.write(result, lane, rankOf(warp.read(source, lane)));
  };
}

/// The answer to a request to cancel a cluster. The ISA keeps its form secret, so this one has its
/// position inverted, where code that reads it directly goes wrong.
struct Answer {
  static constexpr uint32_t granted = 0x636c6331, refused = 0x636c6330;

  Extents inverted{};
  uint32_t outcome = refused;
};

Action tryCancel(Decoder &decoder) {
  for (const char *modifier : {"async", "mbarrier::complete_tx::bytes"})
    decoder.expect(modifier);
  decoder.accept("shared::cta");
  bool toAll = decoder.accept("multicast::cluster::all");
  Address to = decoder.address(), mbarrier = decoder.address();
  decoder.kernel.cancelsClusters = decoder.kernel.tracksRegisters = true;
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      uint32_t address = locateShared(warp, to, lane, sizeof(Answer));
      uint32_t barrierAddress = locateShared(warp, mbarrier, lane, 8);
      if (warp.cta.hasSeenRefusal)
        fail("a CTA that has seen a request to cancel a cluster fail may not make another");
      Answer answer;
      if (std::optional<Extents> position = warp.cluster.cancelAnother())
        answer = {{~(*position)[0], ~(*position)[1], ~(*position)[2]}, Answer::granted};
      for (unsigned rank : SetBits{toAll ? (1U << warp.cluster.size) - 1 : 1U << warp.cta.rank}) {
        CopyToMbarrier copy(warp, withRank(barrierAddress, rank));
        store(warp, copy.access, {Space::Shared, withRank(address, rank)}, sizeof(answer), &answer);
        copy.finish(sizeof(answer));
      }
    }
  };
}

Answer readAnswer(Warp &warp, const std::array<Register, 2> &halves, unsigned lane) {
  warp.currentLane = lane;
  auto answer =
      std::bit_cast<Answer>(std::array{warp.read(halves[0], lane), warp.read(halves[1], lane)});
  if (answer.outcome != Answer::granted && answer.outcome != Answer::refused)
    fail("the operand is not an answer of clusterlaunchcontrol.try_cancel");
  return answer;
}

Action queryGranted(Decoder &decoder) {
  decoder.expect("pred");
  Register result = decoder.destination(1);
  return [=, halves = decoder.source(128).halves()](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      bool isGranted = readAnswer(warp, halves, lane).outcome == Answer::granted;
      warp.cta.hasSeenRefusal |= !isGranted;
      warp.write(result, lane, isGranted);
    }
  };
}

/// After a refusal the position is undefined, and here all ones.
Action queryPosition(Decoder &decoder, std::string_view query) {
  decoder.expect("b32");
  bool isVector = query == "get_first_ctaid";
  if (isVector)
    decoder.expect("v4");
  unsigned firstAxis = isVector ? 0 : query.back() - 'x';
  std::vector<Register> results = decoder.destinations(isVector ? 4 : 1, 32);
  return [=, halves = decoder.source(128).halves()](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      Answer answer = readAnswer(warp, halves, lane);
      for (unsigned i = 0; i < (isVector ? 3 : 1); ++i)
        warp.write(results[i], lane, ~answer.inverted[firstAxis + i]);
    }
  };
}

Action decodeLaunchControl(Decoder &decoder) {
  decoder.expect("b128");
  if (decoder.expectOneOf({"try_cancel", "query_cancel"}) == "try_cancel")
    return tryCancel(decoder);
  std::string_view query =
      decoder.expectOneOf({"is_canceled", "get_first_ctaid", "get_first_ctaid::x",
                           "get_first_ctaid::y", "get_first_ctaid::z"});
  return query == "is_canceled" ? queryGranted(decoder) : queryPosition(decoder, query);
}

} // namespace

Action decodeClusterBarrier(Decoder &decoder) {
  decoder.accept("aligned");
  decoder.wholeWarp();
  if (decoder.expectOneOf({"arrive", "wait"}) == "wait") {
    decoder.accept("acquire");
    return [](Warp &warp, LaneMask) { warp.cluster.wait(warp); };
  }
  bool releases = decoder.acceptOneOf({"release", "relaxed"}) != "relaxed";
  return [=](Warp &warp, LaneMask) {
    if (releases) {
      warp.drainLoads();
      warp.publishStores();
    }
    warp.cluster.arrive(warp);
  };
}

Action decodeAsyncStore(Decoder &decoder) {
  decoder.acceptOneOf({"weak", "relaxed"});
  decoder.accept("cluster");
  decoder.accept("shared::cluster");
  decoder.expect("mbarrier::complete_tx::bytes");
  Update update{decoder.opcode() == "red" ? takeReduction(decoder) : "", decoder.type()};
  unsigned length = takeVectorLength(decoder), each = update.type.bits / 8, size = length * each;
  if (each < 4 || size > 16)
    fail("unknown instruction: an asynchronous store of ", length, " times ", 8 * each, " bits");
  Address to = decoder.address();
  std::vector<Register> values = decoder.sources(length, update.type.bits);
  decoder.accesses(Space::Shared, size, true);

  return [=, mbarrier = decoder.address()](Warp &warp, LaneMask lanes) {
    if (warp.cluster.size == 1)
      fail("st.async and red.async need a cluster of more than one CTA");
    // Lanes that name one mbarrier complete together.
    std::map<uint32_t, LaneMask> lanesByMbarrier;
    for (unsigned lane : SetBits{lanes})
      lanesByMbarrier[locateShared(warp, mbarrier, lane, 8, Space::ClusterShared)] |= 1U << lane;
    for (auto [barrierAddress, group] : lanesByMbarrier) {
      warp.currentLane = std::countr_zero(group);
      CopyToMbarrier copy(warp, barrierAddress);
      copy.access.asyncProxy = false;
      for (unsigned lane : SetBits{group}) {
        Location location = locate(warp, Space::ClusterShared, to, lane, size);
        checkBesideMbarrier(location.address, barrierAddress);
        std::array<std::byte, 16> bytes;
        for (size_t i = 0; i < length; ++i) {
          uint64_t value = warp.read(values[i], lane);
          std::memcpy(&bytes[i * each], &value, each);
        }
        if (update.operation.empty())
          store(warp, copy.access, location, size, bytes.data());
        else
          reduce(warp, copy.access, location, size, update, bytes.data());
      }
      // Unlike a bulk copy's, this completion releases all that the thread did before.
      VectorClock released;
      warp.publishStores();
      warp.release(released);
      copy.finish(size * std::popcount(group), std::move(released));
    }
  };
}

OpcodeTable clusterOpcodes() {
  return {{"mapa", decodeMapAddress},
          {"getctarank", decodeRankOfAddress},
          {"clusterlaunchcontrol", decodeLaunchControl}};
}

} // namespace tilec::emulator
