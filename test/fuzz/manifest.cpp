#include "runtime/manifest.h"
#include "base/error.h"

using namespace tilec;

/// Binds arguments whose every extent is 4, which takes the checks of a launch past the ranks.
static void bind(const Signature &signature) try {
  static std::array<float, 1> data;
  std::vector<std::vector<int64_t>> shapes;
  std::vector<tilec_argument> arguments;
  for (const Parameter &parameter : signature.parameters) {
    const std::vector<int64_t> &shape = shapes.emplace_back(parameter.shape.size(), 4);
    arguments.push_back(
        {data.data(), parameter.dtype, static_cast<int32_t>(shape.size()), shape.data(), nullptr});
  }
  signature.bind(arguments);
} catch (const Error &) {
  return;
}

extern "C" int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  Manifest manifest;
  try {
    manifest = Manifest::parse({bytes, size}, "fuzzed");
  } catch (const Error &) {
    return 0;
  }
  if (Manifest::parse(manifest.json(), "rewritten").json() != manifest.json())
    std::abort();
  for (const Variant &variant : manifest.variants)
    bind(variant.signature);
  return 0;
}
