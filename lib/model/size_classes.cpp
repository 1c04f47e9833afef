// The model times the best choices of some random calls on many more such calls. Starting from the
// choice for a large problem, each step puts in front the range of sizes, and the choice for it,
// that saves most. More calls, which are timed for those few choices alone, then adjust the ranges.
#include "model/size_classes.h"

#include "base/error.h"
#include "model/likely_sizes.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <random>
#include <span>
#include <utility>

namespace tilec::model {

constexpr size_t callCount = 2000, firstCallCount = 600, searchCount = 72, mostClasses = 16;
/// What a class must save of the mean time to be worth its compile, and a condition its test.
constexpr double leastGain = 0.0012, conditionCost = 0.0005;

namespace {

enum class Kind { Any, SmallBatch, Slender };

struct Call {
  std::vector<int64_t> sizes;
  std::vector<int64_t> features;
  double weight = 1;
  /// Its time under each candidate, over the least of them.
  std::vector<double> slowdowns = {};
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

/// A choice, and the sizes that it is best for.
struct Candidate {
  Choice choice;
  Call seed;
};

/// A call takes the candidate of the first rule that holds it, or else the first candidate.
struct Rule {
  Box box;
  size_t candidate = 0;
};

/// What each call gains if a rule takes it.
using Gains = std::vector<std::pair<const Call *, double>>;

} // namespace

/// A kernel's first call waits for all of this, so two threads share each step that is long.
static void inParallel(size_t count, const auto &work) {
  auto part = [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i)
      work(i);
  };
  std::future<void> second = std::async(std::launch::async, part, count / 2, count);
  part(0, count / 2);
  second.get();
}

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

/// The least and the most doublings of a length, which has `usual` in the large problem.
///
/// Most lengths are within a few doublings of that, and some are far below. Two kinds of call are
/// common although they leave the card idle unless a choice suits them: those with a small batch,
/// which is the first length, and slender ones, in which just one length is long.
static std::pair<int, int> doublingsOf(int usual, Kind kind, bool isChosen,
                                       std::mt19937 &generator) {
  constexpr int fewest = 3;
  if (kind == Kind::SmallBatch)
    return isChosen ? std::pair(fewest, usual - 5) : std::pair(usual - 1, usual + 2);
  if (kind == Kind::Slender)
    return isChosen ? std::pair(usual + 1, usual + 2)
                    : std::pair(std::max(usual - 6, fewest), usual - 3);
  return generator() % 4 == 0 ? std::pair(fewest, usual - 3)
                              : std::pair(std::max(usual - 3, fewest), usual + 2);
}

static std::vector<int64_t> drawSizes(const Sketch &sketch, const std::vector<SizeRole> &roles,
                                      std::vector<int64_t> sizes, std::mt19937 &generator) {
  constexpr Kind kinds[] = {Kind::SmallBatch, Kind::Slender, Kind::Any, Kind::Any, Kind::Any};
  const Kind kind = kinds[generator() % std::size(kinds)];
  const size_t chosen = kind == Kind::Slender
                            ? generator() % sizes.size()
                            : std::ranges::find(roles, SizeRole::Length) - roles.begin();
  std::vector<bool> isDynamic;
  for (size_t i = 0; i < sizes.size(); ++i) {
    isDynamic.push_back(!sketch.signature.sizes[i].value);
    if (!isDynamic[i] || roles[i] == SizeRole::Other)
      continue;
    const auto [least, most] =
        roles[i] == SizeRole::Count
            ? std::pair(0, 8)
            : doublingsOf(std::max(std::ilogb(sizes[i]), 1), kind, i == chosen, generator);
    sizes[i] = int64_t{1} << (least + generator() % std::max(most - least + 1, 1));
    if (sizes[i] >= 256 && generator() % 3 == 0)
      sizes[i] = sizes[i] / 4 * (5 + generator() % 3);
  }
  meetRequirements(sketch, isDynamic, sizes);
  return sizes;
}

/// For a new rule before the one at `position`. The calls that do not get so far are left out.
static Gains gainsOf(size_t candidate, const std::vector<Rule> &rules, size_t position,
                     std::span<const Call> calls) {
  Gains gains;
  double weights = 0;
  for (const Call &call : calls) {
    weights += call.weight;
    const auto rule = std::ranges::find_if(
        rules, [&](const Rule &each) { return each.box.holds(call, SIZE_MAX); });
    if (std::cmp_less(rule - rules.begin(), position))
      continue;
    const double now = call.slowdowns[rule == rules.end() ? 0 : rule->candidate];
    gains.emplace_back(&call, now - call.slowdowns[candidate]);
  }
  // The large problem stands for all that are larger too.
  for (auto &[call, gain] : gains)
    gain *= call == calls.data() ? 0.1 : call->weight / weights;
  return gains;
}

/// Moves one bound to wherever the box gains most.
static void moveBound(Box &box, size_t feature, bool isHigh, const Gains &all) {
  std::vector<std::pair<int64_t, double>> gains;
  for (const auto &[call, gain] : all) {
    const int64_t value = call->features[feature];
    if (box.holds(*call, feature) &&
        (isHigh ? value >= box.low[feature] : value <= box.high[feature]))
      gains.emplace_back(isHigh ? value : -value, gain);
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

static Box improved(Box box, const Gains &gains) {
  for (int pass = 0; pass < 2; ++pass)
    for (size_t feature = box.low.size(); feature-- > 0;)
      for (bool isHigh : {true, false})
        moveBound(box, feature, isHigh, gains);
  return box;
}

static Box bestBox(const Gains &gains, const Call &seed) {
  const size_t features = seed.features.size();
  const Box all{std::vector<int64_t>(features), std::vector<int64_t>(features, INT64_MAX)};
  Box near = all;
  for (size_t i = 0; i < features; ++i) {
    near.low[i] = seed.features[i] / 4;
    near.high[i] = std::min(seed.features[i], INT64_MAX / 4) * 4;
  }
  return std::ranges::max(improved(all, gains), improved(near, gains), {}, &Box::gain);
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
  for (size_t tries = 0; calls.size() < callCount && tries < 4 * callCount; ++tries) {
    Call call{calls.empty() ? large : drawSizes(sketch, roles, large, generator), {}};
    const double time = search.estimator.microseconds(call.sizes, usual);
    if (!calls.empty() && time > longest)
      continue;
    const Sizes sizes = named(sketch, call.sizes);
    for (const Expression &feature : features)
      call.features.push_back(valueOf(feature, sizes));
    // A long call matters more than a short one, though not in proportion.
    call.weight = std::pow(std::clamp(time, shortest, 500.0), 0.25);
    calls.push_back(call);
  }
  return calls;
}

static void timeCalls(std::span<Call> calls, const std::vector<Candidate> &candidates,
                      const Estimator &estimator) {
  inParallel(calls.size(), [&](size_t i) {
    Call &call = calls[i];
    call.slowdowns.clear();
    for (const Candidate &candidate : candidates)
      call.slowdowns.push_back(estimator.microseconds(call.sizes, candidate.choice));
    const double least = std::ranges::min(call.slowdowns);
    for (double &slowdown : call.slowdowns)
      slowdown /= least;
  });
}

static std::vector<Rule> chooseRules(std::span<const Call> calls,
                                     const std::vector<Candidate> &candidates) {
  std::vector<Rule> rules;
  while (rules.size() + 1 < mostClasses) {
    std::vector<Rule> offers(candidates.size());
    inParallel(candidates.size(), [&](size_t i) {
      if (i > 0 && !std::ranges::count(rules, i, &Rule::candidate))
        offers[i] = {bestBox(gainsOf(i, rules, 0, calls), candidates[i].seed), i};
    });
    const Rule best = std::ranges::max(offers, {}, [](const Rule &each) { return each.box.gain; });
    if (best.box.gain < leastGain)
      break;
    rules.insert(rules.begin(), best);
  }
  return rules;
}

/// Each rule in turn is fitted to the others, where it stands or in front of them. One that they
/// leave too little to gain is dropped.
static void adjustRules(std::vector<Rule> &rules, std::span<const Call> calls) {
  for (const Rule &rule : std::vector(rules)) {
    const auto next = rules.erase(std::ranges::find(rules, rule.candidate, &Rule::candidate));
    const Box here =
        improved(rule.box, gainsOf(rule.candidate, rules, next - rules.begin(), calls));
    const Box first = improved(rule.box, gainsOf(rule.candidate, rules, 0, calls));
    if (std::max(here.gain, first.gain) < leastGain / 2)
      continue;
    if (first.gain > here.gain)
      rules.insert(rules.begin(), {first, rule.candidate});
    else
      rules.insert(next, {here, rule.candidate});
  }
}

std::vector<SizeClass> sizeClassesOf(const Search &search) {
  const Sketch &sketch = search.estimator.sketch;
  const std::vector<Expression> features = featuresOf(sketch);
  if (features.empty() || !search.isOpen())
    return {{}};
  std::vector<Call> calls = drawCalls(search, features);
  const std::span<Call> firstCalls = std::span(calls).first(std::min(calls.size(), firstCallCount));

  std::vector<Candidate> found(std::min(calls.size(), searchCount)), candidates;
  inParallel(found.size(), [&](size_t i) { found[i] = {search.best(calls[i].sizes), calls[i]}; });
  for (const Candidate &each : found)
    if (!std::ranges::count(candidates, each.choice, &Candidate::choice))
      candidates.push_back(each);
  timeCalls(firstCalls, candidates, search.estimator);
  std::vector<Rule> rules = chooseRules(firstCalls, candidates);
  if (rules.empty())
    return {{}};

  std::vector<Candidate> chosen = {candidates[0]};
  for (Rule &rule : rules)
    chosen.push_back(candidates[std::exchange(rule.candidate, chosen.size())]);
  timeCalls(calls, chosen, search.estimator);
  for (int pass = 0; pass < 2; ++pass)
    adjustRules(rules, calls);

  std::vector<SizeClass> classes;
  for (auto &[box, candidate] : rules) {
    // A rule for every call would leave none for the last class, which is the large problem's.
    if (conditionsOf(box, features).empty())
      box.high.back() = calls[0].features.back() - 1;
    classes.push_back(
        {conditionsOf(box, features), dynamicSizes(sketch, chosen[candidate].seed.sizes)});
  }
  classes.emplace_back();
  return classes;
}

} // namespace tilec::model
