#include "config/target.h"

#include "runtime/error.h"
#include "runtime/text.h"

namespace tilec {

const Target &Target::named(const std::string &name) {
  static const Target targets[] = {
      {.arch = "sm_100a", .sharedBytes = 227 << 10, .smCount = 148, .nativeMma = "tcgen05"},
      {.arch = "sm_100f", .sharedBytes = 227 << 10, .smCount = 148, .nativeMma = "tcgen05"},
      {.arch = "sm_120", .sharedBytes = 99 << 10, .smCount = 170, .hasSetmaxnreg = false},
      {.arch = "sm_90a", .sharedBytes = 227 << 10, .smCount = 132, .nativeMma = "wgmma"},
      {.arch = "sm_80",
       .sharedBytes = 163 << 10,
       .smCount = 108,
       .hasTma = false,
       .hasSetmaxnreg = false,
       .hasStmatrix = false,
       .overlapsLaunches = false}};
  for (const Target &target : targets)
    if (target.arch == name || target.arch == name + "a")
      return target;
  throw Error("unknown target '" + name + "'; the targets are " +
              commaSeparated(targets, [](const Target &target) { return target.arch; }));
}

int64_t Target::sharedBytesFor(int64_t ctas) const {
  constexpr int64_t reservedForEach = 1024;
  return (sharedBytes + reservedForEach) / ctas - reservedForEach;
}

} // namespace tilec
