#include "emulator/lexer.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace tilec::emulator {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%';
}

uint64_t parseDigits(std::string_view literal, size_t prefix, int base) {
  uint64_t value = 0;
  const char *first = std::to_address(literal.begin() + prefix);
  const char *last = std::to_address(literal.end());
  auto [end, error] = std::from_chars(first, last, value, base);
  if (error != std::errc() || end != last)
    fail("malformed number '", literal, "'");
  return value;
}

uint64_t floatBits(double value, unsigned bits) {
  return bits == 64 ? std::bit_cast<uint64_t>(value) : std::bit_cast<uint32_t>(float(value));
}

} // namespace

void Lexer::skipBlanks() {
  while (position < text.size()) {
    std::string_view rest = text.substr(position);
    size_t length = 1;
    // What follows this is a comment to ptxas, and code to the emulator.
    if (constexpr std::string_view own = "//emulator:"; rest.starts_with(own)) {
      length = own.size();
    } else if (rest.starts_with("//")) {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      if (rest.find("*/", 2) == std::string_view::npos)
        fail("the text ends inside a comment");
      length = rest.find("*/", 2) + 2;
    } else if (rest[0] != ' ' && rest[0] != '\t' && rest[0] != '\n' && rest[0] != '\r') {
      return;
    }
    tokenLine += std::count(rest.begin(), rest.begin() + length, '\n');
    position += length;
  }
}

void Lexer::advance() {
  skipBlanks();
  size_t start = position;
  auto at = [&](size_t index) { return index < text.size() ? text[index] : '\0'; };
  char first = at(position);
  if (position < text.size())
    ++position;
  if (first == '"') {
    for (; at(position) != '"'; position += at(position) == '\\' ? 2 : 1)
      if (position >= text.size())
        fail("the text ends inside a string");
    ++position;
  } else if (first == '.' || isWordCharacter(first)) {
    while (true) {
      if (at(position) == ':' && at(position + 1) == ':')
        position += 2;
      else if (isWordCharacter(at(position)) || (at(position) == '.' && first != '.'))
        ++position;
      else
        break;
    }
  }
  token = text.substr(start, position - start);
}

std::string_view Lexer::take() {
  if (token.empty())
    fail("the text ends early: it may be truncated");
  std::string_view taken = token;
  takenLine = tokenLine;
  advance();
  return taken;
}

bool Lexer::accept(std::string_view expected) {
  if (token != expected)
    return false;
  take();
  return true;
}

void Lexer::expect(std::string_view expected) {
  if (!accept(expected))
    unexpected(concat("'", expected, "'"));
}

void Lexer::unexpected(std::string_view wanted) const {
  if (token.empty())
    fail("expected ", wanted, ", but the text ends: it may be truncated");
  fail("expected ", wanted, ", found '", token, "'");
}

bool Lexer::atNumber() const { return !token.empty() && isDigit(token[0]); }

std::string_view Lexer::takeName() {
  if (token.empty() || atNumber() || !isWordCharacter(token[0]))
    unexpected("a name");
  return take();
}

uint64_t Lexer::takeInteger() {
  bool negative = accept("-");
  if (!atNumber())
    unexpected("a number");
  return literalValue(take(), negative, 64);
}

std::string Lexer::takeString() {
  if (!token.starts_with('"'))
    unexpected("a string");
  std::string_view quoted = take();
  std::string result;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    bool escaped = quoted[i] == '\\';
    i += escaped;
    if (escaped && isDigit(quoted[i])) {
      result += char(parseDigits(quoted.substr(i, 3), 0, 8));
      i += 2;
    } else {
      result += quoted[i];
    }
  }
  return result;
}

uint64_t literalValue(std::string_view literal, bool negative, unsigned bits) {
  char radix = literal.size() > 1 && literal[0] == '0' ? char(literal[1] | 0x20) : '\0';
  double sign = negative ? -1 : 1;
  if (radix == 'f' || radix == 'd') {
    uint64_t raw = parseDigits(literal, 2, 16);
    // Passing through a double would quieten a signalling NaN.
    if (!negative && (radix == 'd') == (bits == 64))
      return raw;
    double value = radix == 'f' ? std::bit_cast<float>(uint32_t(raw)) : std::bit_cast<double>(raw);
    return floatBits(sign * value, bits);
  }
  if (literal.find('.') != std::string_view::npos) {
    std::string terminated(literal);
    char *end = nullptr;
    double value = std::strtod(terminated.c_str(), &end);
    if (*end != '\0')
      fail("malformed number '", literal, "'");
    return floatBits(sign * value, bits);
  }
  if (literal.ends_with('U'))
    literal.remove_suffix(1);
  uint64_t value = radix == 'x'   ? parseDigits(literal, 2, 16)
                   : radix == 'b' ? parseDigits(literal, 2, 2)
                                  : parseDigits(literal, 0, literal[0] == '0' ? 8 : 10);
  return negative ? -value : value;
}

} // namespace tilec::emulator
