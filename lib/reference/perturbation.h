// Makes an evaluation as inexact as a GPU may be, so that its effect on the results can be
// measured.
//
// A bound on each op's error would grow without limit along a recurrence, and the output's dtype
// alone says nothing of cancellation or of the dots that led to it. Random errors that are carried
// through the kernel itself have neither fault.
#pragma once

#include "reference/tile.h"

#include <random>

namespace tilec::reference {

class Perturbation {
public:
  /// A mirrored perturbation makes the opposite errors for its seed. If a value is near a
  /// threshold, such as a tie in rounding, one run of the pair then crosses it.
  Perturbation(uint64_t seed, bool mirrored) : generator(seed), sign(mirrored ? -1 : 1) {}

  /// Whether the rounding of a pointwise op's result is one to perturb.
  bool affects(Value result);
  /// Rounds `exact` to a float dtype. If that changes it, the result is 8 to 48 ulps off for f32
  /// and f64, and one ulp off for a narrower dtype.
  double round(DType dtype, double exact);

  /// Each adds the error that the op may make to the elements that it takes or gives.
  void perturbTerms(DType dtype, Tile &terms);
  void perturbLhs(hl::DotOp dot, Tile &lhs);
  void perturbSums(int64_t depth, Tile &sums);
  void perturbResult(hl::InlinePtxOp op, DType dtype, Tile &result);

private:
  /// Gives a random number of either sign, whose magnitude is between 0.5 and 1.5.
  double draw();
  void scale(Tile &tile, double bias, double spread);

  std::mt19937_64 generator;
  double sign;
  DenseMap<Value, bool> affected;
};

} // namespace tilec::reference
