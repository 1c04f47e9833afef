// NumPy's .npy files.
#pragma once

#include "array.h"

#include <filesystem>

namespace tilec::cli {

/// A file of format 1, 2 or 3 that holds floats, integers or bools, in either order of bytes and
/// of axes. Throws Error, naming the file, if it is anything else.
class NpyFile {
public:
  explicit NpyFile(const std::filesystem::path &file);
  NpyFile(const std::filesystem::path &file, std::string contents);
  Array as(DType dtype) const;

  std::vector<int64_t> shape;

private:
  void parseHeader();
  long double element(int64_t index) const;

  std::filesystem::path file;
  std::string contents;
  size_t dataStart = 0;
  char kind = 0;
  int elementBytes = 0;
  bool bigEndian = false, fortranOrder = false;
};

/// NumPy has no bf16 or fp8, so those are written as float32.
std::string npyContents(const Array &array);

} // namespace tilec::cli
