#include "tilec/npy.h"
#include "base/error.h"

extern "C" int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  using tilec::cli::NpyFile;
  const tilec::DType dtype = tilec::dtypes[size % tilec::dtypes.size()].dtype;
  std::string written;
  try {
    written = npyContents(NpyFile("fuzzed", {bytes, size}).as(dtype));
  } catch (const tilec::Error &) {
    return 0;
  }
  if (npyContents(NpyFile("rewritten", written).as(dtype)).size() != written.size())
    std::abort();
  return 0;
}
