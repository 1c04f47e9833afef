#include "support.h"

namespace tilec::test {
namespace {

class Bind : public testing::Test {
protected:
  std::string fault() const {
    return errorOf([&] { signature.bind(call.arguments); });
  }

  Signature signature = scaleVariant().signature;
  ScaleCall call{4, 8};
  tilec_argument &x = call.arguments[0];
  tilec_argument &y = call.arguments[2];
};

TEST_F(Bind, ReadsSizesOffTheTensors) {
  EXPECT_EQ(signature.bind(call.arguments), (Sizes{{"M", 4}, {"N", 8}}));
}

TEST_F(Bind, SeesThroughAConstantOffset) {
  signature.parameters[0].shape = {op("+", constant(1), size("M")),
                                   op("-", size("N"), constant(2))};
  EXPECT_EQ(signature.inferSizes({{"x", {5, 6}}}), (Sizes{{"M", 4}, {"N", 8}}));
  EXPECT_EQ(errorOf([&] { signature.inferSizes({{"x", {0, 6}}}); }),
            "argument 'x' has shape [0, 6], expected [1 + M, N - 2] with M between 0 and "
            "1099511627776");
  EXPECT_EQ(errorOf([&] { signature.inferSizes({{"y", {3}}}); }),
            "argument 'y' has shape [3], expected rank 2: [M, N]");
}

TEST_F(Bind, RefusesTheWrongCount) {
  EXPECT_EQ(errorOf([&] { signature.bind(std::span(call.arguments).first(2)); }),
            "got 2 arguments, expected 3: x, factor, y");
}

TEST_F(Bind, RefusesTheWrongDTypeOrRank) {
  y.rank = 1;
  EXPECT_EQ(fault(), "argument 'y' has rank 1, expected rank 2: [M, N]");
  x.dtype = TILEC_BF16;
  EXPECT_EQ(fault(), "argument 'x' has dtype bf16, expected f32");
  x.dtype = static_cast<DType>(31);
  EXPECT_EQ(fault(), "argument 'x' has dtype 31, expected f32");
}

TEST_F(Bind, SaysWhereAConflictingSizeCameFrom) {
  call.yShape[1] = 9;
  EXPECT_EQ(fault(), "argument 'y' has shape [4, 9], expected [M, N] with N = 8, as in 'x'");
  signature.sizes[0].value = 2;
  EXPECT_EQ(fault(), "argument 'x' has shape [4, 8], expected [M, N] with M = 2, as compiled");
}

TEST_F(Bind, ChecksDerivedExtentsAfterRequirements) {
  signature.parameters[2].shape[1] = op("/", size("N"), constant(3));
  EXPECT_EQ(fault(), "argument 'y' has shape [4, 8], expected [M, N / 3] = [4, 2]");
  signature.requirements = {
      {op("==", op("%", size("N"), constant(3)), constant(0)), "N must be a multiple of 3"}};
  EXPECT_EQ(fault(), "N must be a multiple of 3 (N = 8)");
}

TEST_F(Bind, RefusesASizeThatNothingReveals) {
  signature.sizes.push_back({"G", std::nullopt});
  EXPECT_EQ(fault(), "no argument's shape reveals the size G; fix it with --set G=...");
}

TEST_F(Bind, RefusesImpossibleExtents) {
  call.xShape = call.yShape = {maxSize, maxSize};
  EXPECT_EQ(fault(), "a tensor of shape [1099511627776, 1099511627776] is too large to address");
  call.xShape = {-1, 8};
  EXPECT_EQ(fault(), "argument 'x' has shape [-1, 8], expected no negative extent");
}

TEST_F(Bind, RefusesNullPointers) {
  call.arguments[1].data = nullptr;
  EXPECT_EQ(fault(), "argument 'factor' has null data");
  y.shape = nullptr;
  EXPECT_EQ(fault(), "argument 'y' has a null shape");
}

TEST_F(Bind, RefusesAViewThatIsNotDense) {
  std::array<int64_t, 2> strides{8, 1};
  x.strides = strides.data();
  EXPECT_EQ(fault(), "no error");
  strides = {12, 1};
  EXPECT_EQ(fault(), "argument 'x' has stride 12 in dimension 0, expected 8: it must be dense and "
                     "row-major");
  call.xShape[0] = call.yShape[0] = 1;
  EXPECT_EQ(fault(), "no error");
}

TEST_F(Bind, ReadsAStridedTensorsStrides) {
  signature.parameters[0].strided = true;
  EXPECT_EQ(signature.bind(call.arguments),
            (Sizes{{"M", 4}, {"N", 8}, {"x.stride0", 8}, {"x.stride1", 1}}));
  std::array<int64_t, 2> strides{0, -2};
  x.data = &call.x[14];
  x.strides = strides.data();
  EXPECT_EQ(signature.bind(call.arguments),
            (Sizes{{"M", 4}, {"N", 8}, {"x.stride0", 0}, {"x.stride1", -2}}));
  strides[0] = INT64_MIN;
  EXPECT_EQ(fault(), "argument 'x' has stride -9223372036854775808 in dimension 0, expected one "
                     "within 1099511627776 of zero");
}

TEST_F(Bind, HoldsATensorToItsDeclaredStrides) {
  signature.parameters[0].strides = {op("*", size("N"), constant(2)), constant(1)};
  EXPECT_EQ(fault(), "argument 'x' has stride 8 in dimension 0, expected 16: its strides are "
                     "declared as [N * 2, 1]");
  const std::array<int64_t, 2> strides{16, 1};
  x.strides = strides.data();
  EXPECT_EQ(fault(), "no error");
  signature.sizes.push_back({"pitch", std::nullopt});
  signature.parameters[0].strides[0] = size("pitch");
  EXPECT_TRUE(signature.reveals("pitch"));
  EXPECT_EQ(signature.bind(call.arguments).at("pitch"), 16);
}

TEST_F(Bind, LetsColumnsOfOneArrayBeWritten) {
  signature.parameters[0].strided = signature.parameters[2].strided = true;
  std::array<int64_t, 2> strides{16, 1};
  x.strides = y.strides = strides.data();
  y.data = &call.x[8];
  EXPECT_EQ(fault(), "no error");
  y.data = &call.x[9];
  EXPECT_EQ(fault(), "argument 'y' is written, so it may not overlap 'x'");
  strides[0] = 7;
  EXPECT_EQ(fault(), "argument 'y' is written, so its strides [7, 1] may not let its elements "
                     "overlap");
}

TEST_F(Bind, AsksNothingOfAnEmptyTensor) {
  const std::array<int64_t, 2> strides{-5, 77};
  call.xShape[0] = call.yShape[0] = 0;
  x.strides = strides.data();
  x.data = y.data = nullptr;
  EXPECT_EQ(signature.bind(call.arguments), (Sizes{{"M", 0}, {"N", 8}}));
}

TEST_F(Bind, RefusesASplitElement) {
  x.data = reinterpret_cast<std::byte *>(call.x.data()) + 2;
  EXPECT_EQ(fault(), "argument 'x' is aligned to 2 bytes, expected 4");
}

TEST_F(Bind, OnlyInputsMayOverlap) {
  y.data = &call.x[32];
  EXPECT_EQ(fault(), "no error");
  y.data = &call.x[31];
  EXPECT_EQ(fault(), "argument 'y' is written, so it may not overlap 'x'");
  signature.parameters[2].kind = Parameter::Kind::Input;
  EXPECT_EQ(fault(), "no error");
}

} // namespace
} // namespace tilec::test
