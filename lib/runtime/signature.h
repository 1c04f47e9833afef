#pragma once

#include "runtime/dtype.h"
#include "runtime/expression.h"

#include <optional>
#include <span>

namespace tilec {

/// Sizes lie in [0, maxSize], which the compiler relies on and the launch checks.
inline constexpr int64_t maxSize = int64_t{1} << 40;

struct Size {
  std::string name;
  /// Absent for a size that is read off the tensors at launch.
  std::optional<int64_t> value;
  bool operator==(const Size &) const = default;
};

struct Parameter {
  enum class Kind { Input, Output, InOut, Scalar };

  bool isWritten() const { return kind == Kind::Output || kind == Kind::InOut; }
  /// "[B, cdiv(T, 64), 128]".
  std::string shapeStr() const;
  bool operator==(const Parameter &) const = default;

  std::string name;
  Kind kind = Kind::Input;
  DType dtype = TILEC_F32;
  std::vector<Expression> shape;
};

/// Indexed by Parameter::Kind.
inline constexpr std::array<std::string_view, 4> parameterKindNames{"input", "output", "inout",
                                                                    "scalar"};

struct Requirement {
  Expression condition;
  std::string message;
  bool operator==(const Requirement &) const = default;
};

/// What a traced kernel takes.
struct Signature {
  /// The fixed sizes, and those that the given tensors reveal: a shape entry that is a size, or a
  /// size plus or minus a constant, reveals it. `shapes` is keyed by parameter name and may lack
  /// some. Throws Error, naming the tensor, on a wrong rank or a size with two values.
  Sizes inferSizes(const std::map<std::string, std::vector<int64_t>> &shapes) const;

  /// Whether some parameter's shape reveals the size.
  bool reveals(const std::string &size) const;

  /// Throws Error, with the requirement's message and the sizes it reads, if one does not hold.
  void checkRequirements(const Sizes &sizes) const;

  /// Checks count, dtypes, shapes, density, element alignment, requirements and that no written
  /// tensor overlaps another, and returns every size. Throws Error naming the first fault.
  Sizes bind(std::span<const tilec_argument> arguments) const;

  /// How many of the arguments' dtypes, ranks and fixed extents are wrong. It never throws, so it
  /// rules a signature out cheaply; zero does not mean that `bind` succeeds.
  int countMismatches(std::span<const tilec_argument> arguments) const;

  bool operator==(const Signature &) const = default;

  /// The value of each `hl::option`, as `--set` spells it.
  std::map<std::string, std::string> options;
  std::vector<Size> sizes;
  std::vector<Parameter> parameters;
  std::vector<Requirement> requirements;
};

/// The memory of a dense argument. Throws Error if its size overflows.
std::span<std::byte> bytesOf(const tilec_argument &argument);

/// A message naming the argument, unless it is empty or starts at a multiple of `alignment`.
std::optional<std::string> misalignment(const Parameter &parameter, const tilec_argument &argument,
                                        int alignment);

} // namespace tilec
