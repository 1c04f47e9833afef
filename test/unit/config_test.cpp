#include "config/config.h"
#include "config/target.h"
#include "errors.h"

#include <nlohmann/json.hpp>

namespace tilec {
namespace {

using Integers = std::vector<int64_t>;
using Strings = std::vector<std::string>;

constexpr const char *everyKey = R"({
  "block_sizes": [64, 100], "num_warps": 8, "num_stages": 3, "maxnreg": 128,
  "loop_orders": [[1, 0]], "l2_groupings": [4], "pid_type": "xyz", "num_sm_multiplier": 2,
  "load_eviction_policies": ["", "last"], "range_unroll_factors": [0, 5],
  "range_num_stages": [6], "dot_precision": "bf16x3"})";

TEST(Config, ReadsEachKeyIntoItsField) {
  Config config = Config::parse(everyKey);
  EXPECT_EQ(config.blockSizes, (Integers{64, 100}));
  EXPECT_EQ(config.numWarps, 8);
  EXPECT_EQ(config.numStages, 3);
  EXPECT_EQ(config.maxnreg, 128);
  EXPECT_EQ(config.loopOrders, (std::vector<Integers>{{1, 0}}));
  EXPECT_EQ(config.l2Groupings, Integers{4});
  EXPECT_EQ(config.pidType, "xyz");
  EXPECT_EQ(config.numSmMultiplier, 2);
  EXPECT_EQ(config.eviction.inOrder, (Strings{"", "last"}));
  EXPECT_EQ(config.rangeUnrollFactors, (Integers{0, 5}));
  EXPECT_EQ(config.rangeNumStages, Integers{6});
  EXPECT_EQ(config.dotPrecision, "bf16x3");
  EXPECT_EQ(config.ignored, Strings{});
}

TEST(Config, WritesWhatItRead) {
  for (const char *text : {everyKey, "{}", R"({"load_eviction_policies": {"x": "first"}})"})
    EXPECT_EQ(nlohmann::json::parse(Config::parse(text).json()), nlohmann::json::parse(text));
}

TEST(Config, NullAndEmptyMeanTheDefault) {
  EXPECT_EQ(Config::parse(R"({"maxnreg": null, "block_sizes": []})").json(), "{}");
  EXPECT_EQ(Config::parse(R"({"range_num_stages": [null, 2]})").rangeNumStages, (Integers{0, 2}));
}

TEST(Config, EveryListTakesNullEntries) {
  for (const char *key : {"block_sizes", "loop_orders", "l2_groupings", "indexing",
                          "load_eviction_policies", "range_unroll_factors", "range_num_stages",
                          "range_warp_specializes", "range_multi_buffers", "reduction_loops"}) {
    std::string written =
        Config::parse(nlohmann::json{{key, nlohmann::json::array({nullptr})}}.dump()).json();
    EXPECT_EQ(nlohmann::json::parse(written).at(key).size(), 1) << key;
    EXPECT_EQ(Config::parse(written).json(), written) << key;
  }
  EXPECT_EQ(Config::parse(R"({"block_sizes": [null, 64]})").json(), R"({"block_sizes":[null,64]})");
  EXPECT_EQ(Config::parse(R"({"tunables": {"a": null}, "launches": {"b": null}})").json(), "{}");
}

TEST(Config, ReadsFilesAsEditorsSaveThem) {
  EXPECT_EQ(Config::parse("\xef\xbb\xbf{ // tuned\r\n\"num_warps\": 2.0 }\r\n").numWarps, 2);
}

TEST(Config, NotesOnlyTheKeysThatAskForWhatIsNotDone) {
  Config config = Config::parse(R"({
    "indexing": ["pointer", "tensor_descriptor"], "num_ctas": 1, "range_flattens": [null, true],
    "range_multi_buffers": [null, false], "reduction_loops": [null], "mma": "sync"})");
  EXPECT_EQ(config.ignored, Strings{"range_flattens"});
}

TEST(Config, NamesTheFaultAndWhatIsLegal) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"warps": 4})", "unknown config key 'warps'; the keys are block_sizes, num_warps, "},
      {R"({"num_warps": 3})", "'num_warps': 3 is not a power of two from 1 to 32"},
      {R"({"num_warps": 64})", "64 is not a power of two from 1 to 32"},
      {R"({"num_warps": true})", "true is not a power of two"},
      {R"({"num_stages": "2"})", R"("2" is not an integer from 1 to 32)"},
      {R"({"num_stages": 2.5})", "2.5 is not an integer"},
      {R"({"num_stages": 1e300})", "1e+300 is not an integer"},
      {R"({"maxnreg": 257})", "257 is not an integer from 24 to 256"},
      {R"({"block_sizes": 64})", "'block_sizes': 64 is not a list"},
      {R"({"block_sizes": [0]})", "0 is not an integer from 1 to"},
      {R"({"loop_orders": [[1, 1]]})", "[1,1] is not a permutation"},
      {R"({"pid_type": "FLAT"})", R"("FLAT" is not one of "flat", "xyz", )"},
      {R"({"load_eviction_policies": {"x": "never"}})", R"("never" is not one of "", "first")"},
      {R"({"indexing": "tma"})", R"('indexing': "tma" is not one of "pointer")"},
      {R"({"num_warps": 4, "num_warps": 8})", R"(the key "num_warps" is given twice)"},
      {"[4]", "a config is a JSON object"},
      {"{\n\"num_warps\": 4,}", "not valid UTF-8 JSON: parse error at line 2"},
      {"", "not valid UTF-8 JSON"},
      {std::string(100000, '['), "nested more than 32 deep"},
  };
  for (const auto &[text, message] : cases)
    expectError([&] { Config::parse(text); }, message);
}

TEST(Target, TakesNamesWithOrWithoutTheSuffix) {
  EXPECT_EQ(Target::named("sm_100").arch, "sm_100a");
  EXPECT_EQ(Target::named("sm_90a").arch, "sm_90a");
  expectError([] { Target::named("sm_80a"); }, "unknown target 'sm_80a'; the targets are sm_100a");
}

} // namespace
} // namespace tilec
