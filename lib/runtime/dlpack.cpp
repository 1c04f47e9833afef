#include "runtime/dlpack.h"

#include "base/error.h"
#include "base/text.h"

namespace tilec {

tilec_argument fromDlpack(const DLTensor &tensor, const Parameter &parameter) {
  // Indexed by DType. Debian's DLPack header is older than the codes of bool and the small floats.
  constexpr std::array<uint8_t, dtypes.size()> codes{
      kDLFloat, kDLFloat, kDLBfloat, kDLInt,  kDLInt,  6,        kDLInt, kDLUInt, 10,
      12,       kDLInt,   kDLUInt,   kDLUInt, kDLUInt, kDLFloat, 14,     17};
  const auto [code, bits, lanes] = tensor.dtype;
  // A pair of e2m1, as in PyTorch's float4_e2m1fn_x2, is passed as its byte.
  const bool isPair = code == codes[TILEC_E2M1] && bits == 4 && lanes == 2;
  for (const DTypeInfo &info : dtypes)
    if (isPair ? info.dtype == TILEC_U8
               : code == codes[info.dtype] && bits == 8 * info.bytes && lanes == 1)
      return {static_cast<std::byte *>(tensor.data) + tensor.byte_offset, info.dtype, tensor.ndim,
              tensor.shape, tensor.strides};
  const std::string found = code <= kDLFloat && lanes == 1
                                ? "iuf"[code] + std::to_string(bits)
                                : bracketed(std::array<int, 3>{code, bits, lanes}) + " of DLPack";
  throw Error("argument '" + parameter.name + "' has dtype " + found + ", expected " +
              std::string(dtypes[parameter.dtype].name));
}

int ordinalOf(const DLTensor &tensor, const Parameter &parameter) {
  const auto [type, id] = tensor.device;
  if (type == kDLCPU || type == kDLCUDAHost)
    return -1;
  if ((type == kDLCUDA || type == kDLCUDAManaged) && id >= 0)
    return id;
  throw Error("argument '" + parameter.name + "' is on a DLPack device of type " +
              std::to_string(type) + ", which is neither the CPU nor a CUDA GPU");
}

std::string describeOrdinal(int ordinal) {
  return ordinal < 0 ? "the CPU" : "GPU " + std::to_string(ordinal);
}

} // namespace tilec
