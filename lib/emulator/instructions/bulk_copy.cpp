// cp.async.bulk, with and without a tensor map. As with cp.async the bytes move at once, under a
// stamp that keeps them off limits; it is the mbarrier that hears of them late.
#include "emulator/instructions/addressing.h"
#include "emulator/tensor_map.h"

#include <algorithm>
#include <cstring>

namespace tilec::emulator {
namespace {

constexpr uint32_t pieceBytes = 16;

/// The unit in which a bulk copy moves.
struct Piece {
  uint32_t shared;
  uint64_t global;
  /// How many of its bytes lie inside the tensor.
  uint32_t inside;
};

struct Plan {
  std::vector<Piece> pieces;
  /// Left at its default by a copy that has no tensor map.
  TensorMap map;
};

/// TMA can fault on a base that is not mapped, even if every element that it moves is.
void checkBase(const Plan &plan, GlobalMemory &memory) {
  auto base = reinterpret_cast<uintptr_t>(plan.map.base);
  auto moved =
      std::ranges::find_if(plan.pieces, [](const Piece &piece) { return piece.inside > 0; });
  uint64_t inTensor = base;
  if (moved != plan.pieces.end())
    inTensor = reinterpret_cast<uintptr_t>(memory.locate(moved->global, moved->inside));
  if (!memory.holdsBoth(base, inTensor))
    fail("the base of the tensor map, ", hex(base), ", lies outside its tensor");
}

/// The global side of a copy, a box of a tensor or a plain range, and how it maps to shared memory.
class Geometry {
public:
  Geometry(Decoder &decoder, unsigned rank, bool loads) : loads(loads) {
    if (loads)
      shared = decoder.address();
    if (rank > 0)
      std::tie(global, coordinates) = decoder.addressWithCoordinates(rank);
    else
      global = decoder.address();
    if (!loads)
      shared = decoder.address();
    if (rank == 0)
      size = decoder.source(32);
  }

  Plan plan(Warp &warp, unsigned lane) const {
    return coordinates.empty() ? planRange(warp, lane) : planBox(warp, lane);
  }

private:
  Plan planRange(Warp &warp, unsigned lane) const {
    uint32_t first = locateShared(warp, shared, lane, pieceBytes), bytes = warp.read(size, lane);
    uint64_t base = locate(warp, Space::Global, global, lane, pieceBytes).address;
    if (bytes % pieceBytes != 0)
      fail("a bulk copy moves a multiple of 16 bytes, not ", bytes);
    warp.cta.checkSharedBounds(first, bytes);
    Plan plan;
    for (uint32_t offset = 0; offset < bytes; offset += pieceBytes)
      plan.pieces.push_back({first + offset, base + offset, pieceBytes});
    return plan;
  }

  TensorMap readMap(Warp &warp, unsigned lane) const {
    Location location = locate(warp, Space::Generic, global, lane, 64);
    if (location.space != Space::Global && location.space != Space::Parameter)
      fail("a tensor map must be in global, constant or parameter memory");
    EncodedTensorMap bytes;
    for (uint32_t offset = 0; offset < bytes.size();
         offset += pieceBytes, location.address += pieceBytes)
      std::memcpy(&bytes[offset], load(warp, warp.access(), location, pieceBytes), pieceBytes);
    TensorMap map = decodeTensorMap(bytes);
    if (map.rank != coordinates.size())
      fail("the tensor map has rank ", map.rank, ", and the copy ", coordinates.size());
    return map;
  }

  Plan planBox(Warp &warp, unsigned lane) const {
    Plan plan{{}, readMap(warp, lane)};
    const TensorMap &map = plan.map;
    std::array<int64_t, 5> start{};
    uint64_t rows = 1;
    for (unsigned i = 0; i < map.rank; ++i) {
      start[i] = int32_t(warp.read(coordinates[i], lane));
      if (start[i] < 0 && !loads)
        fail("a TMA store may not start at a negative coordinate, and coordinate ", i, " is ",
             start[i]);
      rows *= i > 0 ? map.box[i] : 1;
    }
    int64_t element = bytesOf(map.element), firstByte = start[0] * element;
    if (firstByte % pieceBytes != 0)
      fail("misaligned TMA copy: the inner coordinate ", start[0], " is ", firstByte,
           " bytes into its row, not a multiple of 16");
    uint32_t rowBytes = map.box[0] * element, pitch = std::max(rowBytes, spanOf(map.swizzle));
    uint32_t first = locateShared(warp, shared, lane, 128);
    warp.cta.checkSharedBounds(first, rows * pitch);

    for (uint32_t row = 0; row < rows; ++row) {
      auto address = reinterpret_cast<uintptr_t>(map.base);
      bool rowInside = true;
      for (uint32_t i = 1, rest = row; i < map.rank; rest /= map.box[i++]) {
        uint64_t index = start[i] + rest % map.box[i];
        rowInside &= index < map.extents[i];
        address += index * map.strides[i - 1];
      }
      for (uint32_t offset = 0; offset < rowBytes; offset += pieceBytes) {
        int64_t byte = firstByte + offset, left = int64_t(map.extents[0]) * element - byte;
        uint32_t inside = rowInside && byte >= 0 ? std::clamp<int64_t>(left, 0, pieceBytes) : 0;
        plan.pieces.push_back(
            {swizzled(first + row * pitch + offset, map.swizzle), address + byte, inside});
      }
    }
    if (map.checksBase)
      checkBase(plan, warp.cta.global);
    return plan;
  }

  bool loads;
  Address shared, global;
  std::vector<Register> coordinates;
  Register size;
};

void loadPiece(Warp &warp, const Access &access, const Piece &piece, const TensorMap &map) {
  std::array<uint32_t, pieceBytes / 4> words;
  // All ones is a NaN in every format.
  words.fill(map.fillsWithNan ? ~0U : 0);
  if (piece.inside > 0)
    std::memcpy(words.data(), warp.cta.global.read(access, piece.global, piece.inside),
                piece.inside);
  if (map.element >= TensorElement::Tfloat32)
    for (uint32_t &word : words)
      word = encodeFloat(decodeFloat(word, f32), tf32);
  store(warp, access, {Space::Shared, piece.shared}, pieceBytes, words.data());
}

Action bulkLoad(Decoder &decoder, unsigned rank) {
  Geometry geometry(decoder, rank, true);
  return [=, address = decoder.address()](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      Plan plan = geometry.plan(warp, lane);
      Mbarrier &barrier = findMbarrier(warp, address, lane);
      Access access{{++barrier.copies, warp.pc, barrier.agent}, warp.known, warp.index, true};
      for (const Piece &piece : plan.pieces)
        loadPiece(warp, access, piece, plan.map);
      warp.cta.lastBulkCopies[barrier.agent] = {access.stamp, warp.index};
      auto land = [&barrier, time = barrier.copies,
                   bytes = int64_t(plan.pieces.size()) * pieceBytes] {
        barrier.arrived[barrier.agent] = time;
        barrier.update(0, -bytes);
      };
      barrier.lastCopyDue = warp.cta.completeLater(land, barrier.lastCopyDue);
    }
  };
}

Action bulkStore(Decoder &decoder, unsigned rank) {
  return [geometry = Geometry(decoder, rank, false)](Warp &warp, LaneMask lanes) {
    Access access = warp.access(BulkStores);
    warp.cta.lastBulkCopies[access.stamp.agent] = {access.stamp, warp.index};
    for (unsigned lane : SetBits{lanes})
      for (const Piece &piece : geometry.plan(warp, lane).pieces)
        // The hardware may write the whole of a piece that straddles the tensor's edge.
        if (piece.inside > 0)
          warp.cta.global.write(access, piece.global, pieceBytes,
                                load(warp, access, {Space::Shared, piece.shared}, pieceBytes));
  };
}

unsigned takeRank(Decoder &decoder) {
  if (!decoder.accept("tensor"))
    return 0;
  decoder.accept("tile");
  return decoder.expectOneOf({"1d", "2d", "3d", "4d", "5d"})[0] - '0';
}

Action prefetch(Decoder &decoder, unsigned rank) {
  decoder.expect("L2");
  if (rank > 0) {
    decoder.addressWithCoordinates(rank);
  } else {
    decoder.address();
    decoder.source(32);
  }
  return doNothing;
}

Action copy(Decoder &decoder, unsigned rank) {
  decoder.expectOneOf({"shared::cta", "shared::cluster"});
  decoder.accept("cta_group::1");
  decoder.kernel.tracksRegisters = true;
  bool stores = decoder.expectOneOf({"mbarrier::complete_tx::bytes", "bulk_group"}) == "bulk_group";
  return stores ? bulkStore(decoder, rank) : bulkLoad(decoder, rank);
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
  unsigned rank = takeRank(decoder);
  decoder.expect("global");
  Action action = decoder.accept("prefetch") ? prefetch(decoder, rank) : copy(decoder, rank);
  if (decoder.accept("L2::cache_hint"))
    decoder.source(64);
  return action;
}

} // namespace tilec::emulator
