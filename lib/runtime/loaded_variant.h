#pragma once

#include "base/binder.h"
#include "runtime/device.h"

#include <algorithm>

namespace tilec {

/// The working memory of one launch. It is on the stack, and holds a hundred arguments and a dozen
/// tensor maps before it turns to the heap.
class Arena : public std::pmr::monotonic_buffer_resource {
public:
  Arena() : monotonic_buffer_resource(buffer, sizeof buffer) {}

private:
  std::byte buffer[8192];
};

/// A variant's code on a device, and its expressions made ready to evaluate.
struct LoadedVariant {
  struct Map {
    /// Among the parameters, and then the scratch tensors.
    size_t tensor;
    Formula start;
    std::vector<Formula> extents, strides;
  };
  struct Step {
    std::vector<Formula> grid;
    std::vector<Map> maps;
    /// What `sm_count` is in its grid. Clusters may not be able to cover every multiprocessor.
    int smCount;
  };

  LoadedVariant(const Device &device, Variant variant, std::unique_ptr<Module> module);
  LoadedVariant(const LoadedVariant &) = delete;

  /// Whether its conditions hold. Throws Error if their arithmetic fails.
  bool isMeantFor(const Values &values) const {
    return std::ranges::all_of(conditions, [&](const Formula &each) { return each(values) != 0; });
  }

  const Device &device;
  const Variant variant;
  /// Null if it is deferred, or needs more shared memory than the device has.
  const std::unique_ptr<Module> module;
  const Binder binder;
  std::vector<Formula> assumptions, conditions;
  std::vector<std::vector<Formula>> scratchShapes;
  /// One for each launch.
  std::vector<Step> steps;
  /// The values that each entry takes: the dynamic sizes, and the strides.
  std::vector<size_t> passedSlots;
  /// The arguments whose values a grid can depend on. They have the last of the slots.
  std::vector<size_t> counts;
  /// Of all the launches.
  size_t mapCount = 0;
};

/// One variant, tried on one set of arguments. Its checks answer as a Binder's do.
class Call {
public:
  Call(const LoadedVariant &loaded, std::span<const tilec_argument> arguments, Arena &arena);
  /// One that is already bound, by a variant with the same signature.
  Call(const LoadedVariant &loaded, std::span<const tilec_argument> arguments, Arena &arena,
       const Values &bound);

  /// Whether the arguments suit the signature, wherever their data is.
  bool bind(std::string *why) { return loaded.binder.bind(arguments, values, why); }
  /// Once it is bound.
  size_t workspaceBytes() const;

  /// Once it is bound, checks the data and the variant's assumptions.
  bool isAccepted(std::string *why);
  /// Once it is accepted.
  void run(std::span<std::byte> workspace, void *stream);

private:
  using Grid = std::array<uint32_t, 3>;

  size_t scratchBytes(size_t index) const;
  void placeScratch(std::span<std::byte> workspace);
  /// Absent if the grid is empty.
  std::optional<Grid> evaluateGrid(size_t launch);
  void encode(const TensorMap &map, const LoadedVariant::Map &formulas, void *base,
              EncodedTensorMap &encoded) const;
  void zeroTensors(void *stream) const;

  const LoadedVariant &loaded;
  const Variant &variant;
  std::span<const tilec_argument> arguments;
  Arena &arena;
  Values values;
  /// Of each argument, none for a scalar, and then of each scratch tensor.
  std::pmr::vector<std::span<std::byte>> memory;
};

} // namespace tilec
