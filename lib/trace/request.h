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
  /// What to take tunables for if the kernel needs their values, in place of their first choices.
  std::map<std::string, int64_t> tunables;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kernel, settings, shapes, tunables)

} // namespace tilec::trace
