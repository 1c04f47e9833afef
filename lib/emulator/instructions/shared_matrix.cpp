#include "emulator/instructions/shared_matrix.h"

#include "emulator/instructions/addressing.h"

namespace tilec::emulator {
namespace {

constexpr unsigned pieceBytes = 16;

/// In shared memory, padded e2m1 has its 16 values packed into the first half of each piece.
bool isPadded(const Type &type) { return type.format == paddedE2m1.format; }

/// The three byte counts are 14-bit fields in units of 16.
uint32_t bytesAt(uint64_t descriptor, unsigned bit) { return (descriptor >> bit & 0x3fff) * 16; }

Swizzle swizzleOf(uint64_t descriptor, SharedMatrix::Generation generation) {
  auto refuse = [&](const char *why) {
    fail("bad matrix descriptor ", hex(descriptor), ": ", why);
  };
  bool blackwell = generation == SharedMatrix::Blackwell;
  constexpr uint64_t byteCounts = 0x3fff'3fff'3fff, version = 1ULL << 46, baseOffset = 7ULL << 49;
  uint64_t fields = byteCounts | baseOffset | (blackwell ? version | 7ULL << 61 : 3ULL << 62);
  if (descriptor & ~fields)
    refuse("reserved bits are set");
  if (blackwell && !(descriptor & version))
    refuse("tcgen05 needs bit 46 set");
  unsigned code = descriptor >> 61;
  // The base offset only shifts the pattern of a swizzle.
  if (code != 0 && (descriptor & baseOffset))
    refuse("the emulator needs a base offset of 0; align the buffer to 8 rows of its swizzle");
  if (code == 1)
    return Swizzle::Span128Atom32;
  if (code % 2 != 0)
    refuse("there is no such swizzle");
  return std::array{Swizzle::None, Swizzle::Span128, Swizzle::Span64, Swizzle::Span32}[code / 2];
}

/// An address that is divided by 16 without being cut to 18 bits puts its rank into the LBO. That
/// shows when two CTAs run the same instruction, even where the layout does not read the LBO.
void checkForRank(Warp &warp, uint64_t descriptor) {
  unsigned rank = warp.cta.rank;
  auto [otherRank, other] =
      warp.cluster.descriptors
          .try_emplace({warp.pc, bytesAt(descriptor, 0)}, Cluster::SeenDescriptor{rank, descriptor})
          .first->second;
  uint64_t leak = uint64_t(rank) << (rankShift - 4), otherLeak = uint64_t(otherRank)
                                                                 << (rankShift - 4);
  bool differByRank =
      descriptor - leak == other - otherLeak || (descriptor | otherLeak) == (other | leak);
  if (descriptor != other && differByRank)
    fail("the CTA's rank leaks into a matrix descriptor: it is ", hex(descriptor), " here and ",
         hex(other), " in rank ", otherRank, "; cut the shared address to 18 bits first");
}

} // namespace

SharedMatrix::SharedMatrix(Warp &warp, uint64_t descriptor, Generation generation, Type type,
                           bool rowsContiguous)
    : warp(warp), rank(warp.cta.rank), start(bytesAt(descriptor, 0)),
      leadingOffset(bytesAt(descriptor, 16)), strideOffset(bytesAt(descriptor, 32)),
      swizzle(swizzleOf(descriptor, generation)), type(type), rowsContiguous(rowsContiguous) {
  if ((swizzle == Swizzle::Span128Atom32) != (rowsContiguous && type.is(tf32)))
    fail(
        "bad matrix descriptor ", hex(descriptor),
        ": an MN-major tf32 operand needs the swizzle with 32-byte atoms, and no other may use it");
  if (warp.cluster.size > 1)
    checkForRank(warp, descriptor);
}

SharedMatrix SharedMatrix::in(unsigned other) const {
  SharedMatrix moved = *this;
  moved.rank = other;
  return moved;
}

uint32_t SharedMatrix::offsetOf(unsigned row, unsigned k) const {
  unsigned span = spanOf(swizzle);
  if (!rowsContiguous) {
    unsigned byte = k * type.bits / 8;
    return row % 8 * span + row / 8 * strideOffset +
           (swizzle == Swizzle::None ? byte % span + byte / span * leadingOffset : byte);
  }
  unsigned byte = row * type.bits / 8, period = swizzle == Swizzle::Span128Atom32 ? 4 : 8;
  // Without a swizzle the two offsets trade roles.
  uint32_t alongRows = swizzle == Swizzle::None ? strideOffset : leadingOffset;
  uint32_t alongK = swizzle == Swizzle::None ? leadingOffset : strideOffset;
  return byte % span + byte / span * alongRows + k % period * span + k / period * alongK;
}

const uint32_t *SharedMatrix::piece(const Access &access, unsigned row, unsigned k) const {
  Location location{Space::Shared,
                    (rank << rankShift) + swizzled(start + offsetOf(row, k), swizzle)};
  return reinterpret_cast<const uint32_t *>(
      load(warp, access, location, isPadded(type) ? pieceBytes / 2 : pieceBytes));
}

void SharedMatrix::read(unsigned firstRow, unsigned rows, float *out, size_t rowStride,
                        size_t kStride) const {
  const Type stored = isPadded(type) ? scalar(e2m1) : type;
  unsigned perWord = 32 / stored.bits, perPiece = 8 * pieceBytes / type.bits;
  if (rowsContiguous && rows % perPiece != 0)
    fail("an MN-major operand of this type needs a multiple of ", perPiece, " rows, not ", rows);
  Access access = warp.access(Mmas);
  size_t step = rowsContiguous ? rowStride : kStride;
  unsigned depth = mmaDepth(type), wordsUsed = perPiece / perWord;
  for (unsigned row = 0; row < rows; row += rowsContiguous ? perPiece : 1)
    for (unsigned k = 0; k < depth; k += rowsContiguous ? 1 : perPiece) {
      const uint32_t *words = piece(access, firstRow + row, k);
      float *next = &out[row * rowStride + k * kStride];
      for (unsigned word = 0; word < wordsUsed; ++word)
        for (unsigned i = 0; i < perWord; ++i, next += step)
          *next = matrixElement(words[word], stored, i);
    }
}

} // namespace tilec::emulator
