#include "emulator/tensor_map.h"

#include "emulator/message.h"

#include <cstring>

namespace tilec::emulator {
namespace {

constexpr size_t checksumOffset = sizeof(EncodedTensorMap) - sizeof(size_t);
static_assert(sizeof(TensorMap) <= checksumOffset);

size_t checksumOf(const EncodedTensorMap &bytes) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char *>(bytes.data()), checksumOffset});
}

template <class... Parts>
void require(bool holds, Parts... rule) {
  if (!holds)
    fail("the driver would refuse this tensor map: ", rule...);
}

void validatePadded(const TensorMap &map) {
  require(map.box[0] == 128 && map.extents[0] % 128 == 0,
          "padded 4-bit elements need an inner box of 128, and an extent that is a multiple of it");
  auto offsets = reinterpret_cast<uintptr_t>(map.base);
  for (unsigned i = 1; i < map.rank; ++i)
    offsets |= map.strides[i - 1];
  require(offsets % 32 == 0, "padded 4-bit elements need a base and strides aligned to 32 bytes");
}

void validate(const TensorMap &map) {
  require(map.element <= TensorElement::Tfloat32Ftz || map.element == TensorElement::PaddedUint4,
          "the element type is unknown");
  require(map.swizzle <= Swizzle::Span128Atom32, "the swizzle is unknown");
  require(map.rank >= 1 && map.rank <= 5, "the rank must be from 1 to 5, not ", map.rank);
  require(reinterpret_cast<uintptr_t>(map.base) % 16 == 0, "the base must be 16-byte aligned");
  for (unsigned i = 0; i < map.rank; ++i) {
    require(map.extents[i] >= 1 && map.extents[i] <= 1ULL << 32, "extent ", i,
            " must be from 1 to 2^32, not ", map.extents[i]);
    require(map.box[i] >= 1 && map.box[i] <= 256, "box extent ", i, " must be from 1 to 256, not ",
            map.box[i]);
  }
  for (unsigned i = 1; i < map.rank; ++i)
    require(map.strides[i - 1] % 16 == 0 && map.strides[i - 1] < 1ULL << 40, "stride ", i,
            " must be a multiple of 16 bytes below 2^40, not ", map.strides[i - 1]);
  unsigned rowBytes = map.box[0] * bytesOf(map.element);
  require(rowBytes % 16 == 0, "a row of the box must be a multiple of 16 bytes, not ", rowBytes);
  require(map.swizzle == Swizzle::None || rowBytes <= spanOf(map.swizzle), "a row of the box has ",
          rowBytes, " bytes, and the swizzle spans ", spanOf(map.swizzle));
  require(!map.fillsWithNan ||
              (map.element >= TensorElement::Float16 && map.element != TensorElement::PaddedUint4),
          "integers have no NaN to fill with");
  if (map.element == TensorElement::PaddedUint4)
    validatePadded(map);
}

} // namespace

unsigned bytesOf(TensorElement element) {
  constexpr unsigned sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  return element == TensorElement::PaddedUint4 ? 1 : sizes[unsigned(element)];
}

EncodedTensorMap encodeTensorMap(const TensorMap &map) {
  validate(map);
  EncodedTensorMap bytes{};
  std::memcpy(bytes.data(), &map, sizeof(map));
  size_t checksum = checksumOf(bytes);
  std::memcpy(&bytes[checksumOffset], &checksum, sizeof(checksum));
  return bytes;
}

TensorMap decodeTensorMap(const EncodedTensorMap &bytes) {
  size_t checksum = 0;
  std::memcpy(&checksum, &bytes[checksumOffset], sizeof(checksum));
  if (checksum != checksumOf(bytes))
    fail("the tensor map is corrupt, or the address is not that of one");
  TensorMap map;
  std::memcpy(&map, bytes.data(), sizeof(map));
  return map;
}

} // namespace tilec::emulator
