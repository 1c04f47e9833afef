// What `tune` expects of a problem that is too large to evaluate whole.
#include "tilec/common.h"
#include "tilec/expectation.h"

#include <gtest/gtest.h>

namespace tilec::cli {
namespace {

constexpr int64_t rows = 2048, columns = 1024, depth = 4096;

void multiply(std::vector<Array> &arrays) {
  std::vector<float> right(depth * columns);
  for (int64_t i = 0; i < depth * columns; ++i)
    right[i] = static_cast<float>(arrays[1].at(i));
  for (int64_t row = 0; row < rows; ++row) {
    std::array<float, columns> sums{};
    for (int64_t k = 0; k < depth; ++k) {
      const auto left = static_cast<float>(arrays[0].at(row * depth + k));
      for (int64_t column = 0; column < columns; ++column)
        sums[column] += left * right[k * columns + column];
    }
    for (int64_t column = 0; column < columns; ++column)
      arrays[2].set(row * columns + column, sums[column]);
  }
}

TEST(SampledExpectation, RejectsHalfAnOutputAndOnceItHasAdoptedOneAnyWrongRow) {
  Options options;
  options.source = {"kernels/examples/matmul.cpp", "", {}, {}};
  Inputs inputs(options);
  Program program = trace(options, inputs, /*remarks=*/false);
  Expectation expectation(options, program, inputs, {{"M", rows}, {"N", columns}, {"K", depth}},
                          {"sm_90a", R"({"block_sizes": [32, 32, 64]})"},
                          Expectation::Coverage::Sample);
  ASSERT_TRUE(expectation.isSample());
  std::vector<Array> right = expectation.before;
  multiply(right);
  EXPECT_LE(expectation.compare(right), 1);

  constexpr int64_t half = rows * columns / 2;
  for (int64_t start : {int64_t{0}, half}) {
    std::vector<Array> halfWritten = expectation.before;
    for (int64_t i = start; i < start + half; ++i)
      halfWritten[2].set(i, right[2].at(i));
    EXPECT_THROW(expectation.compare(halfWritten), Error) << "written from " << start;
  }

  expectation.adopt(right);
  EXPECT_LE(expectation.compare(right), 1);
  for (int64_t place : {int64_t{77'777}, half + 12'345}) {
    std::vector<Array> spoilt = right;
    for (int64_t i = place; i < place + columns; ++i)
      spoilt[2].set(i, right[2].at(i) + 50);
    EXPECT_THROW(expectation.compare(spoilt), Error) << "element " << place;
  }
}

} // namespace
} // namespace tilec::cli
