// The fragments are those of the PTX ISA's "Matrix Fragments for mma.m16n8k8" and "mma.m16n8k16",
// where a lane is in group `lane / 4` and has the number `lane % 4` in it.
#include "layouts.h"
#include "mma/engine.h"

#include <gtest/gtest.h>
#include <set>

namespace tilec::layout {
namespace {

using Cell = std::pair<uint32_t, uint32_t>;

/// `cell` gives the row and column of a lane's element `i`.
template <typename Fragment>
void expectFragments(const Layout &layout, uint32_t columns, uint32_t count, Fragment cell) {
  Table table = tableOf(layout);
  for (uint32_t lane = 0; lane < 32; ++lane) {
    std::vector<uint32_t> expected;
    for (uint32_t i = 0; i < count; ++i) {
      Cell at = cell(lane / 4, lane % 4, i);
      expected.push_back(at.first * columns + at.second);
    }
    std::ranges::sort(expected);
    EXPECT_EQ(table[lane], expected) << "lane " << lane;
  }
}

TEST(Mma, HalvesHaveTheFragmentsOfM16n8k16) {
  MmaShape shape{16, 8, 16, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::sync()};
  Layout acc = shape.accumulator(1, false);
  EXPECT_EQ(shape.step(), 16U);
  expectFragments(acc, 8, 4, [](auto group, auto number, auto i) {
    return Cell(group + (i < 2 ? 0 : 8), number * 2 + i % 2);
  });
  expectFragments(shape.lhs(acc), 16, 8, [](auto group, auto number, auto i) {
    return Cell(group + (i % 4 < 2 ? 0 : 8), number * 2 + i % 2 + (i < 4 ? 0 : 8));
  });
  expectFragments(shape.rhs(acc), 8, 4, [](auto group, auto number, auto i) {
    return Cell(number * 2 + i % 2 + (i < 2 ? 0 : 8), group);
  });
}

TEST(Mma, Tf32HasTheFragmentsOfM16n8k8) {
  MmaShape shape{16, 8, 8, MmaFormat::tf32(), MmaFormat::f32(), MmaEngine::sync()};
  Layout acc = shape.accumulator(1, false);
  EXPECT_EQ(shape.step(), 8U);
  expectFragments(shape.lhs(acc), 8, 4, [](auto group, auto number, auto i) {
    return Cell(group + (i % 2 ? 8 : 0), number + (i < 2 ? 0 : 4));
  });
  expectFragments(shape.rhs(acc), 8, 2,
                  [](auto group, auto number, auto i) { return Cell(number + 4 * i, group); });
}

/// The positions that each run of `group` threads holds between them.
std::vector<std::set<uint32_t>> heldBy(uint32_t group, const Layout &layout) {
  Table table = tableOf(layout);
  std::vector<std::set<uint32_t>> held(table.size() / group);
  for (size_t thread = 0; thread < table.size(); ++thread)
    held[thread / group].insert(table[thread].begin(), table[thread].end());
  return held;
}

/// A warp works together on tensor cores, and a thread alone otherwise.
void expectOperandsAtHand(const MmaShape &shape, const Layout &acc) {
  uint32_t group = &shape.engine == &MmaEngine::fma() ? 1 : 32;
  auto sums = heldBy(group, acc), lhs = heldBy(group, shape.lhs(acc)),
       rhs = heldBy(group, shape.rhs(acc));
  for (size_t worker = 0; worker < sums.size(); ++worker) {
    std::set<uint32_t> rows, columns;
    for (uint32_t position : sums[worker]) {
      for (uint32_t k = 0; k < shape.k; ++k) {
        rows.insert(position / shape.n * shape.k + k);
        columns.insert(k * shape.n + position % shape.n);
      }
    }
    ASSERT_EQ(lhs[worker], rows);
    ASSERT_EQ(rhs[worker], columns);
  }
}

TEST(Mma, WhoeverHoldsASumHoldsJustTheRowsAndColumnsForIt) {
  for (auto [m, n] : {Cell(1, 1), Cell(4, 64), Cell(16, 8), Cell(64, 2), Cell(64, 32)}) {
    for (int warps : {1, 4, 8}) {
      for (MmaShape shape :
           {MmaShape{m, n, 16, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::sync()},
            {m, n, 16, MmaFormat::tf32(), MmaFormat::f32(), MmaEngine::sync()},
            {m, n, 4, MmaFormat::f32(), MmaFormat::f32(), MmaEngine::fma()}}) {
        for (bool rowsFirst : {false, true}) {
          SCOPED_TRACE(testing::Message() << m << "x" << n << ", " << warps << " warps");
          Layout acc = shape.accumulator(warps, rowsFirst);
          EXPECT_TRUE(shape.acceptsAccumulator(acc));
          EXPECT_EQ(heldBy(32 * warps, acc).at(0).size(), m * n);
          expectOperandsAtHand(shape, acc);
        }
      }
    }
  }
}

TEST(Mma, WithRowsFirstAResultIsAlreadyTheNextLeftOperand) {
  MmaShape shape{64, 64, 64, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::sync()};
  Layout acc = shape.accumulator(4, true);
  EXPECT_EQ(shape.lhs(acc), acc);
}

TEST(Mma, OtherwiseEachWarpGetsASquare) {
  MmaShape shape{64, 64, 16, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::sync()};
  EXPECT_EQ(heldBy(32, shape.lhs(shape.accumulator(4, false)))[0].size(), 32U * 16);
}

TEST(Mma, RefusesAnAccumulatorThatSplitsAnInstruction) {
  MmaShape shape{16, 8, 16, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::sync()};
  EXPECT_FALSE(shape.acceptsAccumulator(Layout::blocked(128, 4, 1)));
  EXPECT_FALSE(shape.acceptsAccumulator({128, {2, 4, 8, 16, 32, 64}}));
}

// The PTX ISA's "Register Fragments" for wgmma give warp w of a warpgroup rows 16 w to 16 w + 15.
TEST(Mma, EachWarpOfAWarpgroupHoldsSixteenRowsOfAWgmma) {
  MmaShape shape{64, 8, 16, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::wgmma()};
  auto held = heldBy(32, shape.accumulator(4, true));
  for (uint32_t warp = 0; warp < 4; ++warp) {
    EXPECT_EQ(held[warp].size(), 16U * 8);
    EXPECT_EQ(*held[warp].begin(), 16 * warp * 8);
    EXPECT_EQ(*held[warp].rbegin(), 16 * (warp + 1) * 8 - 1);
  }
}

TEST(Mma, NoAsynchronousInstructionIsLargerThanTheIsaAllows) {
  MmaShape hopper{256, 512, 16, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::wgmma()},
      blackwell{256, 512, 16, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::tcgen05()};
  EXPECT_EQ(hopper.rowsAtOnce(), 64U);
  EXPECT_EQ(blackwell.rowsAtOnce(), 128U);
  for (const MmaShape &shape : {hopper, blackwell})
    EXPECT_EQ(shape.columnsAtOnce(shape.accumulator(4, true)), 256U);
}

} // namespace
} // namespace tilec::layout
