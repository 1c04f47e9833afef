#include "tolerance.h"

#include "reference/spacing.h"

namespace tilec::cli {

/// An element's deviation is one random draw, and may be small by chance. The largest of this many
/// is not, and they are few enough to follow a scale that changes from row to row.
constexpr int drawsPerGroup = 32;

/// Raises each of `largest` to the greatest deviation in its group, where groups are runs of the
/// elements that are `stride` apart. An element that did not move is no draw.
static void spreadAlong(int64_t stride, const std::vector<float> &deviations,
                        std::vector<float> &largest) {
  int64_t size = std::ssize(deviations);
  for (int64_t first = 0; first < stride; ++first) {
    int64_t drawsLeft = 0;
    for (int64_t i = first; i < size; i += stride)
      drawsLeft += deviations[i] > 0;
    for (int64_t begin = first, end = first; begin < size; begin = end) {
      bool isLast = drawsLeft < int64_t{2} * drawsPerGroup;
      float most = 0;
      for (int draws = 0; end < size && (isLast || draws < drawsPerGroup); end += stride) {
        draws += deviations[end] > 0;
        most = std::max(most, deviations[end]);
      }
      drawsLeft -= drawsPerGroup;
      for (int64_t i = begin; i < end; i += stride)
        largest[i] = std::max(largest[i], most);
    }
  }
}

/// For each element, the greatest deviation among its neighbours along any axis.
static std::vector<float> largestNearby(const std::vector<float> &deviations,
                                        const std::vector<int64_t> &shape) {
  std::vector<float> largest = deviations;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    if (shape[axis] > 1)
      spreadAlong(stride, deviations, largest);
  return largest;
}

/// The root mean square of the deviations, over that of the finite elements.
static double relativeDeviation(const Array &expected, const std::vector<float> &deviations) {
  double errors = 0, values = 0;
  for (int64_t i = 0; i < std::ssize(deviations); ++i) {
    if (double value = expected.get(i).real; std::isfinite(value)) {
      errors += static_cast<double>(deviations[i]) * deviations[i];
      values += value * value;
    }
  }
  return values > 0 ? std::sqrt(errors / values) : 0;
}

Tolerance::Tolerance(const Array &expected, std::vector<float> deviations,
                     std::optional<double> atol, std::optional<double> rtol) {
  if (dtypes[expected.dtype].isFloat && expected.dtype != TILEC_E8M0) {
    // A value near a tie may round either way, so one ulp is allowed. Relative to a normal value,
    // an ulp is largest at a power of two.
    least = reference::spacing(expected.dtype, 0);
    relative = std::max(reference::spacing(expected.dtype, 1),
                        expected.dtype == TILEC_F64 ? 0x1p-45 : 0x1p-16) +
               2 * relativeDeviation(expected, deviations);
    if (!deviations.empty())
      absolute = largestNearby(deviations, expected.shape);
    for (float &term : absolute)
      term *= 2;
  } else {
    // An integer or an e8m0 is exact, unless rounding was seen to change that very element.
    absolute = std::move(deviations);
  }
  relative = rtol.value_or(relative);
  if (atol) {
    least = *atol;
    absolute.clear();
  }
}

} // namespace tilec::cli
