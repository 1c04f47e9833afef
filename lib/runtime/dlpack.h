#pragma once

#include "base/signature.h"

#include <dlpack/dlpack.h>

namespace tilec {

/// Throws Error, naming the parameter, for a dtype that no kernel takes.
tilec_argument fromDlpack(const DLTensor &tensor, const Parameter &parameter);

/// As `Device::ordinal` numbers it. Throws Error unless it is the CPU or a CUDA device.
int ordinalOf(const DLTensor &tensor, const Parameter &parameter);

/// "the CPU", "GPU 1".
std::string describeOrdinal(int ordinal);

} // namespace tilec
