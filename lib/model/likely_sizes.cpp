#include "model/likely_sizes.h"

#include "base/error.h"

#include <algorithm>
#include <utility>

namespace tilec::model {

std::vector<SizeRole> rolesOf(const Sketch &sketch) {
  std::set<std::string> counts, lengths;
  for (const Launch &launch : sketch.launches) {
    for (const Loop &loop : launch.body.loops) {
      for (const Expression &count : loop.counts) {
        const bool isTiled = count.name == "cdiv" && count.operands.size() == 2 &&
                             count.operands[1] != Expression::constant(1);
        std::set<std::string> read;
        count.collectSizes(read);
        (isTiled || loop.parent >= 0 ? lengths : counts).insert(read.begin(), read.end());
      }
    }
  }
  std::vector<SizeRole> roles;
  roles.reserve(sketch.signature.sizes.size());
  for (const Size &size : sketch.signature.sizes)
    roles.push_back(counts.contains(size.name)    ? SizeRole::Count
                    : lengths.contains(size.name) ? SizeRole::Length
                                                  : SizeRole::Other);
  return roles;
}

Sizes named(const Sketch &sketch, const std::vector<int64_t> &sizes) {
  Sizes byName;
  for (size_t i = 0; i < sizes.size(); ++i)
    byName[sketch.names[i]] = sizes[i];
  return byName;
}

static bool isAllowed(const Sketch &sketch, const std::vector<int64_t> &sizes) try {
  const Sizes byName = named(sketch, sizes);
  return std::ranges::all_of(sketch.signature.requirements, [&](const Requirement &each) {
    return each.condition.evaluate(byName) != 0;
  });
} catch (const Error &) {
  return false;
}

void meetRequirements(const Sketch &sketch, const std::vector<bool> &isOpen,
                      std::vector<int64_t> &sizes) {
  if (isAllowed(sketch, sizes))
    return;
  const std::vector<SizeRole> roles = rolesOf(sketch);
  std::vector<int64_t> tried = sizes;
  for (bool halved = true; std::exchange(halved, false);) {
    for (size_t i = 0; i < tried.size(); ++i) {
      if (isOpen[i] && roles[i] == SizeRole::Other && tried[i] > 1) {
        tried[i] /= 2;
        halved = true;
      }
    }
    if (halved && isAllowed(sketch, tried)) {
      sizes = tried;
      return;
    }
  }
}

} // namespace tilec::model
