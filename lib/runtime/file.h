#pragma once

#include <filesystem>
#include <string>

namespace tilec {

/// Throws Error, naming the file, if it cannot be read.
std::string readFile(const std::filesystem::path &file);

} // namespace tilec
