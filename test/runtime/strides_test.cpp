// Against the bytes that each element occupies, listed one by one.
#include "support.h"

#include <algorithm>
#include <random>

namespace tilec::test {
namespace {

using Bytes = std::multiset<const std::byte *>;

struct RandomView {
  explicit RandomView(std::mt19937 &generator) {
    static std::array<std::byte, 4096> memory;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = generator() % 32 ? 1 + generator() % 3 : 0;
      strides[axis] = static_cast<int>(generator() % 25) - 12;
    }
    argument = {&memory[2048 + generator() % 16 * 2], generator() % 2 ? TILEC_F16 : TILEC_U8, 3,
                shape.data(), strides.data()};
    const int size = dtypes[argument.dtype].bytes;
    for (int64_t i = 0; i < shape[0]; ++i)
      for (int64_t j = 0; j < shape[1]; ++j)
        for (int64_t k = 0; k < shape[2]; ++k)
          for (int byte = 0; byte < size; ++byte)
            bytes.insert(static_cast<std::byte *>(argument.data) + byte +
                         size * (i * strides[0] + j * strides[1] + k * strides[2]));
  }

  std::array<int64_t, 3> shape, strides;
  tilec_argument argument;
  Bytes bytes;
};

TEST(Strides, AgreeWithBruteForce) {
  std::mt19937 generator(1); // NOLINT(bugprone-random-generator-seed): it must repeat.
  int interleaved = 0, manySets = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const RandomView a(generator), b(generator);
    const std::span<std::byte> span = bytesOf(a.argument);
    ASSERT_EQ(span.empty(), a.bytes.empty());
    if (!span.empty())
      ASSERT_EQ(std::pair(&span.front(), &span.back()),
                std::pair(const_cast<std::byte *>(*a.bytes.begin()),
                          const_cast<std::byte *>(*a.bytes.rbegin())));
    if (!mayOverlap(a.argument, b.argument)) {
      ASSERT_EQ(std::ranges::find_first_of(a.bytes, b.bytes), a.bytes.end()) << trial;
      interleaved += intersect(span, bytesOf(b.argument));
    }
    if (mayOverlapItself(a.argument))
      continue;
    ASSERT_EQ(std::ranges::adjacent_find(a.bytes), a.bytes.end()) << trial;
    Bytes covered;
    const RowSets sets(a.argument);
    for (int64_t set = 0; set < sets.size(); ++set)
      for (size_t row = 0; row < sets[set].count; ++row)
        for (size_t byte = 0; byte < sets[set].bytes; ++byte)
          covered.insert(sets[set].start + row * sets[set].pitch + byte);
    ASSERT_EQ(covered, a.bytes) << trial;
    manySets += sets.size() > 1;
  }
  EXPECT_GT(interleaved, 100);
  EXPECT_GT(manySets, 100);
}

TEST(Strides, MakeOneRunOfATransposedTensor) {
  const std::array<int64_t, 3> shape{2, 3, 4}, strides{1, 8, 2};
  std::array<float, 24> data;
  const tilec_argument argument{data.data(), TILEC_F32, 3, shape.data(), strides.data()};
  const RowSets sets(argument);
  ASSERT_EQ(sets.size(), 1);
  EXPECT_EQ(std::pair(sets[0].bytes, sets[0].count), std::pair(sizeof data, size_t{1}));
}

} // namespace
} // namespace tilec::test
