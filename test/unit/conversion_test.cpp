#include "layout/conversion.h"
#include "layouts.h"

#include <gtest/gtest.h>
#include <map>
#include <set>

namespace tilec::layout {
namespace {

using Kind = Conversion::Kind;

/// Whether each run of `group` threads already holds all that it is to hold.
bool staysWithin(uint32_t group, const Layout &from, const Layout &to) {
  Table before = tableOf(from), after = tableOf(to);
  std::set<std::pair<uint32_t, uint32_t>> held;
  for (uint32_t thread = 0; thread < before.size(); ++thread)
    for (uint32_t position : before[thread])
      held.emplace(thread / group, position);
  for (uint32_t thread = 0; thread < after.size(); ++thread)
    for (uint32_t position : after[thread])
      if (!held.contains({thread / group, position}))
        return false;
  return true;
}

TEST(Conversion, GoesNoFurtherThanTheDataMust) {
  std::mt19937 random = repeatableRandom();
  std::map<Kind, int> seen;
  for (int trial = 0; trial < 3000; ++trial) {
    // Tiles this small never take too many shuffles.
    int bits = 2 + trial % 3;
    Layout from = randomLayout(random, bits, 1, true), to = randomLayout(random, bits, 1, true);
    Kind expected = staysWithin(1, from, to)    ? Kind::Rename
                    : staysWithin(32, from, to) ? Kind::Shuffle
                                                : Kind::Shared;
    ASSERT_EQ(Conversion(from, to, 4).kind, expected)
        << testing::PrintToString(from.threads) << testing::PrintToString(to.threads);
    ++seen[expected];
  }
  EXPECT_EQ(seen.size(), 3U);
}

TEST(Conversion, ALargeTransposeWithinAWarpTakesSharedMemory) {
  Layout rows{1024, {1, 2, 4, 8, 16}}, columns{1024, {32, 64, 128, 256, 512}};
  EXPECT_EQ(Conversion(rows, columns, 2).kind, Kind::Shared);
  EXPECT_EQ(Conversion(rows, columns, 2).choiceMask, 0b1111100000U);
}

TEST(Conversion, AProductsResultBecomesARightOperandByTransposingWords) {
  Layout result{256, {2, 4, 16, 32, 64}}, operand{256, {32, 64, 1, 2, 4}};
  EXPECT_EQ(Conversion(result, operand, 2).kind, Kind::Transpose);
  EXPECT_EQ(Conversion(result, operand, 4).kind, Kind::Shuffle);
}

TEST(Conversion, PermutingLanesIsAShuffleAtAnySize) {
  EXPECT_EQ(Conversion({4096, {1, 2, 4, 8, 16}}, {4096, {16, 8, 4, 2, 1}}, 2).kind, Kind::Shuffle);
}

} // namespace
} // namespace tilec::layout
