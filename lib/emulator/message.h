// Builds the text of a Fault.
#pragma once

#include "emulator/emulator.h"

#include <charconv>
#include <string>
#include <type_traits>

namespace tilec::emulator {

inline std::string hex(uint64_t value) {
  std::array<char, 16> digits{};
  return "0x" + std::string(digits.data(),
                            std::to_chars(digits.data(), digits.data() + 16, value, 16).ptr);
}

template <class... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&]<class Part>(const Part &part) {
    if constexpr (std::is_integral_v<Part>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

/// Says what is wrong. Whoever is decoding or running the instruction adds where.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts &...parts) {
  throw Fault(concat(parts...));
}

} // namespace tilec::emulator
