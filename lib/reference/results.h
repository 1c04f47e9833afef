// What the reference evaluator finds out, in terms that need no MLIR.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tilec::reference {

enum class Mode {
  Compute,
  /// Computes, and runs the kernel again to find the `deviations`. A result that depends on
  /// unwritten memory is an error.
  Check,
  /// Follows the loops and sizes the tiles, but computes and stores none of them.
  CountOnly,
  /// Computes the tiles that a few seconds allow, and finds the `deviations` of the elements that
  /// those settle. It looks for no race.
  Sample,
};

/// Hears now and then what share of the tiles has been evaluated.
using Progress = std::function<void(double)>;

struct Evaluation {
  /// For each output, how many elements no store reached.
  std::map<std::string, int64_t> unwritten;
  /// For each output and inout, how far each element moved under the rounding errors that the
  /// kernel's dtypes and dots allow. Empty if the kernel could not finish under them.
  std::map<std::string, std::vector<float>> deviations;
  /// After Mode::Sample, the elements of each output and inout that have their final values, in
  /// order. `deviations` are then of those alone.
  std::map<std::string, std::vector<int64_t>> sampled;
  /// The elements of all the tiles that were made.
  double elements = 0;
  /// Two for each multiply-add of a dot, on valid elements.
  double dotFlops = 0;
};

/// An `hl::sample`, with its parameters worked out.
struct Sample {
  bool uniform = false;
  double first = 0, second = 1;
  std::optional<int64_t> sumAxis;
  int64_t sumPeriod = 0;
  /// For `hl::offsets` and `hl::distinct`, which are uniform too.
  bool sorted = false, distinct = false;
};

} // namespace tilec::reference
