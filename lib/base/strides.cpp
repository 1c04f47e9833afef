#include "base/strides.h"

#include "base/error.h"
#include "base/text.h"

#include <algorithm>

namespace tilec {
namespace {

/// The bytes that a step along the axis crosses, in either direction; 0 if it takes no step.
uint64_t stepOf(const tilec_argument &argument, int axis) {
  return argument.shape[axis] > 1
             ? std::abs(strideOf(argument, axis)) * dtypes[argument.dtype].bytes
             : 0;
}

/// The bytes that the elements cover once every multiple of `pitch` is taken out of their offsets.
uint64_t widthModulo(const tilec_argument &argument, uint64_t pitch) {
  uint64_t width = dtypes[argument.dtype].bytes;
  for (int axis = 0; axis < argument.rank; ++axis)
    width += stepOf(argument, axis) % pitch * (argument.shape[axis] - 1);
  return width;
}

} // namespace

bool isEmpty(const tilec_argument &argument) {
  return std::ranges::count(shapeOf(argument), 0) > 0;
}

int64_t strideOf(const tilec_argument &argument, int axis) {
  if (argument.strides)
    return argument.strides[axis];
  // It wraps only for a tensor that is empty, or that bytesOf refuses.
  uint64_t dense = 1;
  for (const int64_t extent : shapeOf(argument).subspan(axis + 1))
    dense *= extent;
  return static_cast<int64_t>(dense);
}

std::span<std::byte> bytesOf(const tilec_argument &argument) {
  if (isEmpty(argument))
    return {};
  const int64_t element = dtypes[argument.dtype].bytes;
  int64_t dense = element, below = 0, size = element;
  for (int axis = argument.rank - 1; axis >= 0; --axis) {
    const int64_t extent = argument.shape[axis];
    int64_t step = dense, reach = 0;
    if (__builtin_mul_overflow(dense, extent, &dense) ||
        (argument.strides && extent > 1 &&
         __builtin_mul_overflow(argument.strides[axis], element, &step)) ||
        __builtin_mul_overflow(step, extent - 1, &reach) ||
        (reach < 0 ? __builtin_sub_overflow(size, reach, &size)
                   : __builtin_add_overflow(size, reach, &size)))
      throw Error("a tensor of shape " + bracketed(shapeOf(argument)) + " is too large to address");
    below -= std::min<int64_t>(reach, 0);
  }
  return {static_cast<std::byte *>(argument.data) - below, static_cast<size_t>(size)};
}

bool mayOverlap(const tilec_argument &first, const tilec_argument &second) {
  const std::span<std::byte> a = bytesOf(first), b = bytesOf(second);
  if (a.data() > b.data())
    return mayOverlap(second, first);
  const uint64_t distance =
      reinterpret_cast<uintptr_t>(b.data()) - reinterpret_cast<uintptr_t>(a.data());
  if (b.empty() || distance >= a.size())
    return false;
  for (const tilec_argument *argument : {&first, &second})
    for (int axis = 0; axis < argument->rank; ++axis)
      if (const uint64_t pitch = stepOf(*argument, axis);
          pitch && widthModulo(first, pitch) <= distance % pitch &&
          distance % pitch + widthModulo(second, pitch) <= pitch)
        return false;
  return true;
}

bool mayOverlapItself(const tilec_argument &argument) {
  if (isEmpty(argument))
    return false;
  for (int axis = 0; axis < argument.rank; ++axis) {
    uint64_t finer = dtypes[argument.dtype].bytes;
    for (int other = 0; other < argument.rank; ++other)
      if (other != axis && stepOf(argument, other) <= stepOf(argument, axis))
        finer += stepOf(argument, other) * (argument.shape[other] - 1);
    if (argument.shape[axis] > 1 && stepOf(argument, axis) < finer)
      return true;
  }
  return false;
}

RowSets::RowSets(const tilec_argument &argument)
    : argument(argument),
      first{bytesOf(argument).data(), static_cast<size_t>(dtypes[argument.dtype].bytes), 0, 1} {
  if (isEmpty(argument))
    return;
  // The extent of the axis that carries on where `bytes` end, or else 1.
  const auto continuation = [&](uint64_t bytes) -> int64_t {
    for (int axis = 0; axis < argument.rank; ++axis)
      if (stepOf(argument, axis) == bytes)
        return argument.shape[axis];
    return 1;
  };
  while (continuation(first.bytes) > 1)
    first.bytes *= continuation(first.bytes);
  for (int axis = 0; axis < argument.rank; ++axis)
    if (const uint64_t step = stepOf(argument, axis);
        step > first.bytes && (!first.pitch || step < first.pitch))
      first.pitch = step;
  first.pitch = std::max(first.pitch, first.bytes);
  while (continuation(first.pitch * first.count) > 1)
    first.count *= continuation(first.pitch * first.count);
  sets = 1;
  for (int axis = 0; axis < argument.rank; ++axis)
    sets *= isOuter(axis) ? argument.shape[axis] : 1;
}

bool RowSets::isOuter(int axis) const {
  return stepOf(argument, axis) > first.pitch * (first.count - 1) &&
         stepOf(argument, axis) >= first.bytes;
}

Rows RowSets::operator[](int64_t index) const {
  Rows rows = first;
  for (int axis = 0; axis < argument.rank; ++axis)
    if (isOuter(axis)) {
      rows.start += index % argument.shape[axis] * stepOf(argument, axis);
      index /= argument.shape[axis];
    }
  return rows;
}

} // namespace tilec
