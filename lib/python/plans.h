// Runs an op of tilec.ops with no Python between its arguments and its kernels. Python checks the
// arguments and writes a plan once for each layout of them, and this replays it. A view that a
// plan gives a kernel is only a shape and strides, where one of PyTorch's costs over a microsecond.
#pragma once

#include "python/callable.h"

#include <unordered_map>

namespace tilec::python {

class Plans {
public:
  /// `planner` takes a call's arguments, and gives what `Plan.steps` in tilec/ops/_plan.py does.
  explicit Plans(nb::callable planner) : planner(std::move(planner)) {}

  nb::object run(const nb::tuple &arguments);
  void clear() { plans.clear(); }

private:
  struct Plan;
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  nb::callable planner;
  /// By all that a planner may look at: numbers, and each array's type, dtype, device, shape,
  /// strides and alignment. The GIL guards it.
  std::unordered_map<std::string, std::shared_ptr<const Plan>, Hash, std::equal_to<>> plans;
};

} // namespace tilec::python
