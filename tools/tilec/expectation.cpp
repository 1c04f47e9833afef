#include "expectation.h"

#include "common.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

using llvm::formatv;

Expectation::Expectation(const Options &options, Program &program, const Inputs &inputs,
                         const Sizes &sizes, const Build &build)
    : before(inputs.arguments(program.signature(), sizes, program.samples(sizes))) {
  std::vector<Array> after = before;
  reference::Evaluation evaluation = program.evaluate(onHost(after), build, reference::Mode::Check);
  for (auto [index, parameter, array] : llvm::enumerate(program.signature().parameters, after)) {
    if (!parameter.isWritten())
      continue;
    std::string subject = describe(program, sizes) + ": in '" + parameter.name + "', ";
    if (int64_t count = evaluation.unwritten[parameter.name])
      throw Error(
          formatv("{0}{1} of {2} elements are never written", subject, count, array.size()));
    for (int64_t i = 0; i < array.size(); ++i)
      if (std::isnan(array.at(i)))
        throw Error(formatv(
            "{0}the reference is NaN at element {1}; say what valid inputs are with hl::sample",
            subject, i));
    Tolerance tolerance(array, std::move(evaluation.deviations[parameter.name]), options.atol,
                        options.rtol);
    results.push_back({parameter.name, index, std::move(array), std::move(tolerance)});
  }
}

/// How much of its tolerance an element uses. Only the same infinity matches an infinity.
static double shareUsed(long double actual, long double expected, double allowed) {
  if (actual == expected)
    return 0;
  return std::isfinite(actual - expected) ? std::abs(actual - expected) / allowed : INFINITY;
}

double Expectation::compare(const std::vector<Array> &after) const {
  double used = 0;
  for (const auto &[name, argument, expected, tolerance] : results) {
    const Array &actual = after[argument];
    if (actual.bytes == expected.bytes)
      continue;
    int64_t wrong = 0, first = 0;
    for (int64_t i = 0; i < expected.size(); ++i) {
      long double wanted = expected.at(i);
      if (double share = shareUsed(actual.at(i), wanted, tolerance.at(i, wanted)); share <= 1)
        used = std::max(used, share);
      else if (wrong++ == 0)
        first = i;
    }
    if (double wanted = expected.at(first); wrong)
      throw Error(formatv("in '{0}', {1} of {2} elements are wrong; element {3} is {4:E6}, not "
                          "{5:E6} give or take {6:E1}",
                          name, wrong, expected.size(), first,
                          static_cast<double>(actual.at(first)), wanted,
                          std::isinf(wanted) ? 0 : tolerance.at(first, wanted)));
  }
  return used;
}

std::vector<std::string> Expectation::unverifiable() const {
  std::vector<std::string> names;
  for (const Result &result : results) {
    double used = 0;
    for (int64_t i = 0; i < result.expected.size() && used <= 1; ++i) {
      long double wanted = result.expected.at(i);
      used = std::max(used, shareUsed(0, wanted, result.tolerance.at(i, wanted)));
    }
    if (used > 0 && used <= 1)
      names.push_back(result.name);
  }
  return names;
}

} // namespace tilec::cli
