#pragma once

#include "dialects/hlgpu/dialect.h"
#include "runtime/manifest.h"

namespace tilec {

/// For people: what a launch uses, and how each of its accesses and dots was lowered and why.
std::string explainLaunch(hlgpu::LaunchOp op, const Launch &launch, const std::string &time);

} // namespace tilec
