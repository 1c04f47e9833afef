#include "base/file.h"

#include "base/error.h"

#include <cerrno>
#include <cinttypes>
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

std::string checksum(std::string_view bytes) {
  // 64-bit FNV-1a. Manifests store it, so it cannot be a library's hash, which may change.
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes)
    hash = (hash ^ byte) * 0x100000001b3;
  char digits[17];
  std::snprintf(digits, sizeof digits, "%016" PRIx64, hash);
  return digits;
}

} // namespace tilec
