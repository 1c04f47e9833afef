#include "tilec/runtime.h"

#include "runtime/error.h"
#include "runtime/kernel.h"

#include <sstream>

struct tilec_kernel {
  std::unique_ptr<tilec::Device> device;
  tilec::Kernel kernel;
};

namespace {

using tilec::Error;

thread_local std::string lastError;

/// No exception may cross into C.
template <typename Action>
tilec_status guarded(Action action) {
  try {
    action();
    return TILEC_OK;
  } catch (const std::exception &error) {
    lastError = error.what();
    return TILEC_ERROR;
  }
}

std::map<std::string, std::string> parseSelect(const std::string &text) {
  std::map<std::string, std::string> select;
  std::istringstream items(text);
  for (std::string item; std::getline(items, item, ',');) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos)
      throw Error("`select` takes name=value pairs, not '" + item + "'");
    select[item.substr(0, equals)] = item.substr(equals + 1);
  }
  return select;
}

const tilec::Kernel &kernelOf(const tilec_kernel *kernel, const char *function) {
  if (!kernel)
    throw Error(function + std::string(" needs a loaded kernel, not NULL"));
  return kernel->kernel;
}

template <typename Argument>
std::span<const Argument> spanOf(const Argument *arguments, int32_t count, const char *function) {
  if (count < 0 || (count > 0 && !arguments))
    throw Error(function + std::string(" needs an array of arguments and its length"));
  return {arguments, static_cast<size_t>(count)};
}

} // namespace

tilec_status tilec_load(const char *folder, const char *name, const char *select,
                        tilec_device device, tilec_kernel **kernel) {
  return guarded([&] {
    if (kernel)
      *kernel = nullptr;
    if (!folder || !kernel)
      throw Error("tilec_load needs a folder, and somewhere to put the kernel");
    const auto manifest = tilec::Manifest::find(folder, name ? name : "");
    std::unique_ptr<tilec::Device> opened = tilec::Device::open(device);
    tilec::Kernel loaded(*opened, folder, manifest, parseSelect(select ? select : ""));
    *kernel = new tilec_kernel{std::move(opened), std::move(loaded)};
  });
}

tilec_status tilec_launch(const tilec_kernel *kernel, const tilec_argument *arguments,
                          int32_t count, void *stream) {
  return guarded([&] {
    kernelOf(kernel, "tilec_launch").launch(spanOf(arguments, count, "tilec_launch"), stream);
  });
}

tilec_status tilec_workspace_size(const tilec_kernel *kernel, const tilec_argument *arguments,
                                  int32_t count, size_t *bytes) {
  return guarded([&, function = __func__] {
    if (!bytes)
      throw Error("tilec_workspace_size needs somewhere to put the size");
    *bytes = kernelOf(kernel, function).workspaceBytes(spanOf(arguments, count, function));
  });
}

tilec_status tilec_launch_with_workspace(const tilec_kernel *kernel,
                                         const tilec_argument *arguments, int32_t count,
                                         void *workspace, size_t workspace_bytes, void *stream) {
  return guarded([&, function = __func__] {
    kernelOf(kernel, function)
        .launch(spanOf(arguments, count, function), stream,
                {static_cast<std::byte *>(workspace), workspace ? workspace_bytes : 0});
  });
}

void tilec_unload(tilec_kernel *kernel) { delete kernel; }

const char *tilec_last_error(void) { return lastError.c_str(); }
