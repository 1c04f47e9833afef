#pragma once

#include "runtime/manifest.h"

namespace tilec {

/// The text of `NAME.h`: C99 that documents the kernel's arguments and defines its launchers. That
/// of an embedded kernel also declares `NAME_get`. The manifest must have a variant.
std::string cHeader(const Manifest &manifest, bool isEmbedded = false);

/// The text of `NAME.c`, which holds the kernel's files in `folder` and defines `NAME_get`.
std::string cSource(const Manifest &manifest, const std::filesystem::path &folder);

} // namespace tilec
