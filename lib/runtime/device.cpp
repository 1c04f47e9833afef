#include "runtime/device.h"

#include "base/error.h"

namespace tilec {

std::unique_ptr<Device> Device::open(tilec_device kind) {
  if (kind == TILEC_GPU)
    return openGpu();
  if (kind == TILEC_EMULATOR)
    return openEmulator();
  throw Error("the device must be TILEC_GPU or TILEC_EMULATOR, not " + std::to_string(kind));
}

} // namespace tilec
