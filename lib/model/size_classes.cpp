// The model times the best choices of some random calls on many more such calls. Starting from the
// choice for a large problem, each step puts in front the range of sizes, and the choice for it,
// that saves most.
#include "model/size_classes.h"

#include "base/error.h"
#include "model/likely_sizes.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace tilec::model {

constexpr size_t callCount = 480, searchCount = 36, mostClasses = 10;
/// What a class must save of the mean time to be worth its compile, and a condition its test.
constexpr double leastGain = 0.004, conditionCost = 0.0005;

namespace {

struct Call {
  std::vector<int64_t> sizes;
  std::vector<int64_t> features;
  /// The logarithm of its time under each candidate, and under the classes so far.
  std::vector<double> logTimes = {};
  double logTime = 0;
  double weight = 1;
};

/// The least and the greatest value of each feature.
struct Box {
  bool holds(const Call &call, size_t except) const {
    for (size_t i = 0; i < low.size(); ++i)
      if (i != except && (call.features[i] < low[i] || call.features[i] > high[i]))
        return false;
    return true;
  }

  std::vector<int64_t> low, high;
  double gain = 0;
};

} // namespace

/// What conditions may test: each dynamic size that a loop depends on, and the product of those of
/// each grid, which says whether it fills the card.
static std::vector<Expression> featuresOf(const Sketch &sketch) {
  const std::vector<SizeRole> roles = rolesOf(sketch);
  std::vector<Expression> features;
  for (size_t i = 0; i < roles.size(); ++i)
    if (!sketch.signature.sizes[i].value && roles[i] != SizeRole::Other)
      features.push_back(Expression::size(sketch.names[i]));
  const std::vector<Expression> sizes = features;
  for (const Launch &launch : sketch.launches) {
    std::set<std::string> read;
    for (const Expression &count : launch.body.loops[0].counts)
      count.collectSizes(read);
    std::optional<Expression> product;
    for (const Expression &size : sizes)
      if (read.contains(size.name))
        product = product ? Expression::operation("*", {*product, size}) : size;
    if (product && !std::ranges::count(features, *product))
      features.push_back(*product);
  }
  return features;
}

/// Most lengths are within a few doublings of the large problem's, and some are far below.
static std::vector<int64_t> drawSizes(const Sketch &sketch, const std::vector<SizeRole> &roles,
                                      std::vector<int64_t> sizes, std::mt19937 &generator) {
  std::vector<bool> isDynamic;
  for (size_t i = 0; i < sizes.size(); ++i) {
    isDynamic.push_back(!sketch.signature.sizes[i].value);
    if (!isDynamic[i] || roles[i] == SizeRole::Other)
      continue;
    const int doublings = std::ilogb(sizes[i]);
    const bool isShort = generator() % 4 == 0;
    const int least = roles[i] == SizeRole::Count ? 0 : isShort ? 3 : std::max(doublings - 3, 3);
    const int most = roles[i] == SizeRole::Count ? 8 : doublings + (isShort ? -3 : 2);
    sizes[i] = int64_t{1} << (least + generator() % std::max(most - least + 1, 1));
    if (sizes[i] >= 256 && generator() % 3 == 0)
      sizes[i] = sizes[i] / 4 * (5 + generator() % 3);
  }
  meetRequirements(sketch, isDynamic, sizes);
  return sizes;
}

/// Moves one bound to wherever the box gains most.
static void moveBound(Box &box, size_t feature, bool isHigh, const std::vector<Call> &calls,
                      size_t candidate) {
  std::vector<std::pair<int64_t, double>> gains;
  for (const Call &call : calls) {
    const int64_t value = call.features[feature];
    if (box.holds(call, feature) &&
        (isHigh ? value >= box.low[feature] : value <= box.high[feature]))
      gains.emplace_back(isHigh ? value : -value,
                         call.weight * (call.logTime - call.logTimes[candidate]));
  }
  std::ranges::sort(gains);
  double sum = 0;
  box.gain = -INFINITY;
  for (size_t i = 0; i < gains.size(); ++i) {
    sum += gains[i].second;
    const bool isLast = i + 1 == gains.size();
    if ((!isLast && gains[i + 1].first == gains[i].first) ||
        sum + (isLast ? conditionCost : 0) <= box.gain)
      continue;
    box.gain = sum;
    if (isHigh)
      box.high[feature] = isLast ? INT64_MAX : gains[i].first;
    else
      box.low[feature] = isLast ? 0 : -gains[i + 1].first + 1;
  }
}

static Box bestBox(const std::vector<Call> &calls, size_t candidate, const Call &seed) {
  const size_t features = seed.features.size();
  Box best{std::vector<int64_t>(features), std::vector<int64_t>(features, INT64_MAX)}, near = best;
  for (size_t i = 0; i < features; ++i) {
    near.low[i] = seed.features[i] / 4;
    near.high[i] = std::min(seed.features[i], INT64_MAX / 4) * 4;
  }
  for (Box box : {best, near}) {
    for (int pass = 0; pass < 2; ++pass)
      for (size_t feature = features; feature-- > 0;)
        for (bool isHigh : {true, false})
          moveBound(box, feature, isHigh, calls, candidate);
    if (box.gain > best.gain)
      best = box;
  }
  return best;
}

static std::vector<Expression> conditionsOf(const Box &box,
                                            const std::vector<Expression> &features) {
  std::vector<Expression> conditions;
  for (size_t i = 0; i < features.size(); ++i) {
    if (box.low[i] > 0)
      conditions.push_back(
          Expression::operation(">", {features[i], Expression::constant(box.low[i] - 1)}));
    if (box.high[i] < INT64_MAX)
      conditions.push_back(
          Expression::operation("<=", {features[i], Expression::constant(box.high[i])}));
  }
  return conditions;
}

static Sizes dynamicSizes(const Sketch &sketch, const std::vector<int64_t> &sizes) {
  Sizes dynamic = named(sketch, sizes);
  for (const Size &size : sketch.signature.sizes)
    if (size.value)
      dynamic.erase(size.name);
  return dynamic;
}

static int64_t valueOf(const Expression &feature, const Sizes &sizes) try {
  return feature.evaluate(sizes);
} catch (const Error &) {
  return INT64_MAX;
}

/// The first is the large problem. A call that would take too long to be likely is left out.
static std::vector<Call> drawCalls(const Search &search, const std::vector<Expression> &features) {
  constexpr double longest = 20'000, shortest = 4;
  const Sketch &sketch = search.estimator.sketch;
  const std::vector<SizeRole> roles = rolesOf(sketch);
  const std::vector<int64_t> large = search.likelySizes({});
  const Choice usual = search.best(large);
  std::mt19937 generator; // NOLINT(bugprone-random-generator-seed): a compile must be repeatable.
  std::vector<Call> calls;
  double weights = 0;
  for (size_t tries = 0; calls.size() < callCount && tries < 4 * callCount; ++tries) {
    Call call{calls.empty() ? large : drawSizes(sketch, roles, large, generator), {}};
    const double time = search.estimator.microseconds(call.sizes, usual);
    if (!calls.empty() && time > longest)
      continue;
    const Sizes sizes = named(sketch, call.sizes);
    for (const Expression &feature : features)
      call.features.push_back(valueOf(feature, sizes));
    // A long call matters more than a short one, though not in proportion.
    weights += call.weight = std::pow(std::clamp(time, shortest, 500.0), 0.25);
    calls.push_back(call);
  }
  for (Call &call : calls)
    call.weight /= weights;
  // It stands for all that are larger too.
  calls.front().weight = 0.1;
  return calls;
}

std::vector<SizeClass> sizeClassesOf(const Search &search) {
  const Sketch &sketch = search.estimator.sketch;
  const std::vector<Expression> features = featuresOf(sketch);
  if (features.empty() || !search.isOpen())
    return {{}};
  std::vector<Call> calls = drawCalls(search, features);

  std::vector<Choice> candidates;
  std::vector<size_t> seeds;
  for (size_t i = 0; i < std::min(calls.size(), searchCount); ++i) {
    if (Choice choice = search.best(calls[i].sizes); !std::ranges::count(candidates, choice)) {
      candidates.push_back(choice);
      seeds.push_back(i);
    }
  }
  for (Call &call : calls) {
    for (const Choice &choice : candidates)
      call.logTimes.push_back(std::log(search.estimator.microseconds(call.sizes, choice)));
    call.logTime = call.logTimes[0];
  }

  std::vector<SizeClass> classes(1);
  std::vector<bool> isTaken(candidates.size());
  isTaken[0] = true;
  while (classes.size() < mostClasses) {
    Box best;
    size_t chosen = 0;
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (Box box = isTaken[i] ? Box() : bestBox(calls, i, calls[seeds[i]]); box.gain > best.gain) {
        best = box;
        chosen = i;
      }
    }
    if (best.gain < leastGain)
      break;
    isTaken[chosen] = true;
    if (conditionsOf(best, features).empty())
      continue;
    for (Call &call : calls)
      if (best.holds(call, SIZE_MAX))
        call.logTime = call.logTimes[chosen];
    classes.insert(classes.begin(), {conditionsOf(best, features),
                                     dynamicSizes(sketch, calls[seeds[chosen]].sizes)});
  }
  return classes;
}

} // namespace tilec::model
