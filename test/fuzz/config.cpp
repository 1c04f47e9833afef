#include "config/config.h"
#include "base/error.h"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  std::string written;
  try {
    written = tilec::Config::parse({bytes, size}).json();
  } catch (const tilec::Error &) {
    return 0;
  }
  if (tilec::Config::parse(written).json() != written)
    std::abort();
  return 0;
}
