// Through the shared library, on the emulator.
#include "support.h"

#include <dlfcn.h>
#include <numeric>
#include <thread>

namespace tilec::test {
namespace {

/// The entry of `scaleVariant`, for rows of up to 32.
constexpr const char *scalePtx = R"(
.version 8.0
.target sm_90a
.address_size 64
.visible .entry scale(.param .u64 x, .param .f32 factor, .param .u64 y, .param .u64 M,
                      .param .u64 N) {
  .reg .pred %p<2>;
  .reg .b32 %r<5>;
  .reg .b64 %rd<8>;
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %tid.x;
  cvt.u64.u32 %rd1, %r1;
  cvt.u64.u32 %rd2, %r2;
  ld.param.u64 %rd3, [N];
  setp.ge.u64 %p1, %rd2, %rd3;
  @%p1 bra done;
  mad.lo.s64 %rd4, %rd1, %rd3, %rd2;
  ld.param.u64 %rd5, [x];
  ld.param.u64 %rd6, [y];
  mad.lo.s64 %rd5, %rd4, 4, %rd5;
  mad.lo.s64 %rd6, %rd4, 4, %rd6;
  ld.param.f32 %r3, [factor];
  ld.global.f32 %r4, [%rd5];
  mul.f32 %r4, %r4, %r3;
  st.global.f32 [%rd6], %r4;
done:
  ret;
}
)";

class CApi : public FolderTest {
protected:
  void SetUp() override {
    FolderTest::SetUp();
    write("scale.json", Manifest{"scale", {scaleVariant()}}.json());
    write("scale.sm_90a.general.ptx", scalePtx);
  }
  void TearDown() override {
    tilec_unload(kernel);
    FolderTest::TearDown();
  }

  static std::string outcome(tilec_status status) {
    return status == TILEC_OK ? "ok" : tilec_last_error();
  }
  std::string load(const char *select = nullptr, tilec_device device = TILEC_EMULATOR) {
    return outcome(tilec_load(folder.c_str(), nullptr, select, device, &kernel));
  }
  std::string launch(const ScaleCall &call) const {
    return outcome(tilec_launch(kernel, call.arguments.data(), 3, nullptr));
  }

  tilec_kernel *kernel = nullptr;
};

TEST_F(CApi, RunsPtxOnTheEmulator) {
  ASSERT_EQ(load("arch=sm_90a"), "ok");
  ScaleCall call(3, 7);
  std::iota(call.x.begin(), call.x.end(), 1.0F);
  ASSERT_EQ(launch(call), "ok");
  for (size_t i = 0; i < call.y.size(); ++i)
    EXPECT_EQ(call.y[i], i < 21 ? 2 * call.x[i] : 0) << i;

  ScaleCall empty(0, 7);
  empty.arguments[0].data = empty.arguments[2].data = nullptr;
  EXPECT_EQ(launch(empty), "ok");
}

TEST_F(CApi, GivesScratchTheCallersWorkspace) {
  // With y as scratch, the entry takes the same parameters.
  Variant variant = scaleVariant();
  variant.scratch = {{"y", TILEC_F32, {op("+", size("M"), constant(1)), size("N")}, true}};
  variant.signature.parameters.pop_back();
  write("scale.json", Manifest{"scale", {variant}}.json());
  ASSERT_EQ(load(), "ok");
  ScaleCall call(1, 4);
  call.x.fill(3);
  call.y.fill(1);
  size_t bytes = 0;
  ASSERT_EQ(outcome(tilec_workspace_size(kernel, call.arguments.data(), 2, &bytes)), "ok");
  EXPECT_EQ(bytes, 32U);
  EXPECT_EQ(outcome(tilec_launch(kernel, call.arguments.data(), 2, nullptr)),
            "the kernel needs 32 bytes of workspace, and has 0; see tilec_workspace_size");
  ASSERT_EQ(outcome(tilec_launch_with_workspace(kernel, call.arguments.data(), 2, call.y.data(),
                                                bytes, nullptr)),
            "ok");
  EXPECT_EQ(std::vector(&call.y[0], &call.y[9]), (std::vector<float>{6, 6, 6, 6, 0, 0, 0, 0, 1}));
}

TEST_F(CApi, ReportsAnAccessPastTheArguments) {
  Variant overrunning = scaleVariant();
  overrunning.launches[0].grid[0] = op("+", size("M"), constant(1));
  write("scale.json", Manifest{"scale", {overrunning}}.json());
  ASSERT_EQ(load(), "ok");
  const std::string message = launch({3, 7});
  EXPECT_TRUE(message.starts_with("scale faulted in the emulator: ")) << message;
}

TEST_F(CApi, ReportsDamagedPtx) {
  const std::string file = write("scale.sm_90a.general.ptx", std::string(scalePtx, 300));
  const std::string message = load();
  EXPECT_TRUE(message.starts_with("cannot load " + file + ": ")) << message;
  EXPECT_EQ(kernel, nullptr);
}

TEST_F(CApi, ReadsTheSeedAtEachLaunch) {
  ASSERT_EQ(load(), "ok");
  setenv("TILEC_EMULATOR_SEED", "12x", 1);
  EXPECT_EQ(launch({1, 1}), "TILEC_EMULATOR_SEED must be a non-negative integer, not '12x'");
  setenv("TILEC_EMULATOR_SEED", "12", 1);
  EXPECT_EQ(launch({1, 1}), "ok");
}

TEST_F(CApi, RefusesMisuse) {
  EXPECT_EQ(outcome(tilec_load(nullptr, nullptr, nullptr, TILEC_EMULATOR, &kernel)),
            "tilec_load needs a folder, and somewhere to put the kernel");
  EXPECT_EQ(launch({1, 1}), "tilec_launch needs a loaded kernel, not NULL");
  EXPECT_EQ(load("arch=sm_90a,f16"), "`select` takes name=value pairs, not 'f16'");
  ASSERT_EQ(load(), "ok");
  EXPECT_EQ(outcome(tilec_launch(kernel, nullptr, 3, nullptr)),
            "tilec_launch needs an array of arguments and its length");
}

TEST_F(CApi, KeepsEachThreadsError) {
  const std::string mine = launch({1, 1});
  std::thread([&] { EXPECT_NE(load("oops"), mine); }).join();
  EXPECT_EQ(tilec_last_error(), mine);
}

TEST_F(CApi, SaysWhenThereIsNoDriver) {
  if (dlopen("libcuda.so.1", RTLD_LAZY))
    GTEST_SKIP() << "this machine has a driver";
  const std::string message = load(nullptr, TILEC_GPU);
  EXPECT_TRUE(message.starts_with("no NVIDIA driver is installed (libcuda.so.1: ")) << message;
}

} // namespace
} // namespace tilec::test
