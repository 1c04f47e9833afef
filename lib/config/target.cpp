#include "config/target.h"

#include "runtime/error.h"
#include "runtime/text.h"

namespace tilec {

const Target &Target::named(const std::string &name) {
  static const Target targets[] = {
      {"sm_100a", 227 * 1024, 148}, {"sm_90a", 227 * 1024, 132}, {"sm_80", 163 * 1024, 108}};
  for (const Target &target : targets)
    if (target.arch == name || target.arch == name + "a")
      return target;
  throw Error("unknown target '" + name + "'; the targets are " +
              commaSeparated(targets, [](const Target &target) { return target.arch; }));
}

} // namespace tilec
