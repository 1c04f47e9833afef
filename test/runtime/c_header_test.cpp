#include "runtime/c_header.h"

#include "support.h"

namespace tilec::test {
namespace {

class CHeader : public FolderTest {
protected:
  /// Builds and runs `program` after the manifest's header, as C99 and as C++.
  void expectRuns(const Manifest &manifest, const std::string &program) const {
    write("kernel.h", cHeader(manifest));
    const std::string source = write("main.c", "#include \"kernel.h\"\n" + program);
    for (const char *language : {"c -std=c99", "c++ -std=c++11"}) {
      std::ostringstream command;
      command << C_COMPILER " -pedantic -Wall -Werror -I" INCLUDE_FOLDER " -x " << language << " "
              << source << " -o " << folder / "main" << " && " << folder / "main";
      // NOLINTNEXTLINE(bugprone-command-processor): the test wrote the command itself.
      EXPECT_EQ(std::system(command.str().c_str()), 0) << cHeader(manifest);
    }
  }
};

TEST_F(CHeader, DocumentsEachSignatureOnce) {
  Variant fixed = scaleVariant("fixed");
  fixed.signature.sizes[1].value = 64;
  const std::string header = cHeader({"scale", {scaleVariant(), scaleVariant("aligned"), fixed}});
  const std::string arguments = "//   x: input f32 [M, N]\n"
                                "//   factor: scalar f32\n"
                                "//   y: output f32 [M, N]\n";
  EXPECT_NE(header.find("folder.\n//\n// Compiled for any sizes:\n" + arguments +
                        "//\n// Compiled for N=64:\n" + arguments + "static inline"),
            std::string::npos)
      << header;
}

TEST_F(CHeader, PassesArgumentsInOrderWhateverTheirNames) {
  Variant variant = scaleVariant();
  variant.signature.parameters[0].name = "int";
  variant.signature.parameters[1].name = "stream";
  variant.signature.parameters[2].name = "class";
  variant.signature.options = {{"mode", "*/\nbroken\r?\?/"}};
  variant.signature.requirements = {{constant(1), "ends with \\"}};
  expectRuns({"tilec", {variant}}, R"(
    tilec_status tilec_launch(const tilec_kernel *k, const tilec_argument *a, int32_t n, void *s) {
      return n == 3 && a[0].rank == 5 && a[1].rank == 6 && a[2].rank == 7 && s && !k
                 ? TILEC_OK : TILEC_ERROR;
    }
    int main(void) {
      tilec_argument a = {0, TILEC_F32, 5, 0, 0}, b = a, c = a;
      b.rank = 6, c.rank = 7;
      return tilec_launch_(0, a, b, c, &a);
    }
  )");
}

TEST_F(CHeader, TheTypedLauncherDescribesEveryTensor) {
  Variant variant = scaleVariant();
  variant.signature.sizes[1].value = 8;
  variant.signature.parameters[0].strided = true;
  variant.signature.parameters[1].dtype = TILEC_BF16;
  variant.signature.parameters[2].dtype = TILEC_E4M3;
  variant.signature.parameters[2].strides = {
      Expression::operation("select", {size("M"), op("+", size("N"), constant(1)), constant(0)}),
      constant(1)};
  variant.scratch = {{"sums", TILEC_F32, {size("M")}}};
  expectRuns({"scale", {variant}}, R"(
    int64_t tilec_arithmetic(const char *name, int64_t a, int64_t b) {
      return *name == '+' ? a + b : 0;
    }
    tilec_status tilec_workspace_size(const tilec_kernel *k, const tilec_argument *a, int32_t n,
                                      size_t *bytes) {
      *bytes = 4 * a[0].shape[0];
      return TILEC_OK;
    }
    tilec_status tilec_launch_with_workspace(const tilec_kernel *k, const tilec_argument *a,
                                             int32_t n, void *workspace, size_t bytes, void *s) {
      return n == 3 && bytes == 12 && a[0].strides[1] == 5 && a[0].shape[1] == 8 &&
                     *(uint16_t *)a[1].data == 77 && a[2].dtype == TILEC_E4M3 &&
                     a[2].strides[0] == 9 && a[2].data == workspace
                 ? TILEC_OK : TILEC_ERROR;
    }
    int main(void) {
      const float x = 0;
      const int64_t strides[] = {1, 5};
      size_t bytes;
      return scale_workspace_bytes(0, 3, &bytes) ||
             scale_launch_typed(0, &x, strides, 77, &bytes, 3, &bytes, bytes, 0);
    }
  )");
}

TEST_F(CHeader, HasNoTypedLauncherForVariantsOfSeveralDTypes) {
  Variant half = scaleVariant("half");
  half.signature.parameters[0].dtype = TILEC_F16;
  EXPECT_EQ(cHeader({"scale", {scaleVariant(), half}}).find("_typed"), std::string::npos);
}

TEST_F(CHeader, TakesAKernelWithNoArguments) {
  expectRuns({"idle", {Variant{}}}, R"(
    tilec_status tilec_launch(const tilec_kernel *k, const tilec_argument *a, int32_t n, void *s) {
      return n == 0 ? TILEC_OK : TILEC_ERROR;
    }
    int main(void) { return idle_launch(0, 0); }
  )");
}

} // namespace
} // namespace tilec::test
