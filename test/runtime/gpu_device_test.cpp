#include "fake_cuda.h"
#include "runtime/cuda_driver.h"
#include "runtime/kernel.h"
#include "support.h"

namespace tilec::test {
namespace {

class Gpu : public FolderTest {
protected:
  void SetUp() override {
    FolderTest::SetUp();
    fakeCuda = {};
    device = Device::open(TILEC_GPU);
    cubin = write("scale.sm_90a.general.cubin", smallestCubin());
  }

  void TearDown() override {
    EXPECT_EQ(fakeCuda.liveHandles, 0);
    EXPECT_TRUE(fakeCuda.contexts.empty());
    EXPECT_FALSE(fakeCuda.isCapturing);
    FolderTest::TearDown();
  }

  Kernel load() const { return {*device, folder, {"scale", {variant}}, {}}; }
  std::string loadFault() const {
    return errorOf([&] { load(); });
  }

  std::unique_ptr<Device> device;
  std::string cubin;
  Variant variant = scaleVariant();
  ScaleCall call{3, 8};
};

TEST_F(Gpu, SaysWhenThereIsNone) {
  fakeCuda.initStatus = 100;
  EXPECT_EQ(errorOf([] { Device::open(TILEC_GPU); }),
            "no GPU is available: starting the NVIDIA driver failed: fake failure (FAKE_100)");
}

TEST_F(Gpu, PrefersTheThreadsOwnContext) {
  EXPECT_EQ(device->name(), "Fake GPU 0");
  EXPECT_EQ(device->smCount(), 132);
  int context = 0;
  fakeCuda.contexts = {&context};
  device = Device::open(TILEC_GPU);
  EXPECT_EQ(device->name(), "Fake GPU 1");
  EXPECT_EQ(fakeCuda.primaryRetains, 1);

  fakeCuda.contexts.clear();
  void *launchedIn = nullptr;
  fakeCuda.onLaunch = [&](auto &) { launchedIn = fakeCuda.contexts.back(); };
  load().launch(call.arguments, nullptr);
  EXPECT_EQ(launchedIn, &context);
}

TEST_F(Gpu, RunsWhatItsComputeCapabilityAllows) {
  const auto runnable = [](int major, int minor) {
    fakeCuda.major = major;
    fakeCuda.minor = minor;
    const auto card = Device::open(TILEC_GPU);
    std::string text = card->arch() + ":";
    for (const char *arch : {"sm_80", "sm_86", "sm_89", "sm_90a", "sm_100a", "sm_100f", "sm_120",
                             "sm_120f", "sm_", "x"})
      if (card->canRun(arch))
        text.append(" ").append(arch);
    return text;
  };
  EXPECT_EQ(runnable(8, 0), "sm_80: sm_80");
  EXPECT_EQ(runnable(8, 6), "sm_86: sm_80 sm_86");
  EXPECT_EQ(runnable(8, 7), "sm_80: sm_80 sm_86");
  EXPECT_EQ(runnable(8, 9), "sm_89: sm_80 sm_86 sm_89");
  EXPECT_EQ(runnable(9, 0), "sm_90a: sm_90a");
  EXPECT_EQ(runnable(10, 0), "sm_100a: sm_100a sm_100f");
  EXPECT_EQ(runnable(10, 3), "sm_100f: sm_100f");
  EXPECT_EQ(runnable(12, 0), "sm_120f: sm_120 sm_120f");
  EXPECT_EQ(runnable(12, 1), "sm_120f: sm_120 sm_120f");
}

TEST_F(Gpu, SaysWhenItHasNoTargetForTheCard) {
  for (const auto &[major, minor] : {std::pair(7, 5), {10, 1}, {11, 0}, {13, 0}}) {
    fakeCuda.major = major;
    fakeCuda.minor = minor;
    EXPECT_EQ(errorOf([] { Device::open(TILEC_GPU); }),
              "tilec has no target for the Fake GPU 0, whose compute capability is " +
                  std::to_string(major) + "." + std::to_string(minor) +
                  "; it has targets for 8.x, 9.0, 10.0, 10.3 and 12.x");
    EXPECT_TRUE(gpuArchs().empty());
  }
}

TEST_F(Gpu, RunsTheNearestTargetsCodeThatFits) {
  fakeCuda.major = 8;
  fakeCuda.minor = 9;
  fakeCuda.sharedBytes = 99 * 1024;
  device = Device::open(TILEC_GPU);
  Manifest manifest{"scale", {}};
  unsigned launchedBytes = 0;
  fakeCuda.onLaunch = [&](auto &launch) { launchedBytes = launch.sharedBytes; };
  const auto launchAfterAdding = [&](const char *arch, int kibibytes) {
    Variant &added = manifest.variants.emplace_back(scaleVariant(std::to_string(kibibytes), arch));
    added.launches[0].sharedBytes = kibibytes * 1024;
    write(manifest.fileStem(added) + ".cubin", smallestCubin());
    Kernel(*device, folder, manifest, {}).launch(call.arguments, nullptr);
    return launchedBytes / 1024;
  };
  EXPECT_EQ(errorOf([&] { launchAfterAdding("sm_80", 125); }),
            "the kernel's code for sm_80 needs 128000 bytes of shared memory, and the Fake GPU 0 "
            "has 101376; compile it with --arch sm_89");
  EXPECT_EQ(launchAfterAdding("sm_80", 99), 99U);
  EXPECT_EQ(launchAfterAdding("sm_86", 86), 86U);
  EXPECT_EQ(launchAfterAdding("sm_89", 89), 89U);
}

TEST_F(Gpu, ListsTargetsWithoutMakingAContext) {
  EXPECT_EQ(gpuArchs(), std::vector<std::string>{"sm_90a"});
  EXPECT_EQ(fakeCuda.primaryRetains, 1);
  fakeCuda.initStatus = 100;
  EXPECT_TRUE(gpuArchs().empty());
}

TEST_F(Gpu, OpensTheCardThatIsAskedFor) {
  const cuda::ContextScope elsewhere(&call);
  EXPECT_EQ(openGpu(3)->ordinal(), 3);
  EXPECT_EQ(fakeCuda.primaryRetains, 2);
}

TEST_F(Gpu, PassesPointersScalarsThenDynamicSizes) {
  variant.signature.sizes[0].value = 3;
  variant.launches[0].sharedBytes = 200000;
  int stream = 0;
  int launches = 0;
  fakeCuda.onLaunch = [&](const FakeCuda::Launch &launch) {
    ++launches;
    EXPECT_EQ(launch.grid, (std::array<unsigned, 3>{3, 1, 1}));
    EXPECT_EQ(launch.threads, 32U);
    EXPECT_EQ(launch.sharedBytes, 200000U);
    EXPECT_EQ(launch.stream, &stream);
    EXPECT_EQ(*static_cast<float **>(launch.parameters[0]), call.x.data());
    EXPECT_EQ(*static_cast<float *>(launch.parameters[1]), 2);
    EXPECT_EQ(*static_cast<float **>(launch.parameters[2]), call.y.data());
    EXPECT_EQ(*static_cast<int64_t *>(launch.parameters[3]), 8);
  };
  load().launch(call.arguments, &stream);
  EXPECT_EQ(launches, 1);
}

TEST_F(Gpu, OverlapsALaunchThatWaitsUnlessAGraphCapturesIt) {
  const auto isOverlapped = [&](bool waits, bool captures) {
    fakeCuda.isCapturing = captures;
    variant.launches[0].overlaps = waits;
    bool overlapped = false;
    fakeCuda.onLaunch = [&](auto &launch) { overlapped = launch.overlaps; };
    load().launch(call.arguments, nullptr);
    return overlapped;
  };
  EXPECT_FALSE(isOverlapped(true, true));
  EXPECT_TRUE(isOverlapped(true, false));
  EXPECT_FALSE(isOverlapped(false, false));
}

TEST_F(Gpu, CountsOnlyTheMultiprocessorsThatClustersCanCover) {
  variant.launches[0].grid[0] = Expression::operation("sm_count", {});
  variant.launches.push_back(variant.launches[0]);
  variant.launches[0].cluster = 4;
  std::vector<unsigned> ctas;
  fakeCuda.onLaunch = [&](auto &launch) { ctas.push_back(launch.grid[0]); };
  load().launch(call.arguments, nullptr);
  EXPECT_EQ(ctas, (std::vector<unsigned>{128, 132}));
}

TEST_F(Gpu, PassesScratchStridesThenEachLaunchsTensorMaps) {
  variant.signature.parameters[0].strided = true;
  variant.scratch = {{"flags", TILEC_U8, {size("M")}}, {"sums", TILEC_F16, {size("N")}}};
  variant.launches.resize(3, variant.launches[0]);
  variant.launches[0].tensorMaps = {
      {"x", {size("M"), size("N")}, {size("x.stride0"), constant(1)}, {2, 32}, 128}};
  variant.launches[1].grid[0] = constant(0);
  variant.launches[1].tensorMaps = variant.launches[0].tensorMaps;
  variant.launches[2].tensorMaps = {{"sums", {size("N")}, {constant(1)}, {8}, 0}};
  const std::array<int64_t, 2> strides{12, 1};
  call.arguments[0].strides = strides.data();
  alignas(16) std::array<std::byte, 272> workspace;
  uint64_t launches = 0;
  fakeCuda.onLaunch = [&](const FakeCuda::Launch &launch) {
    const auto word = [&](int index) { return *static_cast<int64_t *>(launch.parameters[index]); };
    EXPECT_EQ(*static_cast<std::byte **>(launch.parameters[3]), &workspace[0]);
    EXPECT_EQ(*static_cast<std::byte **>(launch.parameters[4]), &workspace[256]);
    EXPECT_EQ((std::array{word(5), word(6), word(7), word(8)}),
              (std::array<int64_t, 4>{3, 8, 12, 1}));
    EXPECT_EQ(*static_cast<uint64_t *>(launch.parameters[9]), launches++);
  };
  const Kernel kernel = load();
  EXPECT_EQ(kernel.workspaceBytes(call.arguments), workspace.size());
  kernel.launch(call.arguments, nullptr, workspace);
  EXPECT_EQ(launches, 2U);

  using Numbers = std::vector<uint64_t>;
  const auto fields = [](const FakeCuda::TensorMap &map) {
    return std::tuple(map.element, map.swizzle, map.promotion, map.base, map.extents, map.strides,
                      map.box);
  };
  ASSERT_EQ(fakeCuda.tensorMaps.size(), 2U);
  EXPECT_EQ(fields(fakeCuda.tensorMaps[0]), fields({7, 3, 2, &call.x, {8, 3}, {48}, {32, 2}}));
  EXPECT_EQ(fields(fakeCuda.tensorMaps[1]),
            fields({6, 0, 2, &workspace[256], {8}, Numbers(), {8}}));
}

TEST_F(Gpu, ClearsBit85ForASmallTensorOnBlackwellUnlessItsMapIsDense) {
  variant.signature.parameters[0].strided = true;
  std::vector<float> x(32768);
  const auto keepsTheBit = [&](int major, int64_t rowStride, const TensorMap &map) {
    fakeCuda.major = major;
    device = Device::open(TILEC_GPU);
    variant.arch = device->arch();
    write("scale." + variant.arch + ".general.cubin", smallestCubin());
    variant.launches[0].tensorMaps = {map};
    ScaleCall twoRows(2, 8);
    const std::array<int64_t, 2> strides{rowStride, 1};
    twoRows.arguments[0].data = x.data();
    twoRows.arguments[0].strides = strides.data();
    bool kept = false;
    fakeCuda.onLaunch = [&](auto &launch) {
      kept = static_cast<uint64_t *>(launch.parameters[7])[1] >> 21 & 1;
    };
    load().launch(twoRows.arguments, nullptr);
    return kept;
  };
  const TensorMap plain{"x", {size("M"), size("N")}, {size("x.stride0"), constant(1)}, {1, 4}, 0};
  // This one reaches far past its tensor, as a packed sequence's does.
  const TensorMap overlapping{"x",
                              {constant(3), constant(1 << 30), size("N")},
                              {size("x.stride0"), size("x.stride0"), constant(1)},
                              {1, 1, 4},
                              0};
  for (const int driverVersion : {12080, 13010, 13020, 13030}) {
    fakeCuda.driverVersion = driverVersion;
    EXPECT_TRUE(keepsTheBit(10, 8, plain));
    EXPECT_FALSE(keepsTheBit(10, 8, overlapping));
    EXPECT_FALSE(keepsTheBit(12, 8, overlapping));
    EXPECT_TRUE(keepsTheBit(9, 8, overlapping));
    // With the second row, these span 16 bytes less than 128 KiB, and then all of it.
    EXPECT_FALSE(keepsTheBit(10, 32756, plain));
    EXPECT_TRUE(keepsTheBit(10, 32760, plain));
    EXPECT_TRUE(keepsTheBit(10, 32760, overlapping));
  }
}

TEST_F(Gpu, SaysWhichDriverItNeeds) {
  fakeCuda.driverVersion = 11080;
  EXPECT_EQ(errorOf([] { Device::open(TILEC_GPU); }),
            "the NVIDIA driver is too old: it is for CUDA 11.8, and tilec needs driver 580 or "
            "later, or 525 for cubins from CUDA 12's ptxas");
  fakeCuda.driverVersion = 12000;
  device = Device::open(TILEC_GPU);
  EXPECT_EQ(loadFault(), "no error");
  fakeCuda.loadStatus = 200;
  EXPECT_EQ(loadFault(), "loading " + cubin +
                             " failed: fake failure (FAKE_200); a cubin from CUDA 13's ptxas needs "
                             "driver 580 or later, and this driver is for CUDA 12.0");
}

TEST_F(Gpu, ZeroesBeforeTheFirstLaunchUnlessItRefusesTheCall) {
  variant.signature.parameters[2].zeroed = variant.signature.parameters[2].strided = true;
  variant.scratch = {{"sums", TILEC_F32, {size("M")}, true}};
  variant.launches[0].tensorMaps = {
      {"y", {size("M"), size("N")}, {size("y.stride0"), constant(1)}, {1, 4}, 0}};
  std::array<int64_t, 2> strides{10, 1};
  call.arguments[2].strides = strides.data();
  call.y.fill(1);
  alignas(16) std::array<float, 4> sums{1, 1, 1, 1};
  const std::span<std::byte> workspace = std::as_writable_bytes(std::span(sums));
  const auto launch = [&](std::span<std::byte> given) {
    return errorOf([&] { load().launch(call.arguments, nullptr, given); });
  };
  EXPECT_EQ(launch(workspace.first(11)),
            "the kernel needs 12 bytes of workspace, and has 11; see tilec_workspace_size");
  EXPECT_EQ(launch(workspace.subspan(4)), "the workspace must be aligned to 16 bytes");
  EXPECT_EQ(launch(std::as_writable_bytes(std::span(call.x))), "the workspace may not overlap 'x'");
  EXPECT_EQ(launch(workspace), "cannot make a tensor map of 'y': cuTensorMapEncodeTiled failed: "
                               "fake failure (FAKE_1)");
  EXPECT_EQ(std::ranges::count(call.y, 0) + std::ranges::count(sums, 0), 0);

  strides[0] = 12;
  fakeCuda.onLaunch = [&](auto &) {
    EXPECT_EQ(sums, (std::array<float, 4>{0, 0, 0, 1}));
    for (size_t i = 0; i < call.y.size(); ++i)
      EXPECT_EQ(call.y[i], i < 36 && i % 12 < 8 ? 0 : 1) << i;
    call.y[0] = 5;
  };
  EXPECT_EQ(launch(workspace), "no error");
  EXPECT_EQ(call.y[0], 5);
}

TEST_F(Gpu, RefusesMemoryThatItCannotReach) {
  const auto launch = [&] { return errorOf([&] { load().launch(call.arguments, nullptr); }); };
  fakeCuda.onHost = &call.y;
  EXPECT_EQ(launch(), "argument 'y' is not in memory that GPU 0 can reach");
  fakeCuda.reachesHostMemory = true;
  device = Device::open(TILEC_GPU);
  EXPECT_EQ(launch(), "no error");
  fakeCuda.onOtherCard = &call.x;
  EXPECT_EQ(launch(), "argument 'x' is not in memory that GPU 0 can reach");
}

TEST_F(Gpu, RefusesACubinWithOneBitChanged) {
  // FNV-1a's published value.
  EXPECT_EQ(checksum("foobar"), "85944171f73967e8");
  std::string image = smallestCubin();
  variant.checksums = {{"cubin", checksum(image)}};
  EXPECT_EQ(loadFault(), "no error");
  image.back() ^= 1;
  write("scale.sm_90a.general.cubin", image);
  EXPECT_EQ(loadFault(), "cannot load " + cubin +
                             ": it is damaged, for its checksum is not the "
                             "manifest's; compile it again");
}

TEST_F(Gpu, NamesWhatItCannotLoad) {
  variant.launches[0].entry = "other";
  EXPECT_EQ(loadFault(), "finding other in " + cubin + " failed: fake failure (FAKE_500)");
  fakeCuda.loadStatus = 200;
  EXPECT_EQ(loadFault(), "loading " + cubin + " failed: fake failure (FAKE_200)");
  for (const size_t length : {0, 20, 127}) {
    std::filesystem::resize_file(write("scale.sm_90a.general.cubin", smallestCubin()), length);
    EXPECT_EQ(loadFault(), "cannot load " + cubin + ": it is truncated or not a cubin");
  }
  std::filesystem::remove(cubin);
  EXPECT_EQ(loadFault(), "cannot read " + cubin + ": No such file or directory");
}

TEST_F(Gpu, CopiesMemoryBothWays) {
  const std::array<int, 3> sent{1, 2, 3};
  std::array<int, 3> received{};
  const auto memory = device->upload(std::as_bytes(std::span(sent)));
  const auto download = [&] {
    device->download(memory.get(), std::as_writable_bytes(std::span(received)));
  };
  download();
  EXPECT_EQ(received, sent);
  EXPECT_NE(device->upload({}), nullptr);
  fakeCuda.synchronizeStatus = 700;
  EXPECT_EQ(errorOf(download), "running the kernel failed: fake failure (FAKE_700)");
}

TEST_F(Gpu, TimesTheWorkWithoutTheZeroing) {
  fakeCuda.kernelMicroseconds = 4.5;
  const Kernel kernel = load();
  const auto launch = [&](void *stream) { kernel.launch(call.arguments, stream); };
  EXPECT_NEAR(device->time(launch), 4.5, 0.001);
  call.arguments[0].dtype = TILEC_F16;
  EXPECT_EQ(errorOf([&] { device->time(launch); }), "argument 'x' has dtype f16, expected f32");
}

} // namespace
} // namespace tilec::test
