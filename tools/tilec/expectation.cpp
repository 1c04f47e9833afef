#include "expectation.h"

#include "common.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::cli {

using llvm::formatv;

Expectation::Expectation(const Options &options, Program &program, const Inputs &inputs,
                         const Sizes &sizes, const Build &build)
    : before(inputs.arguments(program.signature(), sizes, program.samples(sizes))),
      options(options), signature(program.signature()), expected(before) {
  reference::Evaluation evaluation =
      program.evaluate(onHost(expected), build, reference::Mode::Compute);
  for (auto [parameter, array] : llvm::zip(signature.parameters, expected)) {
    std::string subject = describe(program, sizes) + ": in '" + parameter.name + "', ";
    if (int64_t count = evaluation.unwritten[parameter.name])
      throw Error(
          formatv("{0}{1} of {2} elements are never written", subject, count, array.size()));
    for (int64_t i = 0, size = parameter.isWritten() ? array.size() : 0; i < size; ++i)
      if (!std::isfinite(array.at(i)))
        throw Error(formatv(
            "{0}the reference is {1} at element {2}; say what valid inputs are with hl::sample",
            subject, static_cast<double>(array.at(i)), i));
  }
}

double Expectation::compare(const std::vector<Array> &after) const {
  double used = 0;
  for (auto [parameter, actual, wanted] : llvm::zip(signature.parameters, after, expected)) {
    if (!parameter.isWritten() || actual.bytes == wanted.bytes)
      continue;
    // One unit in the last place of bf16 is 1/128.
    double usual = !dtypes[actual.dtype].isFloat ? 0 : actual.dtype == TILEC_F32 ? 1e-3 : 1e-2;
    // That of an 8-bit float is up to 1/8 or 1/4, and a value near a tie may go either way.
    if (actual.dtype == TILEC_E4M3 || actual.dtype == TILEC_E5M2)
      usual = actual.dtype == TILEC_E4M3 ? 0.125 : 0.25;
    double atol = options.atol.value_or(usual), rtol = options.rtol.value_or(usual);
    int64_t size = actual.size(), wrong = 0, first = 0;
    for (int64_t i = 0; i < size; ++i) {
      double error = std::abs(actual.at(i) - wanted.at(i)),
             allowed = atol + rtol * std::abs(wanted.at(i));
      if (error <= allowed)
        used = std::max(used, error > 0 ? error / allowed : 0);
      else if (wrong++ == 0)
        first = i;
    }
    if (wrong)
      throw Error(
          formatv("in '{0}', {1} of {2} elements are wrong; element {3} is {4:E6}, not {5:E6}",
                  parameter.name, wrong, size, first, static_cast<double>(actual.at(first)),
                  static_cast<double>(wanted.at(first))));
  }
  return used;
}

} // namespace tilec::cli
