#include "layouts.h"

#include <gtest/gtest.h>
#include <set>

namespace tilec::layout {
namespace {

TEST(Bits, DepositAndExtractMoveTheBitsUnderAMask) {
  EXPECT_EQ(deposit(0b101, 0b1011000), 0b1001000U);
  EXPECT_EQ(extract(0b1101011, 0b1011000), 0b101U);
  EXPECT_EQ(bitsOf(0b10110), (std::vector<uint32_t>{2, 4, 16}));
}

TEST(Bits, RankIsTheLogarithmOfTheNumberOfProducts) {
  std::mt19937 random = repeatableRandom();
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<uint32_t> columns(5);
    std::ranges::generate(columns, [&] { return random() % 32; });
    std::set<uint32_t> products;
    for (uint32_t input = 0; input < 32; ++input)
      products.insert(multiply(columns, input));
    ASSERT_EQ(1U << rank(columns), products.size());
  }
}

TEST(Layout, TheHeadersExampleHolds) {
  Layout layout{256, {4, 8, 16, 32, 64, 128}};
  EXPECT_EQ(tableOf(layout)[32 + 17], (std::vector<uint32_t>{196, 197, 198, 199}));
  EXPECT_EQ(layout.runLength(), 4U);
}

TEST(Layout, EachElementHasOneOwnerAndTheSameRegisterInEveryCopy) {
  std::mt19937 random = repeatableRandom();
  for (int trial = 0; trial < 300; ++trial) {
    Layout layout = randomLayout(random, trial % 11, trial % 3, true);
    Table table = tableOf(layout);
    std::vector<int> owners(layout.elements);
    for (uint32_t thread = 0; thread < table.size(); ++thread) {
      ASSERT_EQ(table[thread], table[thread & ~layout.copyMask()]);
      for (uint32_t reg = 0; reg < table[thread].size(); ++reg) {
        ASSERT_EQ(layout.registerAt(table[thread][reg]), reg);
        owners.at(table[thread][reg]) += !(thread & layout.copyMask());
      }
    }
    ASSERT_EQ(owners, std::vector<int>(layout.elements, 1));
  }
}

TEST(Layout, BlockedDealsRunsToThreadsInTurn) {
  for (uint32_t elements : {8, 256, 4096}) {
    for (uint32_t width : {1, 4, 8}) {
      for (int warps : {1, 4}) {
        Table table = tableOf(Layout::blocked(elements, width, warps));
        ASSERT_EQ(table.size(), 32U * warps);
        for (uint32_t thread = 0; thread < table.size(); ++thread) {
          std::vector<uint32_t> dealt;
          for (uint32_t position = 0; position < elements; ++position)
            if (position / width % table.size() == thread % (elements / width))
              dealt.push_back(position);
          ASSERT_EQ(table[thread], dealt);
        }
      }
    }
  }
}

/// Each thread must hold, in `after`, just the images of what it holds in `before`.
template <typename Image>
void expectImages(const Layout &before, const Layout &after, Image image) {
  Table from = tableOf(before), to = tableOf(after);
  for (size_t thread = 0; thread < from.size(); ++thread) {
    std::set<uint32_t> images;
    for (uint32_t position : from[thread])
      images.insert(image(position));
    ASSERT_EQ(to[thread], std::vector(images.begin(), images.end()));
  }
}

constexpr int64_t shape[] = {4, 8, 16};

TEST(Layout, DroppingAnAxisLeavesEachThreadItsOtherCoordinates) {
  std::mt19937 random = repeatableRandom();
  for (int trial = 0; trial < 50; ++trial) {
    Layout layout = randomLayout(random, 9, 1, true);
    expectImages(layout, layout.without(axisMask(shape, 1)),
                 [](uint32_t position) { return position / 128 * 16 + position % 16; });
  }
}

TEST(Layout, TransposingLeavesEachElementInItsThread) {
  std::mt19937 random = repeatableRandom();
  constexpr int64_t order[] = {2, 0, 1};
  for (int trial = 0; trial < 50; ++trial) {
    Layout layout = randomLayout(random, 9, 1, true);
    expectImages(layout, layout.mapped(transposition(shape, order)),
                 [](uint32_t position) { return position % 16 * 32 + position / 16; });
  }
}

} // namespace
} // namespace tilec::layout
