// What a kernel takes: sizes, options, arguments, and what the config chooses for it.
#pragma once

#include "tensors.h"

namespace hl {

/// Names sizes. One that `--set` gives is a constant; the others are read off the tensors.
template <typename... Rest>
std::array<Value, 1 + sizeof...(Rest)> dims(detail::Name first, Rest... rest) {
  return {detail::dim(first), detail::dim({rest, first.site})...};
}

/// The value of a size, which must be fixed.
int64_t specialize(const detail::Operand &size);

/// A condition on sizes, which every launch checks.
void require(const detail::Operand &condition, const char *message);

/// A choice that `--set name=value` makes while tracing.
DType option(detail::Name name, DType fallback);
template <detail::Literal T>
T option(detail::Name name, T fallback) {
  if constexpr (std::is_same_v<T, bool>) {
    return detail::boolOption(name, fallback);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(detail::realOption(name, fallback, std::is_same_v<T, float>));
  } else {
    constexpr int bits = 8 * sizeof(T) - std::is_signed_v<T>;
    constexpr int64_t most = bits < 63 ? INT64_MAX >> (63 - bits) : INT64_MAX;
    return static_cast<T>(
        detail::integerOption(name, fallback, std::is_signed_v<T> ? ~most : 0, most));
  }
}

/// A block size from `least` to `most` that the config chooses. It can be the block of several
/// loops, the size of a tile, and part of the shape of scratch.
Value blockSize(int64_t least, int64_t most, detail::Site site = detail::Site::current());

/// One of `choices`, which the config picks under the key `name`. By default it is the first.
Value tunable(detail::Name name, std::initializer_list<int64_t> choices);

/// How a tensor lies in memory, or what it starts with.
struct Storage {
  bool zeroed = false, strided = false;
  /// The tracer's number for a list of strides.
  int strides = -1;
};
/// Any strides, which are read at launch.
inline constexpr Storage strided{.strided = true};
/// An output or scratch that is cleared before the kernel runs.
inline constexpr Storage zeroed{.zeroed = true};
/// These strides, in elements. They are arithmetic on `dims`.
Storage strides(std::initializer_list<detail::Operand> strides,
                detail::Site site = detail::Site::current());

Tensor input(detail::Name name, DType dtype, std::initializer_list<detail::Operand> shape,
             Storage storage = {});
Tensor output(detail::Name name, DType dtype, std::initializer_list<detail::Operand> shape,
              Storage storage = {}, Storage more = {});
Tensor inout(detail::Name name, DType dtype, std::initializer_list<detail::Operand> shape,
             Storage storage = {});
/// Workspace that the kernel's launches share. It is no argument.
Tensor scratch(detail::Name name, DType dtype, std::initializer_list<detail::Operand> shape,
               Storage storage = {});
Value scalar(detail::Name name, DType dtype);

/// How `check` and `bench` draw an argument's elements.
struct Distribution {
  enum class Kind { Normal, Uniform, Offsets, Distinct };

  /// Running sums of the draws along `axis`, starting afresh every `period` elements if given.
  Distribution cumsum(detail::AxisNumber axis, int64_t period = 0) const {
    return {kind, first, second, site, true, axis, period};
  }

  Kind kind;
  Value first, second;
  detail::Site site;
  bool summed = false;
  int axis = 0;
  int64_t period = 0;
};

inline Distribution normal(const Value &mean, const Value &deviation,
                           detail::Site site = detail::Site::current()) {
  return {Distribution::Kind::Normal, mean, deviation, site};
}
/// From `low` up to, but not including, `high`.
inline Distribution uniform(const Value &low, const Value &high,
                            detail::Site site = detail::Site::current()) {
  return {Distribution::Kind::Uniform, low, high, site};
}

/// A sorted list that starts with `first` and ends with `last`, as the bounds of segments do.
inline Distribution offsets(const Value &first, const Value &last,
                            detail::Site site = detail::Site::current()) {
  return {Distribution::Kind::Offsets, first, last, site};
}
/// Integers from `low` up to, but not including, `high`, and none of them twice.
inline Distribution distinct(const Value &low, const Value &high,
                             detail::Site site = detail::Site::current()) {
  return {Distribution::Kind::Distinct, low, high, site};
}

/// Says what valid data for an argument looks like. It has no effect on the compiled kernel.
void sample(const Tensor &tensor, const Distribution &distribution);
void sample(const Value &scalar, const Distribution &distribution);

} // namespace hl
