#include "driver/stamp.h"

#include "base/error.h"
#include "base/file.h"

#include <llvm/ADT/StringExtras.h>

namespace tilec {

namespace fs = std::filesystem;
using llvm::StringRef;

constexpr StringRef opening = " Written by tilec", sourceLabel = " from ",
                    checksumLabel = "; checksum ";

/// As in a URL, so that no byte of a path can end the comment or trouble ptxas.
static std::string percentEncoded(StringRef path) {
  std::string text;
  for (char c : path)
    text += llvm::isAlnum(c) || StringRef("/._-").contains(c) ? std::string{c}
                                                              : "%" + llvm::toHex(StringRef(&c, 1));
  return text;
}

static std::string percentDecoded(StringRef text) {
  std::string path = text.split('%').first.str();
  for (StringRef piece : llvm::drop_begin(llvm::split(text, '%')))
    if (std::string byte; llvm::tryGetFromHex(piece.take_front(2), byte))
      path += byte + piece.substr(2).str();
  return path;
}

/// The links among its folders are followed. It may itself be one that is pointed elsewhere later.
static fs::path located(const fs::path &file) {
  return fs::weakly_canonical(fs::absolute(file).parent_path()) / file.filename();
}

std::string Stamp::added(std::string text, const fs::path &file, const fs::path &source) {
  text += text.ends_with('\n') ? "" : "\n";
  text += file.extension() == ".ll" ? ";" : "//";
  text += opening;
  // A relative path stays true when the project is moved or copied.
  if (!source.empty())
    text +=
        sourceLabel.str() +
        percentEncoded(located(source).lexically_relative(located(file).parent_path()).string());
  return text + checksumLabel.str() + checksum(text) + "\n";
}

std::optional<Stamp> Stamp::of(const fs::path &file) {
  if (!fs::is_regular_file(file))
    return std::nullopt;
  std::string text = readFile(file);
  auto [covered, digits] = StringRef(text).rsplit(checksumLabel);
  StringRef line = covered.rsplit('\n').second.ltrim("/;");
  if (digits.empty() || !line.consume_front(opening))
    return std::nullopt;
  Stamp stamp{digits.rtrim() != checksum(covered), {}};
  if (line.consume_front(sourceLabel))
    stamp.source = (located(file).parent_path() / percentDecoded(line)).lexically_normal();
  return stamp;
}

bool Stamp::isFromAnother(const fs::path &current) const {
  std::error_code missing;
  bool isItsIr = (source.extension() == ".mlir") != (current.extension() == ".mlir") &&
                 source.stem() == current.stem();
  return fs::exists(source, missing) && !fs::equivalent(source, current, missing) && !isItsIr;
}

void refuseToOverwrite(const fs::path &file, const std::string &reason) {
  throw Error(file.string() + " " + reason + "; move it away, or choose another folder with -o");
}

void requireUnedited(const fs::path &file) {
  if (std::optional<Stamp> stamp = Stamp::of(file); stamp && stamp->isEdited)
    refuseToOverwrite(file, "has been edited since tilec wrote it");
}

void requireGeneratedCode(const fs::path &file, std::string_view generated) {
  requireUnedited(file);
  if (fs::is_regular_file(file) &&
      !readFile(file).starts_with(generated.substr(0, generated.find('\n'))))
    refuseToOverwrite(file, "was not written by tilec");
}

} // namespace tilec
