// Through the shared library, on the fake driver.
#include "fake_cuda.h"
#include "support.h"
#include "tilec/dlpack.h"

#include <atomic>
#include <thread>

static std::atomic<long> allocations = 0;

void *operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void *operator new(size_t bytes, std::align_val_t alignment) {
  ++allocations;
  return std::aligned_alloc(static_cast<size_t>(alignment), bytes);
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t) noexcept { std::free(memory); }

namespace tilec::test {
namespace {

class OnGpu : public FolderTest {
protected:
  void SetUp() override {
    FolderTest::SetUp();
    fakeCuda = {};
    fakeCuda.contexts = {&contexts[0]};
  }
  void TearDown() override {
    tilec_unload(kernel);
    FolderTest::TearDown();
  }

  void load(const std::vector<Variant> &variants) {
    const Manifest manifest{"scale", variants};
    write("scale.json", manifest.json());
    for (const Variant &variant : variants)
      write(manifest.fileStem(variant) + ".cubin", smallestCubin());
    ASSERT_EQ(tilec_load(folder.c_str(), nullptr, nullptr, TILEC_GPU, &kernel), TILEC_OK);
  }

  /// The fake driver takes both for contexts on GPU 1.
  std::array<int, 2> contexts{};
  tilec_kernel *kernel = nullptr;
};

TEST_F(OnGpu, EightThreadsLaunchWithoutAllocating) {
  // The first is ruled out at each launch.
  Variant aligned = scaleVariant("aligned"), general = scaleVariant();
  aligned.assumptions = {op("==", op("%", size("N"), constant(4)), constant(0))};
  general.signature.parameters[2].zeroed = true;
  general.scratch = {{"sums", TILEC_F32, {size("M")}, true}};
  load({aligned, general});
  std::atomic<int> launches = 0;
  fakeCuda.onLaunch = [&](const FakeCuda::Launch &launch) {
    const auto *call = static_cast<const ScaleCall *>(launch.stream);
    launches += launch.grid[0] == call->xShape[0] &&
                *static_cast<float **>(launch.parameters[2]) == call->y.data();
  };

  std::atomic<bool> started = false;
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int rows = 1; rows <= 8; ++rows)
    threads.emplace_back([&, rows] {
      ScaleCall call(rows, 7);
      alignas(16) std::array<float, 8> workspace;
      started.wait(false);
      for (int i = 0; i < 12500; ++i)
        tilec_launch_with_workspace(kernel, call.arguments.data(), 3, &workspace, 32, &call);
    });
  const auto before = std::pair(allocations.load(), fakeCuda.liveHandles);
  started = true;
  started.notify_all();
  for (std::thread &thread : threads)
    thread.join();
  EXPECT_EQ(std::pair(allocations.load(), fakeCuda.liveHandles), before);
  EXPECT_EQ(launches, 100000);

  // The count does see the library's allocations: a refusal composes a message.
  tilec_launch(kernel, nullptr, 0, nullptr);
  EXPECT_GT(allocations, before.first);
}

TEST_F(OnGpu, TakesDlpackTensors) {
  load({scaleVariant()});
  ScaleCall call(3, 8);
  constexpr DLDataType f32{kDLFloat, 32, 1};
  const std::array<DLTensor, 3> valid{
      {{call.x.data(), {kDLCUDA, 1}, 2, f32, call.xShape.data(), nullptr, 8},
       {&call.factor, {kDLCPU, 0}, 0, f32, nullptr, nullptr, 0},
       {call.y.data(), {kDLCUDAManaged, 1}, 2, f32, call.yShape.data(), nullptr, 0}}};
  const auto launch = [&](auto change, int count = 3) -> std::string {
    std::array<DLTensor, 3> tensors = valid;
    change(tensors);
    return tilec_launch_dlpack(kernel, tensors.data(), count, nullptr, 0, nullptr)
               ? tilec_last_error()
               : "ok";
  };
  const float *passed = nullptr;
  fakeCuda.onLaunch = [&](auto &made) { passed = *static_cast<float **>(made.parameters[0]); };
  EXPECT_EQ(launch([](auto &) {}), "ok");
  EXPECT_EQ(passed, &call.x[2]);
  size_t bytes = 1;
  EXPECT_EQ(tilec_workspace_size_dlpack(kernel, valid.data(), 3, &bytes), TILEC_OK);
  EXPECT_EQ(bytes, 0U);

  EXPECT_EQ(launch([](auto &) {}, 2), "got 2 arguments, expected 3: x, factor, y");
  EXPECT_EQ(launch([](auto &t) { t[0].device.device_id = 0; }),
            "argument 'x' is on GPU 0, expected GPU 1");
  EXPECT_EQ(launch([](auto &t) { t[2].device = t[1].device; }),
            "argument 'y' is on the CPU, expected GPU 1");
  EXPECT_EQ(launch([](auto &t) { t[1].device = t[0].device; }),
            "argument 'factor' is on GPU 1, expected the CPU");
  EXPECT_EQ(
      launch([](auto &t) { t[0].device.device_type = kDLROCM; }),
      "argument 'x' is on a DLPack device of type 10, which is neither the CPU nor a CUDA GPU");
  EXPECT_EQ(launch([](auto &t) { t[0].dtype.bits = 64; }),
            "argument 'x' has dtype f64, expected f32");
  EXPECT_EQ(launch([](auto &t) { t[0].dtype = {10, 8, 1}; }),
            "argument 'x' has dtype e4m3, expected f32");
  EXPECT_EQ(launch([](auto &t) { t[0].dtype.lanes = 4; }),
            "argument 'x' has dtype [2, 32, 4] of DLPack, expected f32");
}

TEST_F(OnGpu, LoadsAnEmbeddedKernelOnceInEachContext) {
  const std::string manifest = Manifest{"scale", {scaleVariant()}}.json(), cubin = smallestCubin();
  const auto file = [](const char *name, const std::string &text) -> tilec_file {
    return {name, reinterpret_cast<const unsigned char *>(text.data()), text.size()};
  };
  const std::array files{file("scale.json", manifest), file("scale.sm_90a.general.cubin", cubin)};
  tilec_embedded embedded{files.data(), files.size(), nullptr};
  const ScaleCall call(1, 1);
  for (const int which : {0, 1, 0, 1}) {
    fakeCuda.contexts = {&contexts[which]};
    const tilec_kernel *loaded = nullptr;
    ASSERT_EQ(tilec_get_embedded(&embedded, TILEC_GPU, &loaded), TILEC_OK);
    void *launchedIn = nullptr;
    fakeCuda.onLaunch = [&](auto &) { launchedIn = fakeCuda.contexts.back(); };
    EXPECT_EQ(tilec_launch(loaded, call.arguments.data(), 3, nullptr), TILEC_OK);
    EXPECT_EQ(launchedIn, &contexts[which]);
  }
  EXPECT_EQ(fakeCuda.liveHandles, 2);
  const tilec_kernel *emulated = nullptr;
  EXPECT_EQ(tilec_get_embedded(&embedded, TILEC_EMULATOR, &emulated), TILEC_ERROR);
  EXPECT_STREQ(tilec_last_error(), "cannot load scale.sm_90a.general.ptx: it is missing");
}

} // namespace
} // namespace tilec::test
