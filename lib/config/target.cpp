#include "config/target.h"

#include "base/error.h"
#include "base/text.h"

namespace tilec {

/// Takes from `target` what came with compute capability 9.0.
static Target beforeHopper(Target target) {
  target.hasTma = target.hasClusters = target.hasSetmaxnreg = target.hasStmatrix = false;
  target.hasIntegerToBf16 = target.hasPackedAtomics = target.overlapsLaunches = false;
  return target;
}

const Target &Target::named(const std::string &name) {
  static const Target targets[] = {
      {.arch = "sm_100a",
       .sharedBytes = 227 << 10,
       .smCount = 148,
       .asyncMma = "tcgen05",
       .hasFp4Casts = true},
      {.arch = "sm_100f",
       .relative = "sm_100a",
       .sharedBytes = 227 << 10,
       .smCount = 148,
       .asyncMma = "tcgen05",
       .hasAsyncIntegerMma = false,
       .hasFp4Casts = true,
       .hasFastF64 = false},
      {.arch = "sm_120f",
       .relative = "sm_120",
       .sharedBytes = 99 << 10,
       .smCount = 170,
       .warpsPerSm = 48,
       .hasFp4Casts = true,
       .hasFastF64 = false},
      {.arch = "sm_120",
       .sharedBytes = 99 << 10,
       .smCount = 170,
       .warpsPerSm = 48,
       .hasSetmaxnreg = false,
       .hasFastF64 = false},
      {.arch = "sm_90a", .sharedBytes = 227 << 10, .smCount = 132, .asyncMma = "wgmma"},
      beforeHopper({.arch = "sm_89",
                    .relative = "sm_86",
                    .sharedBytes = 99 << 10,
                    .smCount = 128,
                    .warpsPerSm = 48,
                    .hasFastF64 = false}),
      beforeHopper({.arch = "sm_86",
                    .relative = "sm_80",
                    .sharedBytes = 99 << 10,
                    .smCount = 82,
                    .warpsPerSm = 48,
                    .hasFp8Casts = false,
                    .hasFastF64 = false}),
      beforeHopper(
          {.arch = "sm_80", .sharedBytes = 163 << 10, .smCount = 108, .hasFp8Casts = false})};
  for (const Target &target : targets)
    if (target.arch == name || target.arch == name + "a")
      return target;
  throw Error("unknown target '" + name + "'; the targets are " +
              commaSeparated(targets, [](const Target &target) { return target.arch; }));
}

std::vector<std::string> Target::lineage() const {
  std::vector<std::string> names{arch};
  while (!named(names.back()).relative.empty())
    names.push_back(named(names.back()).relative);
  return names;
}

int64_t Target::sharedBytesFor(int64_t ctas) const {
  constexpr int64_t reservedForEach = 1024;
  return (sharedBytes + reservedForEach) / ctas - reservedForEach;
}

} // namespace tilec
