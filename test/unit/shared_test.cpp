#include "layout/shared.h"
#include "layouts.h"
#include "mma/engine.h"

#include <gtest/gtest.h>
#include <set>

namespace tilec::layout {
namespace {

using enum SharedUse::Kind;
using Instruction = SharedAccess::Kind;

/// The most different words that one bank must serve in one pass of a warp's first instruction. A
/// pass is as many lanes as ask for 128 bytes, or the eight rows of one ldmatrix matrix.
size_t worstBank(const SharedUse &use, const Swizzle &swizzle, uint32_t elementBytes) {
  SharedAccess access(use, swizzle, elementBytes);
  uint32_t bytes =
      access.kind == Instruction::Vector ? elementBytes << access.registerBits.size() : 16;
  uint32_t lanes = 128 / std::max(bytes, 4U);
  size_t worst = 0;
  for (uint32_t first = 0; first < 32; first += lanes) {
    std::set<uint32_t> banks[32];
    for (uint32_t lane = first; lane < first + lanes; ++lane) {
      uint32_t address = walk(swizzle, walk(access.addressSteps, lane)) * elementBytes;
      EXPECT_EQ(address % bytes, 0U) << "lane " << lane << " is misaligned";
      for (uint32_t word = address / 4; word * 4 < address + bytes; ++word)
        banks[word % 32].insert(word);
    }
    for (const std::set<uint32_t> &bank : banks)
      worst = std::max(worst, bank.size());
  }
  return worst;
}

Swizzle expectConflictFree(const std::vector<SharedUse> &uses, int elementBytes) {
  Swizzle swizzle = chooseSwizzle(uses, elementBytes);
  for (const SharedUse &use : uses)
    EXPECT_EQ(worstBank(use, swizzle, elementBytes), 1U)
        << elementBytes << " bytes, " << testing::PrintToString(use.layout.threads);
  return swizzle;
}

TEST(Shared, AColumnOfARowMajorTileIsAllInOneBank) {
  SharedUse column{{1024, {32, 64, 128, 256, 512}}, Read};
  Swizzle rowMajor = bitsOf(1023);
  EXPECT_EQ(worstBank(column, rowMajor, 4), 8U);
  // Eight vectors a lane, each in four passes that take eight cycles.
  EXPECT_EQ(SharedAccess(column, rowMajor, 4).cycles, 8 * 4 * 8);
}

TEST(Shared, AnySwizzleIsAPermutationWhoseCostIsPredicted) {
  std::mt19937 random = repeatableRandom();
  for (int trial = 0; trial < 400; ++trial) {
    int bits = 5 + trial % 7, bytes = 1 << trial % 4;
    std::vector<SharedUse> uses{{randomLayout(random, bits, 1, true), Write},
                                {randomLayout(random, bits, 1, true), Read}};
    Swizzle swizzle = chooseSwizzle(uses, bytes);
    std::set<uint32_t> places;
    for (uint32_t position = 0; position < 1U << bits; ++position)
      places.insert(walk(swizzle, position));
    ASSERT_EQ(places.size(), 1U << bits);
    ASSERT_LT(*places.rbegin(), 1U << bits);
    for (const SharedUse &use : uses) {
      SharedAccess access(use, swizzle, bytes);
      int words = std::max((bytes << access.registerBits.size()) / 4, 1);
      ASSERT_EQ(access.cycles, access.instructions * words * int(worstBank(use, swizzle, bytes)));
    }
  }
}

TEST(Shared, TheLanesOfARemoteReadTakeConsecutiveVectors) {
  const Layout eightEach{1024, {8, 16, 32, 64, 128}}, fragments{1024, {2, 4, 32, 64, 128}};
  const SharedUse uses[] = {{fragments, Write}, {eightEach, RemoteRead}};
  const Swizzle swizzle = chooseSwizzle(uses, 4);
  for (uint32_t lane = 0; lane < 32; ++lane)
    for (uint32_t element = 0; element < 4; ++element)
      EXPECT_EQ(walk(swizzle, 8 * lane + element), 4 * lane + element);
}

TEST(Shared, CopiedOperandsAreReadByLdmatrixWithoutConflicts) {
  for (uint32_t size : {16, 32, 64, 128}) {
    MmaShape shape{size, size, size, MmaFormat::bf16(), MmaFormat::f32(), MmaEngine::sync()};
    Layout acc = shape.accumulator(4, false);
    SharedUse copy{Layout::blocked(size * size, 8, 4), Copy};
    SharedUse lhs{shape.lhs(acc), Read}, rhs{shape.rhs(acc), Read};
    Swizzle left = expectConflictFree({copy, lhs}, 2), right = expectConflictFree({copy, rhs}, 2);
    EXPECT_EQ(SharedAccess(lhs, left, 2).kind, Instruction::Matrix);
    EXPECT_EQ(SharedAccess(rhs, right, 2).kind, Instruction::TransposedMatrix);
    EXPECT_EQ(SharedAccess(copy, left, 2).registerBits, (std::vector<uint32_t>{1, 2, 4}));
  }
}

TEST(Shared, WhatAProductStagesHasNoConflicts) {
  for (int bytes : {2, 4}) {
    for (uint32_t size : {32, 64, 128}) {
      MmaFormat format = bytes == 2 ? MmaFormat::bf16() : MmaFormat::tf32();
      MmaShape shape{size, size, size, format, MmaFormat::f32(), MmaEngine::sync()};
      Layout acc = shape.accumulator(4, false), rows = Layout::blocked(size * size, 16 / bytes, 4);
      for (const Layout &fragments : {shape.lhs(acc), shape.rhs(acc)}) {
        expectConflictFree({{rows, Write}, {fragments, Read}}, bytes);
        expectConflictFree({{rows, Copy}, {fragments, Read}}, bytes);
        expectConflictFree({{acc, Write}, {fragments, Read}}, bytes);
      }
      expectConflictFree({{acc, Write}, {rows, Read}}, bytes);
    }
  }
}

TEST(Shared, ATransposeHasNoConflicts) {
  constexpr int64_t shape[] = {64, 64}, order[] = {1, 0};
  for (int bytes : {2, 4, 8}) {
    Layout rows = Layout::blocked(64 * 64, 16 / bytes, 4);
    expectConflictFree({{rows, Write}, {rows.mapped(transposition(shape, order)), Read}}, bytes);
  }
}

} // namespace
} // namespace tilec::layout
