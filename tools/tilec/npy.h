// NumPy's .npy files.
#pragma once

#include "array.h"

#include <filesystem>

namespace tilec::cli {

/// A file of format 1, 2 or 3 that holds floats, integers or bools, in either order of bytes and
/// of axes, or the bf16 and fp8 of ml_dtypes. Throws Error, naming the file, for anything else.
class NpyFile {
public:
  explicit NpyFile(const std::filesystem::path &file);
  NpyFile(const std::filesystem::path &file, std::string contents);
  Array as(DType dtype) const;

  /// Whether the file has a header as `npyContents` spells it, which differs from NumPy's spelling.
  static bool isFromTilec(const std::filesystem::path &file);

  std::vector<int64_t> shape;

private:
  void parseHeader();
  /// The dtype of the file's floats, if they are narrower than a double.
  DType floatType(DType wanted) const;
  long double element(int64_t index, DType floats) const;

  std::filesystem::path file;
  std::string contents;
  size_t dataStart = 0;
  /// NumPy's letter: f, i, u, b, or V for bytes whose type the file does not name.
  char kind = 0;
  /// <, > or =, or | if bytes have no order.
  char byteOrder = 0;
  int elementBytes = 0;
  bool fortranOrder = false;
};

/// NumPy has no bf16 or fp8, so those are written as float32.
std::string npyContents(const Array &array);

} // namespace tilec::cli
