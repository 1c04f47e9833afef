#include "emulator/instructions/shared_matrix.h"

#include "emulator/instructions/addressing.h"

namespace tilec::emulator {
namespace {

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
  if (descriptor & baseOffset)
    refuse("the emulator needs a base offset of 0; align the buffer to 8 rows of its swizzle");
  unsigned code = descriptor >> 61;
  if (code == 1)
    return Swizzle::Span128Atom32;
  if (code % 2 != 0)
    refuse("there is no such swizzle");
  return std::array{Swizzle::None, Swizzle::Span128, Swizzle::Span64, Swizzle::Span32}[code / 2];
}

} // namespace

SharedMatrix::SharedMatrix(uint64_t descriptor, Generation generation, FloatFormat format,
                           bool rowsContiguous)
    : start(bytesAt(descriptor, 0)), leadingOffset(bytesAt(descriptor, 16)),
      strideOffset(bytesAt(descriptor, 32)), swizzle(swizzleOf(descriptor, generation)),
      format(format), rowsContiguous(rowsContiguous) {
  if ((swizzle == Swizzle::Span128Atom32) != (rowsContiguous && format == tf32))
    fail(
        "bad matrix descriptor ", hex(descriptor),
        ": an MN-major tf32 operand needs the swizzle with 32-byte atoms, and no other may use it");
}

uint32_t SharedMatrix::offsetOf(unsigned row, unsigned k) const {
  unsigned span = spanOf(swizzle), element = format.bits() / 8;
  if (!rowsContiguous) {
    unsigned byte = k * element;
    return row % 8 * span + row / 8 * strideOffset +
           (swizzle == Swizzle::None ? byte % span + byte / span * leadingOffset : byte);
  }
  unsigned byte = row * element, period = swizzle == Swizzle::Span128Atom32 ? 4 : 8;
  // Without a swizzle the two offsets trade roles.
  uint32_t alongRows = swizzle == Swizzle::None ? strideOffset : leadingOffset;
  uint32_t alongK = swizzle == Swizzle::None ? leadingOffset : strideOffset;
  return byte % span + byte / span * alongRows + k % period * span + k / period * alongK;
}

void SharedMatrix::read(Warp &warp, unsigned firstRow, unsigned rows, float *out, size_t rowStride,
                        size_t kStride) const {
  // No swizzle breaks up 16 contiguous bytes.
  constexpr unsigned pieceBytes = 16;
  unsigned perWord = 32 / format.bits(), perPiece = pieceBytes / 4 * perWord;
  if (rowsContiguous && rows % perPiece != 0)
    fail("an MN-major operand of this type needs a multiple of ", perPiece, " rows, not ", rows);
  Access access = warp.access(Mmas);
  size_t step = rowsContiguous ? rowStride : kStride;
  for (unsigned row = 0; row < rows; row += rowsContiguous ? perPiece : 1)
    for (unsigned k = 0; k < mmaDepth(format); k += rowsContiguous ? 1 : perPiece) {
      Location piece{Space::Shared, swizzled(start + offsetOf(firstRow + row, k), swizzle)};
      const auto *words = reinterpret_cast<const uint32_t *>(load(warp, access, piece, pieceBytes));
      float *next = &out[row * rowStride + k * kStride];
      for (unsigned word = 0; word < pieceBytes / 4; ++word)
        for (unsigned i = 0; i < perWord; ++i, next += step)
          *next = matrixElement(words[word], format, i);
    }
}

} // namespace tilec::emulator
