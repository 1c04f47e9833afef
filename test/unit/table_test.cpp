#include "config/table.h"
#include "errors.h"

#include <nlohmann/json.hpp>

#include <fstream>
#include <unistd.h>

namespace tilec {
namespace {

class ConfigTableTest : public testing::Test {
protected:
  ~ConfigTableTest() override { std::filesystem::remove(stem + ".configs.json"); }

  ConfigTable read(const std::string &text) {
    std::ofstream(stem + ".configs.json") << text;
    return ConfigTable::beside(stem + ".cpp");
  }

  /// Each row is given as its conditions, with a comma after each. -1 if none applies.
  int chosen(const std::vector<std::string> &rows,
             const std::map<std::string, std::string> &settings, const char *arch = "sm_90a") {
    std::string text;
    for (const std::string &row : rows)
      text += (text.empty() ? "{" : ", {") + row + R"("config": {}})";
    ConfigTable table = read(R"({"version": 1, "rows": [)" + text + "]}");
    const auto found = table.find("k", arch, settings);
    const ConfigTable::Row *row = found.empty() ? nullptr : found.front();
    return row ? row - table.rows.data() : -1;
  }

  std::string stem = testing::TempDir() + "table_test_" + std::to_string(getpid());
};

TEST_F(ConfigTableTest, IsEmptyWithoutAFile) {
  EXPECT_TRUE(ConfigTable::beside(stem + ".cpp").rows.empty());
}

TEST_F(ConfigTableTest, ARowStaysUntimedUntilItIsReplaced) {
  ConfigTable table = read(R"({"version": 1, "rows": [{"timed": false, "config": {}}]})");
  EXPECT_FALSE(read(table.json()).rows.front().timed);
  table.set({"", "", {}, "{}"});
  EXPECT_TRUE(read(table.json()).rows.front().timed);
}

TEST_F(ConfigTableTest, EveryConditionMustHold) {
  EXPECT_EQ(chosen({R"("kernel": "other",)", R"("arch": "sm_80",)", R"("set": {"N": 8},)",
                    R"("set": {"N": 4, "M": 4},)"},
                   {{"N", "4"}}),
            -1);
}

TEST_F(ConfigTableTest, PrefersMoreSettingsThenATargetThenTheFirst) {
  std::string any, arch = R"("arch": "sm_90",)", size = R"("set": {"N": 4},)";
  EXPECT_EQ(chosen({any, arch, size}, {{"N", "4"}}), 2);
  EXPECT_EQ(chosen({size, arch + size}, {{"N", "4"}}), 1);
  EXPECT_EQ(chosen({any, arch, arch, size}, {}), 1);
}

TEST_F(ConfigTableTest, TakesARelativesRowsUnlessOneOfItsOwnApplies) {
  auto on = [](const std::string &arch) { return R"("arch": ")" + arch + R"(",)"; };
  const std::string any, size = R"("set": {"N": 4},)";
  EXPECT_EQ(chosen({any, on("sm_90a"), on("sm_100a")}, {}, "sm_100f"), 2);
  EXPECT_EQ(chosen({on("sm_100a") + size, on("sm_100f")}, {{"N", "4"}}, "sm_100f"), 1);
  EXPECT_EQ(chosen({on("sm_100f") + size, on("sm_100a")}, {{"N", "5"}}, "sm_100f"), 1);
  EXPECT_EQ(chosen({on("sm_100a"), size}, {{"N", "4"}}, "sm_100f"), 1);
  EXPECT_EQ(chosen({any, on("sm_80")}, {}, "sm_89"), 1);
  EXPECT_EQ(chosen({on("sm_80"), on("sm_86")}, {}, "sm_89"), 1);
  EXPECT_EQ(chosen({on("sm_89"), on("sm_80")}, {}, "sm_86"), 1);
  EXPECT_EQ(chosen({on("sm_86"), on("sm_120")}, {}, "sm_80"), -1);
}

TEST_F(ConfigTableTest, ComparesSettingsByValue) {
  EXPECT_EQ(chosen({R"("set": {"N": 64.0, "M": "8", "eps": 1000000, "bias": true, "t": "f16"},)"},
                   {{"N", "64"}, {"M", "8"}, {"eps", "1e+06"}, {"bias", "true"}, {"t", "f16"}}),
            0);
}

TEST_F(ConfigTableTest, ARowThatIsSetSurvivesRewritingAndWins) {
  ConfigTable table = read(R"({"version": 1, "rows": [
      {"arch": "sm_90", "set": {"N": 64, "dtype": "f16"}, "config": {"num_warps": 1}},
      {"set": {"bias": true}, "config": {"num_warps": 2}}]})");
  const std::map<std::string, std::string> settings{{"N", "64"}, {"dtype", "f16"}};
  table.set({"k", "sm_90a", settings, R"({"num_warps":4})"});
  table.set({"k", "sm_90a", settings, R"({"num_warps":8})"});
  table = read(table.json());
  EXPECT_EQ(table.rows.size(), 3);
  EXPECT_EQ(table.find("k", "sm_90a", settings).front()->config, R"({"num_warps":8})");
  EXPECT_EQ(table.find("other", "sm_90a", settings).front()->config, R"({"num_warps":1})");
  EXPECT_EQ(table.find("k", "sm_80", {{"bias", "true"}}).front()->config, R"({"num_warps":2})");
}

TEST_F(ConfigTableTest, NotesSurviveRewritingAtEveryDepth) {
  const std::string text = R"({"_comment": ["mine"], "version": 1, "owner": {"team": "a"}, "rows": [
      {"_why": "old", "arch": "sm_90", "set": {"N": 64.0}, "config": {"_a": 1, "num_warps": 1}},
      {"kernel": "k", "_why": {"b": 2}, "set": {}, "config": {"num_warps": 2, "_c": 3}},
      {"config": {}}]})";
  ConfigTable table = read(text);
  EXPECT_EQ(table.rows[0].config, R"({"num_warps":1})");
  table.set({"k", "", {}, R"({"num_warps":8})"});
  nlohmann::json expected = nlohmann::json::parse(text);
  expected["rows"][1]["config"]["num_warps"] = 8;
  EXPECT_EQ(nlohmann::json::parse(table.json()), expected);
}

TEST_F(ConfigTableTest, NamesTheFileAndTheRowAtFault) {
  const std::pair<std::string, std::string> rows[] = {
      {"{}", R"(a row is an object with a "config")"},
      {R"({"config": {"warps": 1}})", "unknown config key 'warps'"},
      {R"({"config": {}, "arch": "h100"})", "unknown target 'h100'"},
      {R"({"config": {}, "shape": {}})", R"('shape' is not one of "kernel" and "arch")"},
      {R"({"config": {}, "set": {"N": null}})", R"("set" gives N the value null)"},
      {R"({"config": {}, "set": {"N": [1, 2, 3]}})", R"("set" gives N the value [1,2,3], but a)"},
      {R"({"config": {}, "set": {"N": [-1, 2]}})", R"("set" gives N the value [-1,2], but a)"},
      {R"({"config": {}, "set": {"N": [9, 8]}})", "the range N=9..8 is empty"},
  };
  for (const auto &[row, message] : rows)
    expectError([&] { read(R"({"version": 1, "rows": [{"config": {}}, )" + row + "]}"); },
                ".configs.json: row 2: " + message);
  expectError([&] { read("[]"); }, R"(a config table is {"version": 2, "rows": [...]})");
  expectError([&] { read(R"({"version": 3, "rows": []})"); }, "it is in version 3 of the format");
}

TEST_F(ConfigTableTest, KeepsAnEntryForEveryLoopInVersion1) {
  const std::string rows = R"(, "rows": [{"config": {"range_num_stages": [0, 2]}}]})";
  ConfigTable first = read(R"({"version": 1)" + rows);
  EXPECT_EQ(first.rows[0].config, R"({"entries_per_loop":true,"range_num_stages":[0,2]})");
  EXPECT_EQ(read(first.json()).rows[0].config, first.rows[0].config);
  EXPECT_EQ(read(R"({"version": 2)" + rows).rows[0].config, R"({"range_num_stages":[0,2]})");
}

} // namespace
} // namespace tilec
