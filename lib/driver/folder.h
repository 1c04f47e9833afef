#pragma once

#include "driver/variant.h"

namespace tilec {

/// Adds variants to a compiled folder, and gives its new manifest. They replace those for the same
/// target, sizes and options, and `remark` hears of any that go because `source` has changed.
/// Throws Error rather than replace a user's file, or the variants of another kernel file.
Manifest addToFolder(const std::filesystem::path &folder, const std::filesystem::path &source,
                     const std::string &kernel, ArrayRef<CompiledVariant> added,
                     function_ref<void(const std::string &)> remark);

} // namespace tilec
