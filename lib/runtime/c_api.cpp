#include "tilec/dlpack.h"

#include "base/error.h"
#include "runtime/bundle.h"
#include "runtime/dlpack.h"
#include "runtime/loaded_variant.h"

#include <sstream>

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

std::span<std::byte> workspaceOf(void *workspace, size_t bytes) {
  return {static_cast<std::byte *>(workspace), workspace ? bytes : 0};
}

std::pmr::vector<tilec_argument>
argumentsOf(const tilec_kernel &kernel, std::span<const DLTensor> tensors, tilec::Arena &arena) {
  const std::vector<tilec::Parameter> &parameters = kernel.kernel.parameters();
  // Too few or too many are left for the launch to refuse.
  std::pmr::vector<tilec_argument> arguments(tensors.size(), &arena);
  for (size_t i = 0; i < std::min(tensors.size(), parameters.size()); ++i) {
    const tilec::Parameter &parameter = parameters[i];
    const bool isScalar = parameter.kind == tilec::Parameter::Kind::Scalar;
    const int found = tilec::ordinalOf(tensors[i], parameter);
    if (const int expected = isScalar ? -1 : kernel.device->ordinal(); found != expected)
      throw Error("argument '" + parameter.name + "' is on " + tilec::describeOrdinal(found) +
                  ", expected " + tilec::describeOrdinal(expected));
    arguments[i] = tilec::fromDlpack(tensors[i], parameter);
  }
  return arguments;
}

/// Never freed, since a thread may launch until the process ends.
tilec::Bundle &bundleOf(tilec_embedded &embedded) {
  const std::atomic_ref<void *> state(embedded.state);
  if (!state.load()) {
    std::map<std::string, std::string> files;
    for (const tilec_file &file : std::span(embedded.files, embedded.count))
      files[file.name].assign(file.bytes, file.bytes + file.size);
    const char *name = embedded.files[0].name;
    tilec::Manifest manifest = tilec::Manifest::parse(files[name], name);
    auto *bundle = new tilec::Bundle(std::move(manifest), "", std::move(files));
    if (void *none = nullptr; !state.compare_exchange_strong(none, bundle))
      delete bundle;
  }
  return *static_cast<tilec::Bundle *>(state.load());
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
                workspaceOf(workspace, workspace_bytes));
  });
}

tilec_status tilec_launch_dlpack(const tilec_kernel *kernel, const DLTensor *tensors, int32_t count,
                                 void *workspace, size_t workspace_bytes, void *stream) {
  return guarded([&, function = __func__] {
    tilec::Arena arena;
    const tilec::Kernel &loaded = kernelOf(kernel, function);
    loaded.launch(argumentsOf(*kernel, spanOf(tensors, count, function), arena), stream,
                  workspaceOf(workspace, workspace_bytes));
  });
}

tilec_status tilec_workspace_size_dlpack(const tilec_kernel *kernel, const DLTensor *tensors,
                                         int32_t count, size_t *bytes) {
  return guarded([&, function = __func__] {
    if (!bytes)
      throw Error("tilec_workspace_size_dlpack needs somewhere to put the size");
    tilec::Arena arena;
    const tilec::Kernel &loaded = kernelOf(kernel, function);
    *bytes = loaded.workspaceBytes(argumentsOf(*kernel, spanOf(tensors, count, function), arena));
  });
}

tilec_status tilec_get_embedded(tilec_embedded *embedded, tilec_device device,
                                const tilec_kernel **kernel) {
  return guarded([&] {
    if (kernel)
      *kernel = nullptr;
    if (!embedded || embedded->count == 0 || !kernel)
      throw Error("an embedded kernel needs its files, and somewhere to put the kernel");
    const uint64_t key = device == TILEC_GPU ? tilec::currentContextId() : ~uint64_t{device};
    *kernel = &bundleOf(*embedded).on(key, [&] { return tilec::Device::open(device); });
  });
}

int64_t tilec_arithmetic(const char *name, int64_t left, int64_t right) {
  return tilec::applyOperator(name, left, right).value_or(0);
}

void tilec_unload(tilec_kernel *kernel) { delete kernel; }

const char *tilec_last_error(void) { return lastError.c_str(); }
