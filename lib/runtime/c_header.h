#pragma once

#include "runtime/manifest.h"

namespace tilec {

/// The text of `NAME.h`: C99 that documents the kernel's arguments and defines `NAME_launch`.
/// The manifest must have a variant.
std::string cHeader(const Manifest &manifest);

} // namespace tilec
