#pragma once

#include "base/expression.h"
#include "base/strides.h"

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
  bool isDense() const { return !strided && strides.empty(); }
  /// "x.stride0": how an expression names a stride of a strided tensor.
  std::string strideName(size_t axis) const { return name + ".stride" + std::to_string(axis); }
  /// Whether it is a scalar that a grid's length can depend on.
  bool isCount() const {
    return kind == Kind::Scalar && (dtype == TILEC_I32 || dtype == TILEC_I64);
  }
  /// "n.value": how an expression names such a scalar.
  static std::string valueName(std::string_view scalar) { return std::string(scalar) + ".value"; }
  /// "[B, cdiv(T, 64), 128]".
  std::string shapeStr() const;
  bool operator==(const Parameter &) const = default;

  std::string name;
  Kind kind = Kind::Input;
  DType dtype = TILEC_F32;
  std::vector<Expression> shape;
  /// The runtime clears it before the first launch. Only for an output.
  bool zeroed = false;
  /// It may have any strides within maxSize of zero, which are read at launch. An axis that takes
  /// no step, its extent being 1 or the tensor empty, reads as 1 if it is the last and else as 0.
  bool strided = false;
  /// The strides that it must have, in elements. Empty if it is dense or strided.
  std::vector<Expression> strides = {};
};

/// Indexed by Parameter::Kind.
inline constexpr std::array<std::string_view, 4> parameterKindNames{"input", "output", "inout",
                                                                    "scalar"};

struct Requirement {
  /// What to say when it does not hold.
  std::string complaint(const Sizes &sizes) const;

  Expression condition;
  std::string message;
  bool operator==(const Requirement &) const = default;
};

/// What a traced kernel takes.
struct Signature {
  /// The fixed sizes, and those that the given tensors reveal: a shape entry that is a size, or a
  /// size plus or minus a constant, reveals it, and so does such a declared stride, the tensor
  /// being taken as dense. So does an entry that is a size times a constant, or divided by one
  /// that a requirement says leaves no remainder. `shapes` is keyed by parameter name and may lack
  /// some. Throws Error, naming the tensor, on a wrong rank or a size with two values.
  Sizes inferSizes(const std::map<std::string, std::vector<int64_t>> &shapes) const;

  /// The names that expressions may use: the sizes, then every stride of each strided tensor, and
  /// then each scalar that is a count. Only a launch reads those, so only a grid can use them.
  std::vector<std::string> valueNames() const;

  /// Whether some parameter's shape or declared strides reveal the size.
  bool reveals(const std::string &size) const;

  /// Throws Error, with the requirement's message and the sizes it reads, if one does not hold.
  void checkRequirements(const Sizes &sizes) const;

  /// Checks count, dtypes, shapes, strides, element alignment, requirements and that no written
  /// tensor overlaps another, and returns the sizes and strides. Throws Error naming the first
  /// fault.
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

} // namespace tilec
