#include "support.h"

namespace tilec::test {
namespace {

class ManifestFile : public FolderTest {
protected:
  /// Why `text` does not load, less the part of the message that names the file.
  std::string fault(const std::string &text) const {
    const std::string file = write("scale.json", text);
    const std::string message = errorOf([&] { Manifest::read(file); });
    const std::string prefix = "cannot load " + file + ": ";
    return message.starts_with(prefix) ? message.substr(prefix.size()) : "unnamed: " + message;
  }

  std::string faultAfter(const std::string &from, const std::string &to) const {
    std::string text = manifest.json();
    return fault(text.replace(text.find(from), from.size(), to));
  }

  void writeKernel(const std::string &name) const {
    write(name + ".json", Manifest{name, manifest.variants}.json());
    write(name + ".sm_90a.general.cubin", "");
  }

  Manifest manifest{"scale", {scaleVariant()}};
};

TEST_F(ManifestFile, RoundTrips) {
  Variant &written = manifest.variants[0];
  written.signature.options = {{"mode", "say \"hi\"\n"}, {"dtype", "f32"}};
  written.signature.sizes[1].value = 64;
  written.signature.requirements = {{op(">", size("M"), constant(-3)), "é\\"}};
  written.alignment = 16;
  written.assumptions = {op("<", size("M"), constant(int64_t{1} << 35))};
  written.launches.push_back(
      {"second", {Expression::operation("sm_count", {}), constant(2), size("N")}, 256, 99, 40, 8});
  written.signature.parameters[0].strided = true;
  written.signature.parameters[2].strides = {constant(1), size("M")};
  written.signature.parameters[2].zeroed = true;
  written.scratch = {{"sums", TILEC_E4M3, {size("M")}, true}};
  written.launches[1].tensorMaps = {
      {"x", {size("M"), size("N")}, {size("x.stride0"), constant(1)}, {8, 32}, 128, constant(-8)}};
  written.launches[1].overlaps = true;
  written.checksums = {{"cubin", "00ff"}};
  written.config = R"({"num_warps":4,"block_sizes":[8]})";

  const Manifest read = Manifest::read(write("scale.json", manifest.json()));
  EXPECT_EQ(read.json(), manifest.json());
  const Variant &variant = read.variants.at(0);
  EXPECT_EQ(read.fileStem(variant), "scale.sm_90a.general");
  EXPECT_EQ(variant.signature, written.signature);
  EXPECT_EQ(variant.assumptions, written.assumptions);
  EXPECT_EQ(variant.alignment, 16);
  EXPECT_EQ(variant.config, written.config);
  const Launch &launch = variant.launches.at(1);
  EXPECT_EQ(variant.scratch, written.scratch);
  EXPECT_EQ(variant.checksums, written.checksums);
  EXPECT_EQ(launch.tensorMaps, written.launches[1].tensorMaps);
  EXPECT_EQ(launch.grid, written.launches[1].grid);
  EXPECT_EQ(std::tuple(launch.threads, launch.sharedBytes, launch.registers, launch.spillBytes),
            std::tuple(256, 99, 40, 8));
  EXPECT_TRUE(launch.overlaps);
}

TEST_F(ManifestFile, ALaunchOverlapsOnlyIfItSaysSo) {
  manifest.variants[0].launches[0].overlaps = true;
  std::string text = manifest.json();
  text.replace(text.find("overlaps"), 1, "_");
  EXPECT_FALSE(Manifest::parse(text, "scale.json").variants[0].launches[0].overlaps);
  EXPECT_EQ(faultAfter("\"overlaps\": true", "\"overlaps\": 1"),
            "variants[0].launches[0].overlaps must be true or false");
}

TEST_F(ManifestFile, RefusesEveryTruncation) {
  const std::string text = manifest.json();
  for (size_t length = 0; length + 1 < text.size(); length += 13)
    EXPECT_TRUE(fault(text.substr(0, length)).starts_with("it is not valid JSON: ")) << length;
}

TEST_F(ManifestFile, RefusesOtherFormatsAndVersions) {
  EXPECT_EQ(fault("[1]"), "it is not a tilec manifest");
  EXPECT_EQ(faultAfter("tilec-manifest", "other"), "it is not a tilec manifest");
  EXPECT_EQ(faultAfter("\"version\": 4", "\"version\": 5"),
            "it is from a newer tilec: its version is 5, and this one reads versions 3 to 4");
  for (const std::string version : {"1", "2"})
    EXPECT_EQ(faultAfter("\"version\": 4", "\"version\": " + version),
              "it is from an older tilec: its version is " + version +
                  ", and this one reads versions 3 to 4");
  EXPECT_EQ(fault(std::string(100000, '[')), "it is nested too deeply");
}

TEST_F(ManifestFile, NamesTheDamagedField) {
  EXPECT_EQ(faultAfter("\"entry\"", "\"entri\""), "variants[0].launches[0].entry is missing");
  for (const char *threads : {"0", "32.5", "\"32\"", "18446744073709551615"})
    EXPECT_EQ(faultAfter("32,", threads + std::string(",")),
              "variants[0].launches[0].threads must be an integer from 1 to 1024");
  EXPECT_EQ(faultAfter("\"alignment\": 1", "\"alignment\": 12"),
            "variants[0].alignment must be a power of two");
  EXPECT_EQ(faultAfter("\"f32\"", "\"f80\""),
            "variants[0].parameters[0].dtype must be one of f32, "
            "f16, bf16, i32, i64, bool, i8, u8, e4m3, e5m2, i16, u16, u32, u64, f64, e8m0, e2m1");
  EXPECT_EQ(faultAfter("\"input\"", "\"in\""),
            "variants[0].parameters[0].kind must be one of input, output, inout, scalar");
  EXPECT_EQ(faultAfter("\"grid\": [", "\"grid\": [1,"),
            "variants[0].launches[0].grid must be a list of three");
  EXPECT_EQ(faultAfter("\"assumptions\": []", R"("assumptions": [["+", 1]])"),
            "variants[0].assumptions[0] must be a known operator and its operands");
  EXPECT_EQ(faultAfter("\"assumptions\": []", R"("assumptions": [["+", 1, "Q"]])"),
            "variants[0].assumptions[0][2] must be one of the variant's sizes");
}

TEST_F(ManifestFile, RefusesAnImpossibleTensorMap) {
  const auto faultOf = [&](const TensorMap &map) {
    manifest.variants[0].launches[0].tensorMaps = {map};
    return fault(manifest.json()).substr(sizeof "variants[0].launches[0].tensor_maps[0]");
  };
  const std::vector<Expression> one{constant(1)};
  EXPECT_EQ(faultOf({"factor", one, one, {4}, 0}), "tensor must be one of the variant's tensors");
  EXPECT_EQ(faultOf({"x", std::vector(6, one[0]), one, {4}, 0}),
            "extents must be a list of one to five");
  EXPECT_EQ(faultOf({"x", one, {}, {4}, 0}), "strides must be as long as the extents");
  EXPECT_EQ(faultOf({"x", one, one, {}, 0}), "box must be as long as the extents");
  EXPECT_EQ(faultOf({"x", one, one, {4}, 96}), "swizzle_bytes must be 0, 32, 64 or 128");
}

TEST_F(ManifestFile, KeepsFileNamesInTheFolder) {
  const std::string rule = " must be part of a file name, with no '/'";
  EXPECT_EQ(faultAfter("\"scale\"", "\"../scale\""), "kernel" + rule);
  EXPECT_EQ(faultAfter("general", "/../../x"), "variants[0].name" + rule);
  EXPECT_EQ(faultAfter("sm_90a", "a\\u0000"), "variants[0].arch" + rule);
  EXPECT_EQ(errorOf([&] { Manifest::find(folder, "../scale"); }),
            "'../scale' is not a kernel's name");
}

TEST_F(ManifestFile, FindsTheOnlyKernelOrTheNamedOne) {
  const auto findFault = [&](const char *name) {
    return errorOf([&] { Manifest::find(folder, name); });
  };
  write("config.json", "{}");
  EXPECT_EQ(findFault(""), folder.string() + " holds no compiled kernel");
  writeKernel("scale");
  EXPECT_EQ(Manifest::find(folder, "").kernel, "scale");
  writeKernel("other");
  EXPECT_EQ(findFault(""), folder.string() + " holds several kernels; name one of other, scale");
  EXPECT_EQ(Manifest::find(folder, "other").kernel, "other");
  EXPECT_EQ(findFault("third"),
            "cannot read " + folder.string() + "/third.json: No such file or directory");
  EXPECT_EQ(errorOf([&] { Manifest::find(folder / "absent", ""); }),
            "cannot read " + folder.string() + "/absent: No such file or directory");
}

} // namespace
} // namespace tilec::test
