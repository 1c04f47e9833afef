// Compiles a kernel's variants one at a time, as calls come to need them.
#pragma once

#include "runtime/manifest.h"
#include "tilec/compiler.h"

namespace tilec {

struct DeferredVariant {
  /// What a launch needs to tell that a call is for it, and its config. It has no launches.
  Variant placeholder;
  /// The kernel as it was traced, so that later changes to its files cannot reach this variant.
  std::string ir;
};

struct PartlyCompiled : Compiled {
  /// In the order in which a launch tries them.
  std::vector<DeferredVariant> deferred;
};

/// Like `compile`, but of each target it compiles only the aligned variant for large problems.
PartlyCompiled compileFirst(const std::filesystem::path &file, const CompileOptions &options);

/// Gives a folder with that variant alone, which lacks its conditions. Throws CompileError.
Compiled compileDeferred(const DeferredVariant &variant, std::function<bool()> interrupted);

} // namespace tilec
