// The emulator for ctypes. Each function gives the message of its Fault, or null.
#include "emulator/emulator.h"
#include "emulator/tensor_map.h"

#include <algorithm>
#include <string>
#include <vector>

using namespace tilec::emulator;

namespace {

template <class Body>
const char *faultOf(Body body) {
  thread_local std::string message;
  try {
    body();
    return nullptr;
  } catch (const Fault &fault) {
    message = fault.what();
    return message.c_str();
  }
}

Extents extentsOf(const uint64_t *words) {
  return {uint32_t(words[0]), uint32_t(words[1]), uint32_t(words[2])};
}

} // namespace

extern "C" const char *launch(const char *ptx, const char *entry, const uint64_t *grid,
                              const uint64_t *cluster, uint32_t threads, uint32_t sharedBytes,
                              void *const *parameters, uint32_t parameterCount,
                              std::byte *const *buffers, const uint64_t *sizes,
                              uint32_t bufferCount, uint32_t seed) {
  std::vector<std::span<std::byte>> memory(bufferCount);
  for (uint32_t i = 0; i < bufferCount; ++i)
    memory[i] = {buffers[i], sizes[i]};
  return faultOf([&] {
    Program(ptx).launch(entry,
                        {.grid = extentsOf(grid),
                         .cluster = cluster ? std::optional(extentsOf(cluster)) : std::nullopt,
                         .threads = threads,
                         .dynamicSharedBytes = sharedBytes,
                         .parameters = {parameters, parameterCount},
                         .memory = memory,
                         .seed = seed});
  });
}

extern "C" const char *encode(EncodedTensorMap *encoded, uint32_t element, uint32_t swizzle,
                              uint32_t fillsWithNan, uint32_t rank, void *base,
                              const uint64_t *extents, const uint64_t *strides,
                              const uint64_t *box) {
  TensorMap map{TensorElement(element), Swizzle(swizzle), fillsWithNan != 0, rank, base};
  std::copy_n(extents, rank, map.extents.begin());
  std::copy_n(strides, std::max(rank, 1U) - 1, map.strides.begin());
  std::copy_n(box, rank, map.box.begin());
  return faultOf([&] { *encoded = encodeTensorMap(map); });
}
