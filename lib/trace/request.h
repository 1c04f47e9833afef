// What the driver and a traced kernel's process agree on.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace tilec::trace {

/// Tracing takes milliseconds, so this stops only a kernel file that has run away.
inline constexpr unsigned traceSeconds = 10;

/// The process takes three paths: this, as CBOR; where to write the IR; and where to write an
/// error.
struct Request {
  /// May be empty if the file has one kernel.
  std::string kernel;
  /// Sizes and options, from `--set`.
  std::map<std::string, std::string> settings;
  /// The shapes of arguments at hand, which fix the sizes that they reveal.
  std::map<std::string, std::vector<int64_t>> shapes;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kernel, settings, shapes)

} // namespace tilec::trace
