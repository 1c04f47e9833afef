#pragma once

#include "base/formula.h"
#include "base/signature.h"

namespace tilec {

/// Gives false, having put the reason in `why` unless that is null. A launch passes null while it
/// tries the variants, so that ruling one out composes no message.
template <typename Reason>
bool refuse(std::string *why, Reason reason) {
  if (why)
    *why = reason();
  return false;
}

/// Checks arguments against a signature, which it must not outlive, and reads the sizes off them.
/// Each check gives false as `refuse` does, and throws Error if arithmetic on the sizes fails.
class Binder {
public:
  /// The rank of an argument that is not at hand.
  static constexpr int32_t absent = -1;

  explicit Binder(const Signature &signature);

  /// As `Signature::valueNames` gives them.
  const std::vector<std::string> &names() const { return slots; }
  /// With only the fixed sizes known.
  Values start(std::pmr::memory_resource *memory = std::pmr::get_default_resource()) const;

  /// Reads what sizes it can off the shapes, and off strides that are declared to be sizes.
  bool reveal(std::span<const tilec_argument> arguments, Values &values, std::string *why) const;
  /// Checks all but where the data is: count, dtypes, requirements, shapes and strides.
  bool bind(std::span<const tilec_argument> arguments, Values &values, std::string *why) const;
  /// Checks the data of arguments that are bound: alignment, and that no written tensor overlaps
  /// another. Leaves each tensor's memory in `memory`, which has an entry for each argument.
  bool place(std::span<const tilec_argument> arguments, int alignment,
             std::span<std::span<std::byte>> memory, std::string *why) const;

  /// Describes each absent argument, but for its data, in `memory`. Then checks as `bind` does.
  bool complete(std::span<tilec_argument> arguments, std::pmr::memory_resource &memory,
                std::string *why) const;

  /// Whether the size in `slot` is read off some argument.
  bool reveals(size_t slot) const;

private:
  /// An entry of the form `size + offset`, in a shape or in declared strides.
  struct Source {
    size_t axis, slot;
    int64_t offset;
  };
  /// An entry of a shape that is `size * factor`, or `size / factor` with no remainder.
  struct Scaled {
    size_t axis, slot;
    int64_t factor;
    bool divides;
  };
  struct Tensor {
    std::vector<Formula> shape, strides;
    std::vector<Source> fromShape, fromStrides;
    size_t firstStrideSlot = 0;
    /// The axes that are not in `fromShape`, which `reveal` therefore does not check.
    std::vector<size_t> derivedAxes = {};
    std::vector<Scaled> fromScaled = {};
  };

  std::vector<Source> sourcesIn(const std::vector<Expression> &entries) const;
  std::optional<Scaled> asScaled(const Expression &entry, size_t axis) const;
  std::string origin(size_t slot, std::span<const tilec_argument> arguments) const;
  bool bindSizes(std::span<const tilec_argument> arguments, Values &values, std::string *why) const;
  bool revealEntry(size_t index, const Source &source, std::span<const tilec_argument> arguments,
                   Values &values, std::string *why) const;
  bool checkShape(size_t index, const tilec_argument &argument, const Values &values,
                  std::string *why) const;
  bool bindStrides(size_t index, const tilec_argument &argument, Values &values,
                   std::string *why) const;

  const Signature &signature;
  std::vector<std::string> slots;
  std::vector<int64_t> fixed;
  std::vector<Tensor> tensors;
  std::vector<Formula> requirements;
};

} // namespace tilec
