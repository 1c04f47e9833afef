// Helpers for composing messages.
#pragma once

#include <map>
#include <string>

namespace tilec {

/// The text that `spell` gives for each item, with commas between.
template <typename Range, typename Spell>
std::string commaSeparated(const Range &items, Spell spell) {
  std::string text;
  const char *separator = "";
  for (const auto &item : items) {
    text += separator;
    text += spell(item);
    separator = ", ";
  }
  return text;
}

template <typename Range>
std::string commaSeparated(const Range &strings) {
  return commaSeparated(strings, [](const auto &text) { return text; });
}

/// "[2, 64]".
template <typename Range>
std::string bracketed(const Range &numbers) {
  return "[" + commaSeparated(numbers, [](auto number) { return std::to_string(number); }) + "]";
}

/// "arch=sm_90a,dtype=f16", as `select` and `--set` take them.
inline std::string spellOptions(const std::map<std::string, std::string> &options) {
  std::string text;
  for (const auto &[name, value] : options)
    text.append(text.empty() ? "" : ",").append(name).append("=").append(value);
  return text;
}

} // namespace tilec
