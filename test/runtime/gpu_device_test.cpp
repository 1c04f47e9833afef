#include "fake_cuda.h"
#include "runtime/kernel.h"
#include "support.h"

#include <elf.h>

namespace tilec::test {
namespace {

/// An ELF header and one section header.
std::string smallestCubin() {
  Elf64_Ehdr header{};
  std::copy_n(ELFMAG, SELFMAG, header.e_ident);
  header.e_shoff = sizeof header;
  header.e_shnum = 1;
  header.e_shentsize = sizeof(Elf64_Shdr);
  return std::string(reinterpret_cast<char *>(&header), sizeof header) +
         std::string(sizeof(Elf64_Shdr), '\0');
}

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
    for (const char *arch :
         {"sm_80", "sm_86", "sm_90a", "sm_100a", "sm_100f", "sm_120", "sm_", "x"})
      if (card->canRun(arch))
        text.append(" ").append(arch);
    return text;
  };
  EXPECT_EQ(runnable(7, 5), "sm_75:");
  EXPECT_EQ(runnable(8, 0), "sm_80: sm_80");
  EXPECT_EQ(runnable(8, 9), "sm_80: sm_80 sm_86");
  EXPECT_EQ(runnable(9, 0), "sm_90a: sm_90a");
  EXPECT_EQ(runnable(10, 0), "sm_100a: sm_100a sm_100f");
  EXPECT_EQ(runnable(10, 3), "sm_100f: sm_100f");
  EXPECT_EQ(runnable(12, 0), "sm_120: sm_120");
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

TEST_F(Gpu, NamesWhatItCannotLoad) {
  variant.launches[0].sharedBytes = 300000;
  EXPECT_EQ(loadFault(),
            "reserving 300000 bytes of shared memory for scale failed: fake failure (FAKE_1)");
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
