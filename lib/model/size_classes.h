// Divides the calls of a kernel with dynamic sizes into a few classes, each with its own config.
#pragma once

#include "model/search.h"

namespace tilec::model {

struct SizeClass {
  /// A call is in the first class whose conditions all hold.
  std::vector<Expression> conditions;
  /// The dynamic sizes for which its config is chosen.
  Sizes typical;
};

/// The last class has no conditions, and is for large problems.
std::vector<SizeClass> sizeClassesOf(const Search &search);

} // namespace tilec::model
