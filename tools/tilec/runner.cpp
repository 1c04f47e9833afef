#include "runner.h"

namespace tilec::cli {

std::unique_ptr<Device> openDevice(DeviceChoice choice, const std::string &arch) {
  if (choice == DeviceChoice::Gpu)
    return Device::open(TILEC_GPU);
  if (choice == DeviceChoice::Best) {
    try {
      if (std::unique_ptr<Device> gpu = Device::open(TILEC_GPU);
          gpu->canRun(arch.empty() ? gpu->arch() : arch))
        return gpu;
    } catch (const Error &) {
      return Device::open(TILEC_EMULATOR);
    }
  }
  return Device::open(TILEC_EMULATOR);
}

Runner::Runner(Device &device, const std::filesystem::path &folder, const Manifest &manifest,
               const std::map<std::string, std::string> &select, const Signature &signature,
               std::vector<Array> &arrays)
    : device(device), kernel(device, folder, manifest, select), signature(signature),
      arrays(arrays) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    tilec_argument &argument = arguments.emplace_back(arrays[i].argument());
    if (signature.parameters[i].kind != Parameter::Kind::Scalar)
      argument.data = memory.emplace_back(device.upload(arrays[i].bytes)).get();
  }
  if (size_t bytes = kernel.workspaceBytes(arguments)) {
    // A NaN in every float dtype, so that reading unwritten scratch shows.
    std::vector<std::byte> poison(bytes, std::byte{0xff});
    workspace = {static_cast<std::byte *>(memory.emplace_back(device.upload(poison)).get()), bytes};
  }
}

void Runner::run() {
  kernel.launch(arguments, nullptr, workspace);
  for (size_t i = 0; i < arrays.size(); ++i)
    if (signature.parameters[i].isWritten())
      device.download(arguments[i].data, arrays[i].bytes);
}

double Runner::microseconds() {
  return device.time([&](void *stream) { kernel.launch(arguments, stream, workspace); });
}

} // namespace tilec::cli
