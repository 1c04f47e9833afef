// The emulator's counterpart of cuTensorMapEncodeTiled.
#pragma once

#include "emulator/emulator.h"

namespace tilec::emulator {

/// Numbered as CUtensorMapDataType is.
enum class TensorElement : uint8_t {
  Uint8,
  Uint16,
  Uint32,
  Int32,
  Uint64,
  Int64,
  Float16,
  Float32,
  Float64,
  Bfloat16,
  Float32Ftz,
  /// Rounds to tf32 while loading.
  Tfloat32,
  Tfloat32Ftz,
  /// 16U4_ALIGN16B. A load puts each 16 values of 4 bits in the first half of 16 bytes.
  PaddedUint4 = 14
};

/// Numbered as CUtensorMapSwizzle is.
enum class Swizzle : uint8_t { None, Span32, Span64, Span128, Span128Atom32 };

/// Dimension 0 is the contiguous one. There is no interleaving, and element strides are 1.
struct TensorMap {
  TensorElement element = TensorElement::Uint8;
  Swizzle swizzle = Swizzle::None;
  /// Whether a load gives NaN instead of zero outside the tensor.
  bool fillsWithNan = false;
  uint32_t rank = 0;
  void *base = nullptr;
  std::array<uint64_t, 5> extents{};
  /// In bytes, of dimensions 1 and up.
  std::array<uint64_t, 4> strides{};
  std::array<uint32_t, 5> box{};
  /// Whether a copy faults unless the base lies in the buffer that it accesses.
  bool checksBase = true;
};

/// What a kernel receives, as a parameter or in global memory.
using EncodedTensorMap = std::array<std::byte, 128>;

/// Throws a Fault for a map that the driver would refuse.
EncodedTensorMap encodeTensorMap(const TensorMap &map);
/// Throws a Fault unless `bytes` are as encodeTensorMap left them.
TensorMap decodeTensorMap(const EncodedTensorMap &bytes);

/// What an element takes up in shared memory.
unsigned bytesOf(TensorElement element);

/// The bytes of a row over which a swizzle permutes; 16 for none.
constexpr unsigned spanOf(Swizzle swizzle) {
  return swizzle == Swizzle::Span128Atom32 ? 128 : 16U << unsigned(swizzle);
}

/// A swizzle acts on the whole shared address, not on the offset into a buffer.
constexpr uint32_t swizzled(uint32_t address, Swizzle swizzle) {
  if (swizzle == Swizzle::Span128Atom32)
    return address ^ (address >> 7 & 3) << 5;
  return address ^ (address >> 7 & (spanOf(swizzle) / 16 - 1)) << 4;
}

} // namespace tilec::emulator
