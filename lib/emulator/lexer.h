// Splits PTX into tokens.
#pragma once

#include "emulator/message.h"

namespace tilec::emulator {

/// A token is a string literal, a word, or one character of punctuation. Words keep their dots
/// (`ld.global.L1::evict_last`, `%tid.x`), except that each directive is a word of its own
/// (`.ptr.global` is two).
class Lexer {
public:
  explicit Lexer(std::string_view text) : text(text) { advance(); }

  /// Empty at the end of the text.
  std::string_view peek() const { return token; }
  uint32_t line() const { return tokenLine; }
  /// The line of the last token taken.
  uint32_t previousLine() const { return takenLine; }

  std::string_view take();
  bool accept(std::string_view expected);
  void expect(std::string_view expected);
  std::string_view takeName();
  uint64_t takeInteger();
  /// Without its quotes, and with escapes resolved.
  std::string takeString();
  bool atNumber() const;

  [[noreturn]] void unexpected(std::string_view wanted) const;

private:
  void advance();
  void skipBlanks();

  std::string_view text;
  std::string_view token;
  size_t position = 0;
  uint32_t tokenLine = 1;
  uint32_t takenLine = 1;
};

/// The bits of a PTX literal as an operand that is `bits` wide.
uint64_t literalValue(std::string_view literal, bool negative, unsigned bits);

} // namespace tilec::emulator
