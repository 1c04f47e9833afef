#include "runtime/file.h"

#include "runtime/error.h"

#include <cerrno>
#include <fstream>

namespace tilec {

std::string readFile(const std::filesystem::path &file) {
  std::error_code error;
  const auto size = std::filesystem::file_size(file, error);
  if (error)
    throw Error("cannot read " + file.string() + ": " + error.message());
  std::string bytes(size, '\0');
  if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    throw Error("cannot read " + file.string() + ": " + std::generic_category().message(errno));
  return bytes;
}

} // namespace tilec
