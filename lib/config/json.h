#pragma once

#include <nlohmann/json.hpp>

namespace tilec {

/// Parses a file that people edit, so comments are allowed. Throws Error, with the line and
/// column, if it is not JSON, and for a key given twice, of which one would be lost.
nlohmann::json parseEditedJson(const std::string &text);

} // namespace tilec
