#include "runtime/kernel.h"

#include "base/text.h"
#include "support.h"

namespace tilec::test {
namespace {

using Log = std::vector<std::string>;

class LoggingModule final : public Module {
public:
  LoggingModule(std::string name, Log &log) : name(std::move(name)), log(log) {}
  void launch(size_t index, std::array<uint32_t, 3> grid, std::span<void *>,
              std::span<const std::span<std::byte>>, void *) const override {
    log.push_back(name + " " + std::to_string(index) + " " + bracketed(grid));
  }

private:
  std::string name;
  Log &log;
};

/// Runs nothing, and logs what it was asked to launch.
struct LoggingDevice final : Device {
  std::string name() const override { return "test card"; }
  std::string arch() const override { return "sm_90a"; }
  bool canRun(const std::string &arch) const override { return arch != "sm_100a"; }
  int affinity(const std::string &) const override { return 0; }
  int sharedBytes() const override { return 1000; }
  int smCount() const override { return 7; }
  std::unique_ptr<Module> load(const std::string &, const std::string &,
                               const Variant &variant) override {
    return std::make_unique<LoggingModule>(variant.name, log);
  }
  int ordinal() const override { return 0; }
  std::string codeExtension() const override { return "cubin"; }
  std::optional<size_t> findForeign(std::span<const std::span<std::byte>>, void *) const override {
    return std::nullopt;
  }
  void encode(const TiledTensor &, EncodedTensorMap &) const override { throw Error("unused"); }
  void zero(const Rows &, void *) const override { throw Error("unused"); }
  std::shared_ptr<void> upload(std::span<const std::byte>) override { throw Error("unused"); }
  void download(const void *, std::span<std::byte>) override { throw Error("unused"); }
  double time(const std::function<void(void *)> &) override { throw Error("unused"); }

  Log log;
};

class Choice : public testing::Test {
protected:
  Variant &add(const std::string &name, const char *arch = "sm_90a") {
    return manifest.variants.emplace_back(scaleVariant(name, arch));
  }

  void addAligned() {
    Variant &aligned = add("aligned");
    aligned.alignment = 16;
    aligned.assumptions = {op("==", op("%", size("N"), constant(4)), constant(0))};
  }

  void addFixed(int64_t rows, int64_t columns) {
    add("fixed").signature.sizes = {{"M", rows}, {"N", columns}};
  }

  /// What was launched, then the error if there was one.
  std::string run(const ScaleCall &call, const std::map<std::string, std::string> &select = {}) {
    LoggingDevice device;
    const std::string error = errorOf([&] {
      Kernel(device, "", manifest, select, [](auto &) {
        return "";
      }).launch(call.arguments, nullptr);
    });
    return commaSeparated(device.log) + (error == "no error" ? "" : error);
  }

  Manifest manifest{"scale", {}};
};

TEST_F(Choice, PrefersFixedSizesThenAlignment) {
  add("general");
  addAligned();
  addFixed(2, 8);
  EXPECT_EQ(run({2, 8}), "fixed 0 [2, 1, 1]");
  EXPECT_EQ(run({3, 8}), "aligned 0 [3, 1, 1]");
  EXPECT_EQ(run({3, 7}), "general 0 [3, 1, 1]");
  ScaleCall shifted(3, 8);
  shifted.arguments[2].data = &shifted.y[1];
  EXPECT_EQ(run(shifted), "general 0 [3, 1, 1]");
}

TEST_F(Choice, PrefersMoreAssumptionsThenTheFirst) {
  add("first", "sm_80");
  add("second");
  add("small").assumptions = {op("<", size("M"), constant(3))};
  EXPECT_EQ(run({2, 8}), "small 0 [2, 1, 1]");
  EXPECT_EQ(run({3, 8}), "first 0 [3, 1, 1]");
  EXPECT_EQ(run({3, 8}, {{"arch", "sm_90a"}}), "second 0 [3, 1, 1]");
}

TEST_F(Choice, PicksByStrides) {
  add("general");
  add("rows").assumptions = {op("==", size("x.stride1"), constant(1)),
                             op(">", size("x.stride0"), constant(0)),
                             op("==", op("%", size("x.stride0"), constant(4)), constant(0))};
  for (Variant &variant : manifest.variants)
    variant.signature.parameters[0].strided = true;
  const auto runView = [&](int64_t rows, std::array<int64_t, 2> strides) {
    ScaleCall call(rows, 4);
    call.arguments[0].strides = strides.data();
    return run(call);
  };
  EXPECT_EQ(runView(4, {12, 1}), "rows 0 [4, 1, 1]");
  EXPECT_EQ(runView(4, {14, 1}), "general 0 [4, 1, 1]");
  EXPECT_EQ(runView(1, {14, 1}), "rows 0 [1, 1, 1]");
  EXPECT_EQ(runView(4, {1, 4}), "general 0 [4, 1, 1]");
  manifest.variants.erase(manifest.variants.begin());
  EXPECT_EQ(runView(4, {1, 4}), "the kernel is compiled only for x.stride1 == 1 (x.stride1 = 4)");
}

TEST_F(Choice, AsksForSelectOnlyWhenTheArgumentsDoNotDecide) {
  add("exact").signature.options = {{"mode", "exact"}};
  Signature &half = add("half").signature;
  half.options = {{"mode", "half"}};
  half.parameters[0].dtype = TILEC_F16;
  EXPECT_EQ(run({2, 8}), "exact 0 [2, 1, 1]");

  add("fast").signature.options = {{"mode", "fast"}};
  EXPECT_EQ(run({2, 8}), "the variants \"mode=exact\" and \"mode=fast\" both accept these "
                         "arguments; pick one with `select` when loading");
  EXPECT_EQ(run({2, 8}, {{"mode", "fast"}}), "fast 0 [2, 1, 1]");
}

TEST_F(Choice, SaysWhatTheFolderOffers) {
  EXPECT_EQ(run({2, 8}), "scale has no variants");
  add("general", "sm_100a").signature.options = {{"mode", "exact"}};
  EXPECT_EQ(run({2, 8}, {{"mood", "exact"}}), "no variant of scale matches \"mood=exact\"; it is "
                                              "compiled for \"arch=sm_100a,mode=exact\"");
  EXPECT_EQ(run({2, 8}), "scale is compiled for sm_100a, which the test card cannot run; compile "
                         "it with --arch sm_90a");
}

TEST_F(Choice, PassesOverAVariantThatDoesNotFit) {
  const std::string tooLarge = "the kernel's code for sm_80 needs 1001 bytes of shared memory, and "
                               "the test card has 1000; compile it with --arch sm_90a";
  Variant &large = add("large", "sm_80");
  large.launches.push_back(large.launches[0]);
  large.launches[1].sharedBytes = 1001;
  EXPECT_EQ(run({2, 8}), tooLarge);
  addAligned();
  manifest.variants.back().launches[0].sharedBytes = 1000;
  EXPECT_EQ(run({2, 8}), "aligned 0 [2, 1, 1]");
  EXPECT_EQ(run({2, 7}), tooLarge);
  add("general");
  EXPECT_EQ(run({2, 7}), "general 0 [2, 1, 1]");
}

TEST_F(Choice, RunsNoOtherOptionInPlaceOfOneThatDoesNotFit) {
  add("fast").signature.options = {{"mode", "fast"}};
  add("exact").signature.options = {{"mode", "exact"}};
  manifest.variants.back().launches[0].sharedBytes = 1001;
  EXPECT_EQ(run({2, 8}), "the variants \"mode=fast\" and \"mode=exact\" both accept these "
                         "arguments; pick one with `select` when loading");
}

TEST_F(Choice, ComplainsAboutTheClosestVariant) {
  addFixed(1, 4);
  addFixed(2, 8);
  addFixed(3, 16);
  EXPECT_EQ(run({2, 9}), "argument 'x' has shape [2, 9], expected [M, N] with N = 8, as compiled");
  ScaleCall wrongType(2, 8);
  wrongType.arguments[2].dtype = TILEC_I32;
  EXPECT_EQ(run(wrongType), "argument 'y' has dtype i32, expected f32");

  addAligned();
  EXPECT_EQ(run({2, 9}), "the kernel is compiled only for N % 4 == 0 (N = 9)");
  ScaleCall shifted(5, 8);
  shifted.arguments[0].data = &shifted.x[3];
  EXPECT_EQ(run(shifted), "argument 'x' is aligned to 4 bytes, expected 16");
}

TEST_F(Choice, SkipsOnlyTheEmptyLaunches) {
  add("general").launches.push_back(
      {"persistent", {Expression::operation("sm_count", {}), size("N"), constant(1)}, 32});
  EXPECT_EQ(run({2, 8}), "general 0 [2, 1, 1], general 1 [7, 8, 1]");
  EXPECT_EQ(run({0, 8}), "general 1 [7, 8, 1]");
  EXPECT_EQ(run({0, 0}), "");
}

TEST_F(Choice, LaunchesNothingIfAnyGridIsTooLarge) {
  add("general").launches.push_back(
      {"wide", {constant(1), op("+", size("N"), constant(65534)), constant(1)}, 32});
  EXPECT_EQ(run({1, 1}), "general 0 [1, 1, 1], general 1 [1, 65535, 1]");
  EXPECT_EQ(run({1, 2}), "the grid of wide is [1, 65536, 1], past the hardware's limit of "
                         "[2147483647, 65535, 65535]");
}

} // namespace
} // namespace tilec::test
