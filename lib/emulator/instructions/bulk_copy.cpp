// cp.async.bulk and cp.reduce.async.bulk, with and without a tensor map. As with cp.async the bytes
// move at once, under a stamp that keeps them off limits; it is the mbarrier that hears of them
// late.
#include "emulator/instructions/atomic.h"
#include "emulator/instructions/bulk_geometry.h"

#include <algorithm>
#include <cstring>

namespace tilec::emulator {
namespace {

void loadPiece(Warp &warp, const Access &access, const Piece &piece, const TensorMap &map) {
  std::array<uint32_t, Piece::bytes / 4> words;
  // All ones is a NaN in every format.
  words.fill(map.fillsWithNan ? ~0U : 0);
  if (piece.inside > 0)
    std::memcpy(words.data(), warp.cluster.global.read(access, piece.global, piece.inside),
                piece.inside);
  if (map.element == TensorElement::Tfloat32 || map.element == TensorElement::Tfloat32Ftz)
    for (uint32_t &word : words)
      word = encodeFloat(decodeFloat(word, f32), tf32);
  store(warp, access, {Space::Shared, piece.shared}, Piece::bytes, words.data());
}

Action bulkLoad(Decoder &decoder, Space space) {
  // In a CTA pair, a load may signal the mbarrier of the other CTA.
  bool inPair = decoder.acceptOneOf({"cta_group::1", "cta_group::2"}) == "cta_group::2";
  Geometry geometry(decoder, BulkMode(decoder, true), true, space);
  Address address = decoder.address();
  Multicast multicast(decoder);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      Plan plan = geometry.plan(warp, lane);
      uint32_t mbarrier =
          locateShared(warp, address, lane, 8, inPair ? Space::ClusterShared : space);
      auto signalled = [&](unsigned rank) {
        return withRank(mbarrier, inPair ? (rank & ~1U) | (rankOf(mbarrier) & 1) : rank);
      };
      if (!multicast.mask && signalled(rankOf(plan.first)) != mbarrier)
        checkBesideMbarrier(plan.first, mbarrier);
      for (unsigned rank : multicast.ranks(warp, lane, plan.first)) {
        CopyToMbarrier copy(warp, signalled(rank));
        warp.cluster.ctas[rank].mustOutlive(warp, copy.access.stamp);
        for (Piece piece : plan.pieces) {
          piece.shared = withRank(piece.shared, rank);
          loadPiece(warp, copy.access, piece, plan.map);
        }
        copy.finish(int64_t(plan.pieces.size()) * plan.packedBytes());
      }
    }
  };
}

/// From the CTA's own shared memory to that of another.
Action copyBetweenCtas(Decoder &decoder) {
  for (const char *modifier : {"shared::cluster", "shared::cta", "mbarrier::complete_tx::bytes"})
    decoder.expect(modifier);
  std::optional<Update> update;
  if (decoder.accept("reduce"))
    update = {takeReduction(decoder), decoder.type()};
  Address to = decoder.address(), from = decoder.address();
  Register size = decoder.source(32);
  decoder.kernel.tracksRegisters = true;
  return [=, address = decoder.address()](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      uint32_t target = locateShared(warp, to, lane, Piece::bytes, Space::ClusterShared);
      uint32_t source = locateShared(warp, from, lane, Piece::bytes);
      uint32_t mbarrier = locateShared(warp, address, lane, 8, Space::ClusterShared);
      uint32_t bytes = Piece::checkWhole(warp.read(size, lane));
      checkBesideMbarrier(target, mbarrier);
      if (rankOf(target) == warp.cta.rank)
        fail("a bulk copy between shared memories must go to another CTA");
      CopyToMbarrier copy(warp, mbarrier);
      warp.cta.mustOutlive(warp, copy.access.stamp);
      for (uint32_t offset = 0; offset < bytes; offset += Piece::bytes) {
        const std::byte *data =
            load(warp, copy.access, {Space::Shared, source + offset}, Piece::bytes);
        if (update)
          reduce(warp, copy.access, {Space::Shared, target + offset}, Piece::bytes, *update, data);
        else
          store(warp, copy.access, {Space::Shared, target + offset}, Piece::bytes, data);
      }
      copy.finish(bytes);
    }
  };
}

/// The map's element type picks the arithmetic of a reduction.
Update updateFor(std::string_view operation, TensorElement element) {
  static constexpr std::string_view names[] = {"u8",  "u16", "u32",  "s32", "u64",  "s64", "f16",
                                               "f32", "f64", "bf16", "f32", "tf32", "tf32"};
  std::string_view name = names[unsigned(element)];
  Type type = typeNamed(name).value_or(Type());
  bool isWideInteger = type.kind != Type::Float && type.bits >= 32;
  bool isHalf = type.is(f16) || type.is(bf16);
  bool exists = operation == "add" ? (isWideInteger && name != "s64") || isHalf || type.is(f32)
                : operation == "min" || operation == "max" ? isWideInteger || isHalf
                : operation == "inc" || operation == "dec" ? name == "u32"
                                                           : isWideInteger;
  if (!exists)
    fail("a TMA reduction has no .", operation, " for a tensor map of ", name);
  return {operation, type, element == TensorElement::Float32Ftz};
}

/// A plain store if `operation` is empty.
Action bulkStore(Decoder &decoder, std::string_view operation) {
  BulkMode mode(decoder, false);
  std::optional<Update> stated;
  if (!operation.empty() && mode.rank == 0) {
    decoder.accept("noftz");
    stated = {operation, decoder.type()};
  }
  return [=, geometry = Geometry(decoder, mode, false, Space::Shared)](Warp &warp, LaneMask lanes) {
    Access access = warp.access(BulkStores);
    warp.cta.mustOutlive(warp, access.stamp);
    for (unsigned lane : SetBits{lanes}) {
      Plan plan = geometry.plan(warp, lane);
      std::optional<Update> update =
          operation.empty() || stated ? stated : updateFor(operation, plan.map.element);
      for (const Piece &piece : plan.pieces) {
        // The hardware may write the whole of a piece that straddles the tensor's edge.
        if (piece.inside == 0)
          continue;
        const std::byte *bytes = load(warp, access, {Space::Shared, piece.shared}, Piece::bytes);
        if (update)
          reduce(warp, access, {Space::Global, piece.global}, Piece::bytes, *update, bytes);
        else
          warp.cluster.global.write(access, piece.global, Piece::bytes, bytes);
      }
    }
  };
}

Action prefetch(Decoder &decoder) {
  decoder.expect("L2");
  if (BulkMode mode(decoder, true); mode.rank > 0) {
    decoder.addressWithCoordinates(mode.coordinates());
  } else {
    decoder.address();
    decoder.source(32);
  }
  return doNothing;
}

Action copyBulk(Decoder &decoder) {
  bool isOwn = decoder.expectOneOf({"shared::cta", "shared::cluster"}) == "shared::cta";
  decoder.kernel.tracksRegisters = true;
  if (decoder.expectOneOf({"mbarrier::complete_tx::bytes", "bulk_group"}) != "bulk_group")
    return bulkLoad(decoder, isOwn ? Space::Shared : Space::ClusterShared);
  return bulkStore(decoder, decoder.accept("reduce") ? takeReduction(decoder) : "");
}

} // namespace

Action decodeBulkCopy(Decoder &decoder) {
  if (decoder.accept("commit_group"))
    return [](Warp &warp, LaneMask) { warp.commitGroup(BulkStores); };
  if (decoder.accept("wait_group")) {
    decoder.accept("read");
    return [pending = decoder.immediate()](Warp &warp, LaneMask) {
      warp.waitGroups(BulkStores, pending);
    };
  }
  if (!decoder.accept("global"))
    return copyBetweenCtas(decoder);
  Action action = decoder.accept("prefetch") ? prefetch(decoder) : copyBulk(decoder);
  if (decoder.accept("L2::cache_hint"))
    decoder.source(64);
  return action;
}

} // namespace tilec::emulator
