#include "emulator/instructions/bulk_geometry.h"

#include <algorithm>
#include <cstring>

namespace tilec::emulator {
namespace {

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

} // namespace

uint32_t Piece::checkWhole(uint32_t size) {
  if (size % bytes != 0)
    fail("a bulk copy moves a multiple of 16 bytes, not ", size);
  return size;
}

BulkMode::BulkMode(Decoder &decoder, bool loads) {
  if (!decoder.accept("tensor"))
    return;
  decoder.accept("tile");
  listsRows = decoder.accept(loads ? "tile::gather4" : "tile::scatter4");
  rank = decoder.expectOneOf({"1d", "2d", "3d", "4d", "5d"})[0] - '0';
  if (listsRows && rank != 2)
    fail("gather4 and scatter4 need a tensor of rank 2, not ", rank);
}

Geometry::Geometry(Decoder &decoder, BulkMode mode, bool loads, Space space)
    : mode(mode), loads(loads), space(space) {
  if (loads)
    shared = decoder.address();
  if (mode.rank > 0)
    std::tie(global, coordinates) = decoder.addressWithCoordinates(mode.coordinates());
  else
    global = decoder.address();
  if (!loads)
    shared = decoder.address();
  if (mode.rank == 0)
    size = decoder.source(32);
}

Plan Geometry::plan(Warp &warp, unsigned lane) const {
  return mode.rank == 0 ? planRange(warp, lane) : planBox(warp, lane);
}

Plan Geometry::planRange(Warp &warp, unsigned lane) const {
  uint32_t first = locateShared(warp, shared, lane, Piece::bytes, space),
           bytes = warp.read(size, lane);
  uint64_t base = locate(warp, Space::Global, global, lane, Piece::bytes).address;
  warp.cta.checkSharedBounds(first, Piece::checkWhole(bytes));
  Plan plan;
  plan.first = first;
  for (uint32_t offset = 0; offset < bytes; offset += Piece::bytes)
    plan.pieces.push_back({first + offset, base + offset, Piece::bytes});
  return plan;
}

TensorMap Geometry::readMap(Warp &warp, unsigned lane) const {
  Location location = locate(warp, Space::Generic, global, lane, 64);
  if (location.space != Space::Global && location.space != Space::Parameter)
    fail("a tensor map must be in global, constant or parameter memory");
  EncodedTensorMap bytes;
  for (uint32_t offset = 0; offset < bytes.size();
       offset += Piece::bytes, location.address += Piece::bytes)
    std::memcpy(&bytes[offset], load(warp, warp.access(), location, Piece::bytes), Piece::bytes);
  TensorMap map = decodeTensorMap(bytes);
  if (map.rank != mode.rank)
    fail("the tensor map has rank ", map.rank, ", and the copy ", mode.rank);
  if (mode.listsRows && map.box[1] != 1)
    fail("gather4 and scatter4 need a box of one row, not ", map.box[1]);
  if (map.element == TensorElement::PaddedUint4 && !loads)
    fail("a tensor map of padded 4-bit elements is for loads only");
  return map;
}

Plan Geometry::planBox(Warp &warp, unsigned lane) const {
  Plan plan{0, {}, readMap(warp, lane)};
  const TensorMap &map = plan.map;
  std::array<int64_t, 5> start{};
  for (unsigned i = 0; i < coordinates.size(); ++i) {
    start[i] = int32_t(warp.read(coordinates[i], lane));
    if (start[i] < 0 && !loads)
      fail("a TMA store may not start at a negative coordinate, and coordinate ", i, " is ",
           start[i]);
  }
  uint64_t rows = mode.listsRows ? 4 : 1;
  for (unsigned i = 1; i < map.rank; ++i)
    rows *= map.box[i];
  int64_t element = bytesOf(map.element), firstByte = start[0] * element;
  if (firstByte % Piece::bytes != 0)
    fail("misaligned TMA copy: the inner coordinate ", start[0], " is ", firstByte,
         " bytes into its row, not a multiple of 16");
  uint32_t rowBytes = map.box[0] * element, pitch = std::max(rowBytes, spanOf(map.swizzle));
  uint32_t first = plan.first = locateShared(warp, shared, lane, 128, space);
  warp.cta.checkSharedBounds(first, rows * pitch);

  int isPadded = plan.packedBytes() < Piece::bytes;
  for (uint32_t row = 0; row < rows; ++row) {
    auto address = reinterpret_cast<uintptr_t>(map.base);
    bool rowInside = true;
    for (uint32_t i = 1, rest = row; i < map.rank; rest /= map.box[i++]) {
      uint64_t index = mode.listsRows ? start[1 + row] : start[i] + rest % map.box[i];
      rowInside &= index < map.extents[i];
      address += index * map.strides[i - 1];
    }
    for (uint32_t offset = 0; offset < rowBytes; offset += Piece::bytes) {
      int64_t byte = firstByte + offset, left = int64_t(map.extents[0]) * element - byte;
      uint32_t inside = rowInside && byte >= 0 ? std::clamp<int64_t>(left, 0, Piece::bytes) : 0;
      plan.pieces.push_back({swizzled(first + row * pitch + offset, map.swizzle),
                             address + (byte >> isPadded), inside >> isPadded});
    }
  }
  if (map.checksBase)
    checkBase(plan, warp.cluster.global);
  return plan;
}

} // namespace tilec::emulator
