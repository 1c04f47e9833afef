// The default tolerance must pass every shipped kernel, and fail each with a tenth of any one
// result zeroed. They run on the GPU if there is one. Run this from the project's root.
#include "driver/process.h"
#include "tilec/common.h"
#include "tilec/expectation.h"
#include "tilec/runner.h"

#include <gtest/gtest.h>

namespace tilec::cli {
namespace {

namespace fs = std::filesystem;

struct Case {
  std::string kernel;
  std::map<std::string, std::string> settings = {};
  Sizes sizes = {};
};

const std::map<std::string, std::string> head{{"K", "64"}, {"V", "64"}};
const std::map<std::string, std::string> smallHead{
    {"K", "32"}, {"V", "16"}, {"H", "1"}, {"HV", "2"}};
const Sizes chunks{{"B", 1}, {"T", 200}, {"H", 2}};
const std::vector<Case> cases{
    {"causal_conv1d", {{"W", "4"}}},
    {"causal_conv1d", {{"W", "4"}, {"dtype", "bf16"}, {"silu", "true"}, {"channel_last", "true"}}},
    {"causal_conv1d_backward", {{"W", "4"}}, {{"B", 2}, {"D", 24}, {"S", 100}}},
    {"causal_conv1d_states", {}, {{"T", 40}, {"D", 24}, {"N", 3}, {"L", 5}}},
    {"causal_conv1d_update", {{"W", "4"}, {"L", "3"}}},
    {"fp8_quant", {{"G", "128"}}, {{"T", 40}, {"H", 768}}},
    {"fp8_quant", {{"G", "128"}, {"out_dtype", "e4m3"}}, {{"T", 40}, {"H", 768}}},
    {"gated_delta_rule", head, {{"T", 333}, {"N", 2}, {"H", 1}, {"HV", 2}}},
    {"gated_delta_rule_backward", smallHead, {{"T", 100}, {"N", 1}}},
    {"gated_delta_rule_summary", smallHead, {{"T", 100}, {"N", 1}}},
    {"gated_delta_rule_step", head, {{"B", 3}, {"N", 5}, {"H", 1}, {"HV", 2}}},
    {"gdn_chunk_fwd_h", head, chunks},
    {"gdn_chunk_fwd_o", head, chunks},
    {"gdn_recompute_w_u", head, chunks},
    {"rms_norm_gated", {{"N", "100"}}, {{"M", 9}, {"G", 2}}},
    {"rms_norm_gated_backward", {{"N", "100"}}, {{"M", 40}, {"G", 2}}},
    {"examples/add"},
    {"examples/attention", {{"D", "64"}}, {{"H", 1}, {"S", 500}}},
    {"examples/attention_backward", {{"D", "32"}}, {{"H", 1}, {"S", 150}}},
    {"examples/attention_varlen",
     {{"D", "32"}},
     {{"T", 150}, {"H", 2}, {"Hk", 1}, {"B", 2}, {"MaxLen", 150}}},
    {"examples/batched_matmul", {}, {{"B", 3}, {"M", 40}, {"N", 40}, {"K", 64}}},
    {"examples/conv2d", {}, {{"B", 1}, {"H", 3}, {"W", 40}, {"C", 24}, {"F", 40}}},
    {"examples/cross_entropy"},
    {"examples/cumsum"},
    {"examples/dropout"},
    {"examples/embedding"},
    {"examples/fp8_block_gemm", {}, {{"M", 64}, {"N", 128}, {"K", 512}}},
    {"examples/fp8_matmul", {}, {{"M", 128}, {"N", 128}, {"K", 4096}}},
    {"examples/group_norm", {{"C", "5"}}, {{"B", 2}, {"G", 3}, {"P", 300}}},
    {"examples/grouped_gemm"},
    {"examples/int8_matmul"},
    {"examples/layer_norm", {{"N", "1000"}}},
    {"examples/long_scan", {{"block", "256"}, {"group", "3"}}, {{"N", 2000}}},
    {"examples/matmul"},
    {"examples/moe_gemm",
     {{"BM", "32"}},
     {{"T", 50}, {"K", 128}, {"N", 64}, {"E", 2}, {"Blocks", 2}}},
    {"examples/moe_routing", {{"E", "32"}}, {{"T", 100}}},
    {"examples/mxfp8_matmul", {}, {{"M", 64}, {"N", 64}, {"K", 160}}},
    {"examples/mxfp8_quant", {}, {{"M", 40}, {"K", 320}}},
    {"examples/nearest_centroid", {{"D", "32"}}, {{"M", 150}, {"N", 200}}},
    {"examples/nvfp4_matmul", {}, {{"M", 64}, {"N", 64}, {"K", 160}}},
    {"examples/nvfp4_quant", {}, {{"M", 40}, {"K", 320}}},
    {"examples/paged_decode",
     {{"D", "32"}, {"G", "4"}, {"Page", "16"}},
     {{"B", 2}, {"Hk", 2}, {"Pages", 9}, {"MaxPages", 5}}},
    {"examples/rms_norm", {{"N", "1000"}}},
    {"examples/rms_norm_backward", {{"N", "1000"}}},
    {"examples/rope", {{"D", "64"}}},
    {"examples/sampling", {{"V", "200"}, {"k", "8"}}, {{"B", 20}}},
    {"examples/segment_mean"},
    {"examples/softmax", {{"N", "8192"}}, {{"M", 32}}},
    {"examples/sort", {{"N", "32"}}, {{"M", 100}}},
    {"examples/split_k_matmul"},
    {"examples/stream_k_matmul", {}, {{"M", 100}, {"N", 136}, {"K", 200}}},
    {"examples/swiglu"},
    {"examples/w4a16", {}, {{"M", 8}, {"N", 128}, {"K", 256}}},
};

TEST(ShippedKernels, AllHaveACase) {
  for (const fs::path &file : fs::recursive_directory_iterator("kernels")) {
    std::string name = fs::relative(file, "kernels").replace_extension();
    EXPECT_TRUE(file.extension() != ".cpp" || name.starts_with("selftest/") ||
                std::ranges::count(cases, name, &Case::kernel))
        << name;
  }
}

class DefaultTolerance : public testing::TestWithParam<size_t> {};

TEST_P(DefaultTolerance, PassesTheKernelAndFailsATenthOfZeros) {
  const Case &subject = cases[GetParam()];
  SCOPED_TRACE(subject.kernel);
  Options options;
  options.source = {"kernels/" + subject.kernel + ".cpp", "", subject.settings, {}};
  Inputs inputs(options);
  std::unique_ptr<Device> device = openDevice(DeviceChoice::Best, "");
  // Hopper's tensor cores are the least exact that the emulator knows.
  Build build{device->codeExtension() == "ptx" ? "sm_90a" : device->arch(), {}};
  Program program = trace(options, inputs, /*remarks=*/false);
  Sizes sizes = inputs.sizes(program.signature(), subject.sizes, Inputs::Missing::DrawAndSize);
  build.sizes = sizes;
  ScratchFolder scratch;
  Manifest manifest = program.compile(scratch / "out", {build});
  Expectation expectation(options, program, inputs, sizes, build);
  std::vector<Array> arrays = expectation.before;
  Runner(*device, scratch / "out", manifest, {}, program.signature(), arrays).run();
  RecordProperty("used", std::to_string(expectation.compare(arrays)));
  EXPECT_EQ(expectation.unverifiable(), std::vector<std::string>());

  for (size_t index = 0; index < arrays.size(); ++index) {
    const Parameter &parameter = program.signature().parameters[index];
    for (int64_t tenth = 0, size = arrays[index].size(); parameter.isWritten() && tenth < 10;
         ++tenth) {
      std::vector<Array> spoilt = arrays;
      for (int64_t i = size * tenth / 10; i < size * (tenth + 1) / 10; ++i)
        spoilt[index].set(i, 0);
      bool wasZero = true;
      for (int64_t i = 0; i < size; ++i)
        wasZero &= spoilt[index].at(i) == arrays[index].at(i);
      if (!wasZero)
        EXPECT_THROW(expectation.compare(spoilt), Error) << parameter.name << ", tenth " << tenth;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(ShippedKernels, DefaultTolerance, testing::Range(size_t{0}, cases.size()));

} // namespace
} // namespace tilec::cli
