#include "expectation.h"

#include "common.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Threading.h>

#include <chrono>
#include <future>

namespace tilec::cli {

using llvm::formatv;

/// The evaluator makes about this many elements or multiply-adds in a second.
constexpr double elementRate = 5e7, productRate = 1e9;

/// Says nothing of an evaluation that is over within a few seconds.
static reference::Progress progressOf(const std::string &subject) {
  using Clock = std::chrono::steady_clock;
  return [=, next = Clock::now() + std::chrono::seconds(3)](double share) mutable {
    if (Clock::now() < next)
      return;
    llvm::errs() << formatv("{0}: the reference evaluator has done {1:P0}\n", subject, share);
    next = Clock::now() + std::chrono::seconds(5);
  };
}

static Array gathered(const Array &array, const std::vector<int64_t> &positions) {
  Array some(array.dtype, {std::ssize(positions)});
  for (auto [index, position] : llvm::enumerate(positions))
    reference::storeNumber(some.dtype, &some.bytes[index * dtypes[some.dtype].bytes],
                           array.get(position));
  return some;
}

Expectation::Expectation(const Options &options, Program &program, const Inputs &inputs,
                         const Sizes &sizes, const Build &build, Coverage coverage)
    : before(inputs.arguments(program.signature(), sizes, program.samples(sizes))) {
  using reference::Mode;
  std::vector<Array> after = before;
  Mode mode = Mode::Check;
  if (coverage == Coverage::Sample) {
    reference::Evaluation count = program.evaluate(onHost(after), build, Mode::CountOnly);
    if (count.elements / elementRate + count.dotFlops / 2 / productRate > 1)
      mode = Mode::Sample;
  }
  reference::Evaluation evaluation =
      program.evaluate(onHost(after), build, mode, progressOf(describe(program, sizes)));

  for (auto [index, parameter, array] : llvm::enumerate(program.signature().parameters, after)) {
    if (!parameter.isWritten())
      continue;
    std::string subject = describe(program, sizes) + ": in '" + parameter.name + "', ";
    if (int64_t count = evaluation.unwritten[parameter.name])
      throw Error(
          formatv("{0}{1} of {2} elements are never written", subject, count, array.size()));
    std::optional<std::vector<int64_t>> positions;
    if (mode == Mode::Sample) {
      positions = std::move(evaluation.sampled[parameter.name]);
      array = gathered(array, *positions);
    }
    for (int64_t i = 0; i < array.size(); ++i)
      if (std::isnan(array.at(i)))
        throw Error(formatv(
            "{0}the reference is NaN at element {1}; say what valid inputs are with hl::sample",
            subject, positions ? (*positions)[i] : i));
    Tolerance tolerance(array, std::move(evaluation.deviations[parameter.name]), options.atol,
                        options.rtol);
    results.push_back(
        {parameter.name, index, std::move(array), std::move(tolerance), std::move(positions)});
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
  for (const Result &result : results) {
    const auto &[name, argument, expected, tolerance, positions] = result;
    if (!adopted.empty())
      compareWithAdopted(result, after[argument]);
    const Array some = positions ? gathered(after[argument], *positions) : Array(TILEC_U8, {0});
    const Array &actual = positions ? some : after[argument];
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
                          name, wrong, expected.size(), positions ? (*positions)[first] : first,
                          static_cast<double>(actual.at(first)), wanted,
                          std::isinf(wanted) ? 0 : tolerance.at(first, wanted)));
  }
  return used;
}

/// The root mean square of up to a few thousand of the finite elements.
static double typicalMagnitude(const Array &array) {
  double squares = 0, count = 0;
  for (int64_t i = 0; i < array.size(); i += array.size() / 4093 + 1) {
    if (double value = array.at(i); std::isfinite(value)) {
      squares += value * value;
      ++count;
    }
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

/// Both launches may be off by the tolerance, and the sample need not have met its largest.
void Expectation::compareWithAdopted(const Result &result, const Array &actual) const {
  const Array &expected = adopted[result.argument], &poison = before[result.argument];
  if (actual.bytes == expected.bytes)
    return;
  const bool isFloat = dtypes[actual.dtype].isFloat;
  const double floor = result.expected.size() > 0 ? 2 * result.tolerance.largestAbsolute()
                       : isFloat                  ? typicalMagnitude(expected) / 32
                                                  : 0;
  const double relative = 2 * result.tolerance.relativeTerm();

  struct Count {
    int64_t far = 0, unwritten = 0, first = INT64_MAX;
  };
  auto countIn = [&](int64_t begin, int64_t end) {
    Count count;
    for (int64_t i = begin; i < end; ++i) {
      if (actual.bytesAt(i) == expected.bytesAt(i))
        continue;
      const long double value = actual.at(i), wanted = expected.at(i);
      if (shareUsed(value, wanted, floor + relative * std::abs(wanted)) <= 1)
        continue;
      ++count.far;
      count.unwritten += std::isnan(value) || actual.bytesAt(i) == poison.bytesAt(i);
      count.first = std::min(count.first, i);
    }
    return count;
  };
  const int64_t threads = llvm::hardware_concurrency().compute_thread_count();
  std::vector<std::future<Count>> parts;
  parts.reserve(threads);
  for (int64_t i = 0; i < threads; ++i)
    parts.push_back(std::async(std::launch::async, countIn, actual.size() * i / threads,
                               actual.size() * (i + 1) / threads));
  Count all;
  for (std::future<Count> &part : parts) {
    const Count count = part.get();
    all = {all.far + count.far, all.unwritten + count.unwritten, std::min(all.first, count.first)};
  }
  // Among millions of elements, a few lie so near a threshold that rounding sends them either way.
  if (all.unwritten || all.far > actual.size() / 10'000)
    throw Error(formatv("in '{0}', {1} of {2} elements are far from a checked config's; element "
                        "{3} is {4:E6}, not {5:E6}",
                        result.name, all.far, actual.size(), all.first,
                        static_cast<double>(actual.at(all.first)),
                        static_cast<double>(expected.at(all.first))));
}

void Expectation::adopt(std::vector<Array> after) {
  compare(after);
  for (const Result &result : results)
    for (int64_t i = 0; i < after[result.argument].size(); ++i)
      if (dtypes[result.expected.dtype].isFloat && std::isnan(after[result.argument].get(i).real))
        throw Error(formatv("in '{0}', element {1} is NaN or is never written", result.name, i));
  adopted = std::move(after);
}

std::vector<std::string> Expectation::unverifiable() const {
  std::vector<std::string> names;
  for (const Result &result : results) {
    double used = 0;
    for (int64_t i = 0; i < result.expected.size() && used <= 1; ++i) {
      long double wanted = result.expected.at(i);
      used = std::max(used, shareUsed(0, wanted, result.tolerance.at(i, wanted)));
    }
    if ((used > 0 && used <= 1) || (result.positions && result.positions->empty()))
      names.push_back(result.name);
  }
  return names;
}

} // namespace tilec::cli
