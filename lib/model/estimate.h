// The cost model: how long a launch takes, from its sketch and a card's rates.
#pragma once

#include "model/calibration.h"
#include "model/card.h"
#include "model/geometry.h"

namespace tilec::model {

struct Estimate {
  double microseconds;
  /// What takes most of that time, as in "tensor cores".
  const char *bound;
  /// For each thread that computes, and for each CTA.
  double registers, sharedBytes;
  /// The CTAs that share a multiprocessor, and how many times the card is filled with them.
  double resident, waves;
  /// Whether all its dots get `wgmma` or `tcgen05`, and whether any does.
  bool isAllAsync, isAnyAsync;
  bool hasProducer;
  /// Whether it accumulates in tensor memory, and has no room there for a second accumulator.
  bool fillsTensorMemory;
  /// Whether it has the memories and the registers that it needs.
  bool fits;
};

struct Premises {
  /// False for the general variant.
  bool aligned = true;
  /// A launch is taken to need this many times the registers and memory that are estimated.
  double margin = 1;
  Calibration calibration = {};
};

/// It must not outlive the sketch.
class Estimator : public Premises {
public:
  Estimator(const Sketch &sketch, const Target &target, const Premises &premises = {});

  /// `sizes` are in the order of the signature's. A choice that would not fit gets a long time,
  /// which shrinks as it comes nearer to fitting.
  Estimate estimate(size_t launch, const std::vector<int64_t> &sizes, const Choice &choice) const;
  /// Of all the launches.
  double microseconds(const std::vector<int64_t> &sizes, const Choice &choice) const;

  const Sketch &sketch;
  const Target &target;
  Card card;

private:
  /// For each launch.
  std::vector<Surveyor> surveyors;
  std::vector<std::optional<Surveyor>> heldSurveyors;
};

} // namespace tilec::model
