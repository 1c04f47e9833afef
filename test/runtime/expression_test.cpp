#include "support.h"

namespace tilec::test {
namespace {

int64_t compute(const char *name, int64_t left, int64_t right) {
  return op(name, constant(left), constant(right)).evaluate({});
}

TEST(Expression, DivisionsRoundAsNamedForEitherSign) {
  struct Case {
    int64_t a, b, truncated, remainder, floor, ceiling;
  };
  for (const Case &each :
       {Case{7, 2, 3, 1, 3, 4}, Case{1, -2, 0, 1, -1, 0}, Case{-1, 2, 0, -1, -1, 0},
        Case{-7, -2, 3, -1, 3, 4}, Case{-6, 3, -2, 0, -2, -2}}) {
    EXPECT_EQ(compute("/", each.a, each.b), each.truncated);
    EXPECT_EQ(compute("%", each.a, each.b), each.remainder);
    EXPECT_EQ(compute("floordiv", each.a, each.b), each.floor);
    EXPECT_EQ(compute("cdiv", each.a, each.b), each.ceiling);
  }
}

TEST(Expression, EvaluatesEveryOtherOperator) {
  const std::map<std::string, int64_t> sixAndThree{
      {"+", 9}, {"-", 3},  {"*", 18}, {"min", 3}, {"max", 6}, {"==", 0}, {"!=", 1},
      {"<", 0}, {"<=", 0}, {">", 1},  {">=", 1},  {"&", 2},   {"|", 7},  {"^", 5}};
  for (const auto &[name, result] : sixAndThree)
    EXPECT_EQ(compute(name.c_str(), 6, 3), result) << name;
  EXPECT_EQ(compute("<=", 3, 3) + compute(">=", 3, 3), 2);
  EXPECT_EQ(compute("<", 3, 3) + compute(">", 3, 3), 0);
  EXPECT_EQ(Expression::operation("sm_count", {}).evaluate({}, 132), 132);
}

TEST(Expression, SelectGuardsADivision) {
  const auto guarded =
      Expression::operation("select", {size("N"), op("/", constant(8), size("N")), constant(-1)});
  EXPECT_EQ(guarded.evaluate({{"N", 0}}), -1);
  EXPECT_EQ(guarded.evaluate({{"N", 2}}), 4);
}

TEST(Expression, NamesWhatWentWrong) {
  EXPECT_EQ(errorOf([] { op("%", size("H"), size("G")).evaluate({{"H", 8}, {"G", 0}}); }),
            "H % G divides by zero (G = 0, H = 8)");
  EXPECT_EQ(errorOf([] { op("*", size("N"), size("N")).evaluate({{"N", int64_t{1} << 32}}); }),
            "N * N overflows 64 bits (N = 4294967296)");
  EXPECT_EQ(errorOf([] { compute("/", INT64_MIN, -1); }),
            "-9223372036854775808 / -1 overflows 64 bits");
  EXPECT_EQ(errorOf([] { size("T").evaluate({}); }), "the size T is not known");
  EXPECT_EQ(errorOf([] { compute("**", 2, 3); }), "'**' is no operator of 2 operands");
}

TEST(Expression, PrintsOnlyTheBracketsThatMatter) {
  EXPECT_EQ(op("cdiv", size("T"), constant(64)).str(), "cdiv(T, 64)");
  EXPECT_EQ(op("==", op("%", size("H"), size("G")), constant(0)).str(), "H % G == 0");
  EXPECT_EQ(op("*", size("T"), op("/", size("H"), size("G"))).str(), "T * (H / G)");
  EXPECT_EQ(op("*", op("+", size("A"), size("B")), size("C")).str(), "(A + B) * C");
  EXPECT_EQ(op("-", op("-", size("A"), size("B")), size("C")).str(), "A - B - C");
}

} // namespace
} // namespace tilec::test
