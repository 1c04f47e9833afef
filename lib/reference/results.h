// What the reference evaluator finds out, in terms that need no MLIR.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace tilec::reference {

enum class Mode {
  Compute,
  /// Follows the loops and sizes the tiles, but computes and stores none of them.
  CountOnly,
};

struct Evaluation {
  /// For each output, how many elements no store reached.
  std::map<std::string, int64_t> unwritten;
  /// Two for each multiply-add of a dot, on valid lanes.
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
