#pragma once

#include <filesystem>
#include <string>

namespace tilec {

/// Throws Error, naming the file, if it cannot be read.
std::string readFile(const std::filesystem::path &file);

/// Sixteen hexadecimal digits that tell a damaged file from the one that was written.
std::string checksum(std::string_view bytes);

} // namespace tilec
