// What several commands need.
#pragma once

#include "arguments.h"
#include "runtime/device.h"

namespace tilec::cli {

/// Where nothing names a target, and no GPU has a say.
inline constexpr const char *defaultArch = "sm_100a";

/// Remarks go to standard error.
Program trace(const Options &options, const Inputs &inputs, bool remarks = true);

/// The target that was named, if one was.
std::string namedArch(const Options &options);
/// Of the variants by size, it makes only the one that `sizes` get.
Build buildFor(const Options &options, const Device &device, const Sizes &sizes);

std::vector<tilec_argument> onHost(std::vector<Array> &arrays);

/// "matmul (M=200, N=200, K=200)".
std::string describe(const Program &program, const Sizes &sizes);

} // namespace tilec::cli
