#include "array.h"

#include "base/error.h"
#include "base/signature.h"
#include "base/text.h"

#include <algorithm>
#include <sstream>
#include <unistd.h>

namespace tilec::cli {

Array::Array(DType dtype, std::vector<int64_t> shape, std::vector<int64_t> strides)
    : dtype(dtype), shape(std::move(shape)), strides(std::move(strides)) {
  if (std::ranges::any_of(this->shape, [](int64_t size) { return size < 0; }))
    throw Error("a tensor cannot have the shape " + bracketed(this->shape));
  if (std::ranges::any_of(this->strides, [](int64_t stride) { return stride < 0; }))
    throw Error("the command line cannot make a tensor with the strides " +
                bracketed(this->strides));
  size_t needed = bytesOf(argument()).size();
  if (needed / sysconf(_SC_PAGESIZE) > static_cast<size_t>(sysconf(_SC_PHYS_PAGES)))
    throw Error("a tensor of shape " + bracketed(this->shape) +
                " does not fit in this machine's memory");
  bytes.resize(needed);
  for (int64_t extent : this->shape)
    elements *= needed ? extent : 0;
}

size_t Array::offsetOf(int64_t index) const {
  int64_t element = strides.empty() ? index : 0;
  for (size_t axis = strides.size(); axis-- > 0; index /= shape[axis])
    element += index % shape[axis] * strides[axis];
  return element * dtypes[dtype].bytes;
}

Array Array::withStrides(std::vector<int64_t> strides) const {
  Array copy(dtype, shape, std::move(strides));
  for (int64_t i = 0; i < size(); ++i)
    std::copy_n(&bytes[offsetOf(i)], dtypes[dtype].bytes, &copy.bytes[copy.offsetOf(i)]);
  return copy;
}

void Array::set(int64_t index, long double value) {
  bool inRange = value >= -0x1p63L && value < 0x1p64L;
  reference::Number number{.real = static_cast<double>(value)};
  if (!dtypes[dtype].isFloat)
    number = {.integer = static_cast<int64_t>(inRange ? static_cast<__int128>(value) : 0)};
  reference::storeNumber(dtype, &bytes[offsetOf(index)], number);
  if (!dtypes[dtype].isFloat && at(index) != value) {
    std::ostringstream message;
    message.precision(20);
    message << value << " is not a value of " << dtypes[dtype].name;
    throw Error(message.str());
  }
}

Array Array::random(DType dtype, const std::vector<int64_t> &shape, const reference::Sample &sample,
                    std::mt19937_64 &generator) {
  Array array(dtype, shape);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  // An element's predecessor along the summed axis is `stride` elements back.
  int64_t stride = 1;
  for (size_t axis = sample.sumAxis.value_or(shape.size()) + 1; axis < shape.size(); ++axis)
    stride *= shape[axis];
  for (int64_t i = 0; i < array.size(); ++i) {
    double value =
        sample.first + (sample.uniform ? (sample.second - sample.first) * uniform(generator)
                                       : sample.second * normal(generator));
    if (!dtypes[dtype].isFloat)
      value = std::floor(value);
    int64_t step = sample.sumAxis ? i / stride % shape[*sample.sumAxis] : 0;
    bool continues = (sample.sumPeriod ? step % sample.sumPeriod : step) != 0;
    array.set(i, continues ? array.at(i - stride) + value : value);
  }
  return array;
}

} // namespace tilec::cli
