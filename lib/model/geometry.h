// How large a launch's tiles are and how often its loops run, at given sizes and blocks.
#pragma once

#include "base/formula.h"
#include "model/choice.h"

namespace tilec::model {

struct Geometry {
  struct Visits {
    /// For one tile of the grid, on average: how often the loop starts, and its body runs.
    double entries = 0, iterations = 0;
    /// The iterations of the tile that has most.
    double most = 0;
  };

  double tiles() const;

  /// For each extent: its elements with their padding, and on average without it.
  std::vector<double> padded, valid;
  /// The grid's tiles along each axis.
  std::vector<double> grid;
  std::vector<Visits> loops;
  std::vector<double> tensorElements;
};

/// Works out the geometry of one body. It must not outlive the sketch.
class Surveyor {
public:
  Surveyor(const Sketch &sketch, const Body &body);

  /// `sizes` are in the order of the signature's.
  Geometry survey(const std::vector<int64_t> &sizes, const Choice &choice,
                  const LaunchChoice &launch) const;

private:
  void countVisits(Values &values, int64_t parts, Geometry &geometry) const;

  const Sketch &sketch;
  const Body &body;
  std::vector<std::vector<Formula>> counts;
  std::vector<std::optional<Formula>> lengths;
  std::vector<Formula> tensorElements;
  /// Whether any loop's length depends on a tile's number.
  bool isUneven = false;
};

} // namespace tilec::model
