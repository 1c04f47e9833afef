// Chooses what a config leaves out, by descent on the cost model.
#pragma once

#include "model/estimate.h"

namespace tilec::model {

/// The same arguments always give the same choice. It must not outlive the sketch.
class Search {
public:
  /// `config` is in the form that `sketchFor` leaves it in.
  Search(const Sketch &sketch, const Target &target, const Config &config,
         const Premises &premises = {});

  /// The fixed sizes, those that are `given`, and for the rest a problem that fills the card.
  std::vector<int64_t> likelySizes(const Sizes &given) const;

  Choice best(const std::vector<int64_t> &sizes) const { return leaders(sizes, 1).front(); }
  /// Up to that many of the fastest choices that the search met, the best first.
  std::vector<Choice> leaders(const std::vector<int64_t> &sizes, size_t count) const;

  /// Whether the config leaves any launch's shape to the search.
  bool isOpen() const;

  /// Whether every sum has the order that it has under the config. It is true of any choice unless
  /// that asks for `batch_invariant`.
  bool keepsOrder(const Choice &choice) const;

  const Estimator estimator;

private:
  using Costs = std::map<Choice, double>;

  std::vector<int64_t> scaledToFill(std::vector<int64_t> sizes,
                                    const std::vector<bool> &isOpen) const;
  std::vector<Choice> starts(const std::vector<int64_t> &sizes) const;
  std::vector<Choice> neighbours(const Choice &choice, size_t launch,
                                 const std::vector<int64_t> &limits) const;
  std::vector<int64_t> blockLimits(const std::vector<int64_t> &sizes) const;
  double costOf(size_t launch, const std::vector<int64_t> &sizes, const Choice &choice) const;
  void descend(Choice choice, const std::vector<int64_t> &sizes, Costs &met) const;
  bool sumsAlike(const Choice &choice, size_t launch) const;

  const Sketch &sketch;
  /// The config of each launch.
  std::vector<Config> asked;
  std::vector<bool> isBlockOpen, isTunableOpen, isShaped;
  Choice given;
  /// Under `batch_invariant`, the choice whose order of sums all others must keep.
  std::optional<Choice> anchor;
  std::vector<int64_t> anchorSizes;
};

} // namespace tilec::model
