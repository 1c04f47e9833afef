// What the runtime's tests share: a small kernel's manifest, host tensors and a scratch folder.
#pragma once

#include "base/error.h"
#include "runtime/manifest.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <elf.h>
#include <fstream>

namespace tilec::test {

inline Expression constant(int64_t value) { return Expression::constant(value); }
inline Expression size(const char *name) { return Expression::size(name); }
inline Expression op(const char *name, const Expression &left, const Expression &right) {
  return Expression::operation(name, {left, right});
}

/// The message of the Error that `action` throws.
template <typename Action>
std::string errorOf(Action action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

/// y[M, N] = x[M, N] * factor, with one block for each row.
inline Variant scaleVariant(const std::string &name = "general", const char *arch = "sm_90a") {
  Variant variant;
  variant.name = name;
  variant.arch = arch;
  variant.signature.sizes = {{"M", std::nullopt}, {"N", std::nullopt}};
  variant.signature.parameters = {
      {"x", Parameter::Kind::Input, TILEC_F32, {size("M"), size("N")}},
      {"factor", Parameter::Kind::Scalar, TILEC_F32, {}},
      {"y", Parameter::Kind::Output, TILEC_F32, {size("M"), size("N")}}};
  variant.launches = {{"scale", {size("M"), constant(1), constant(1)}, 32, 0, 12, 0}};
  return variant;
}

/// Arguments for `scaleVariant`, in host memory. A test spoils the field that it is about.
struct ScaleCall {
  ScaleCall(int64_t rows, int64_t columns) : xShape{rows, columns}, yShape{rows, columns} {}
  ScaleCall(const ScaleCall &) = delete;

  alignas(16) std::array<float, 256> x{};
  alignas(16) std::array<float, 256> y{};
  float factor = 2;
  std::array<int64_t, 2> xShape;
  std::array<int64_t, 2> yShape;
  std::array<tilec_argument, 3> arguments{{{x.data(), TILEC_F32, 2, xShape.data(), nullptr},
                                           {&factor, TILEC_F32, 0, nullptr, nullptr},
                                           {y.data(), TILEC_F32, 2, yShape.data(), nullptr}}};
};

/// An ELF header and one section header.
inline std::string smallestCubin() {
  Elf64_Ehdr header{};
  std::copy_n(ELFMAG, SELFMAG, header.e_ident);
  header.e_shoff = sizeof header;
  header.e_shnum = 1;
  header.e_shentsize = sizeof(Elf64_Shdr);
  return std::string(reinterpret_cast<char *>(&header), sizeof header) +
         std::string(sizeof(Elf64_Shdr), '\0');
}

/// A test with an empty folder of its own.
class FolderTest : public testing::Test {
protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "tilec-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string write(const std::string &name, const std::string &bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::filesystem::path folder;
};

} // namespace tilec::test
