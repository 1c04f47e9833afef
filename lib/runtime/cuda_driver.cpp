#include "runtime/cuda_driver.h"

#include "runtime/error.h"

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

void fail(std::string_view action, int status) {
  const auto describe = [&](const char *function) -> std::string {
    const char *text = nullptr;
    Function<int, const char **>(function).unchecked(status, &text);
    return text ? text : "error " + std::to_string(status);
  };
  throw Error(std::string(action) + " failed: " + describe("cuGetErrorString") + " (" +
              describe("cuGetErrorName") + ")");
}

const Driver &Driver::get() {
  static const Driver driver;
  return driver;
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
