#include "runtime/cuda_driver.h"

#include "base/error.h"

#include <atomic>
#include <dlfcn.h>

namespace tilec::cuda {

void *findFunction(const char *name) {
  // Never closed: the driver's threads outlive any one use of it.
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Error(std::string("no NVIDIA driver is installed (") + dlerror() + ")");
  void *function = dlsym(library, name);
  if (!function)
    throw Error(std::string("the NVIDIA driver is too old: it lacks ") + name);
  return function;
}

void fail(std::string_view action, int status, std::string_view advice) {
  const auto describe = [&](const char *function) -> std::string {
    const char *text = nullptr;
    Function<int, const char **>(function).unchecked(status, &text);
    return text ? text : "error " + std::to_string(status);
  };
  throw Error(std::string(action) + " failed: " + describe("cuGetErrorString") + " (" +
              describe("cuGetErrorName") + ")" + std::string(advice));
}

std::string spellVersion(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

int supportedVersion() {
  int version = 0;
  Function<int *>{"cuDriverGetVersion"}(&version);
  if (version < 12000)
    throw Error("the NVIDIA driver is too old: it is for CUDA " + spellVersion(version) +
                ", and tilec needs driver 580 or later, or 525 for cubins from CUDA 12's ptxas");
  return version;
}

const Driver &Driver::get() {
  // The guard of a plain static would stay locked in a child that is forked while it is held.
  static std::atomic<const Driver *> shared = nullptr;
  if (const Driver *found = shared)
    return *found;
  // An old driver lacks some of the functions, and its version says more than their names.
  supportedVersion();
  auto opened = std::make_unique<const Driver>();
  const Driver *first = nullptr;
  return shared.compare_exchange_strong(first, opened.get()) ? *opened.release() : *first;
}

std::shared_ptr<void> own(Handle handle, const Function<Handle> &destroy) {
  const Driver &driver = Driver::get();
  Handle context = nullptr;
  driver.contextGetCurrent(&context);
  // Failures are ignored: after a fault, or at exit, the context has taken its handles with it.
  return {handle, [&driver, destroy, context](Handle owned) {
            if (driver.contextPush.unchecked(context) != 0)
              return;
            destroy.unchecked(owned);
            Handle popped = nullptr;
            driver.contextPop.unchecked(&popped);
          }};
}

} // namespace tilec::cuda
