#include "driver/includes.h"

#include "base/file.h"
#include "driver/process.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Regex.h>

namespace tilec {

namespace fs = std::filesystem;
using llvm::StringRef;

void Includes::takeSearchPath(std::string &output) {
  constexpr StringRef start = "#include \"...\" search starts here:", end = "\nEnd of search list.";
  if (!StringRef(output).contains(end))
    return;
  auto [preamble, rest] = StringRef(output).split(start);
  for (StringRef entry : llvm::drop_begin(llvm::split(preamble, "nonexistent directory \"")))
    searchPath.emplace_back(entry.split("\"\n").first.str());
  auto [folders, messages] = rest.split(end);
  // A folder's name may hold a newline, so entries are told by their indent.
  for (StringRef list : llvm::split(folders, "\n#include <...> search starts here:"))
    for (StringRef entry : llvm::drop_begin(llvm::split(list, "\n ")))
      searchPath.emplace_back(entry.str());
  output = messages.ltrim('\n').str();
}

/// Only a space parts the words of a compiler's rule: it leaves newlines in names as they are, and
/// clang does tabs too.
static std::vector<std::string> wordsOfRule(StringRef rule) {
  std::vector<std::string> words(1);
  rule.consume_back("\n");
  while (!rule.empty()) {
    size_t backslashes = rule.take_while([](char c) { return c == '\\'; }).size();
    StringRef next = rule.substr(backslashes, 1);
    if (rule.consume_front(" \\\n") || rule.consume_front(" ")) {
      words.emplace_back();
    } else if (backslashes % 2 == 1 && (next == " " || next == "\t")) {
      // The name's own backslashes are doubled where they come before an escaped blank.
      words.back().append(backslashes / 2, '\\') += next;
      rule = rule.drop_front(backslashes + 1);
    } else {
      rule = rule.drop_front(rule.starts_with("\\#") || rule.starts_with("$$"));
      words.back() += rule.front();
      rule = rule.drop_front();
    }
  }
  std::erase(words, "");
  return words;
}

/// clang writes a backslash in a name as a slash. This finds the file that it meant, trying both
/// for each slash from `from` on.
static std::optional<std::string> withBackslashes(std::string name, size_t from = 0) {
  size_t slash = name.find('/', from);
  if (slash == std::string::npos)
    return llvm::sys::fs::is_regular_file(name) ? std::optional(name) : std::nullopt;
  if (llvm::sys::fs::is_directory(name.substr(0, slash + 1)))
    if (std::optional<std::string> found = withBackslashes(name, slash + 1))
      return found;
  name[slash] = '\\';
  return withBackslashes(name, slash + 1);
}

/// The compiler's own notion of a system header would not do: it covers all that is found through
/// CPLUS_INCLUDE_PATH or in /usr/local/include.
static bool isInLibrary(const fs::path &path) {
  llvm::Regex library("(^|/sysroot)/usr/include/|/include/c[+][+]/v?[0-9]|/lib(64)?/(gcc|clang)/");
  return library.match((path / "").lexically_normal().string());
}

void Includes::addFiles(std::string_view rule) {
  std::string own = installedPath("include/tilec/");
  std::vector<std::string> words = wordsOfRule(rule);
  for (const std::string &word : llvm::drop_begin(words)) {
    std::string file =
        llvm::sys::fs::is_regular_file(word) ? word : withBackslashes(word).value_or(word);
    bool isUsers = files.empty() || !(isInLibrary(file) || file.starts_with(own));
    (isUsers ? files : libraryHeaders).emplace_back(file);
  }
}

/// What a file's `#include` and `__has_include` ask for, whether or not they took effect.
static std::vector<fs::path> namesWrittenIn(const fs::path &file) {
  std::vector<fs::path> names;
  std::string text = readFile(file);
  llvm::Regex operand("^(_next)?[ \t(]*[<\"]([^>\"\n]+)[>\"]");
  for (StringRef rest : llvm::drop_begin(llvm::split(text, "include")))
    if (llvm::SmallVector<StringRef> groups; operand.match(rest.split('\n').first, &groups))
      names.emplace_back(groups[2].str());
  return names;
}

/// The names that would find `headers` in any of `folders`, which covers an include of a macro.
static std::set<fs::path> namesOf(const std::vector<fs::path> &headers,
                                  const std::vector<fs::path> &folders) {
  std::set<fs::path> names;
  for (const fs::path &folder : folders) {
    // g++ reports a system header by its real path, if that is shorter.
    std::error_code unreadable;
    for (const fs::path &spelling : {folder, fs::weakly_canonical(folder, unreadable)})
      for (const fs::path &header : headers)
        if (fs::path name = header.lexically_relative(spelling);
            !name.empty() && *name.begin() != "..")
          names.insert(name);
  }
  return names;
}

/// `folder / name`, or the first folder on the way there that is missing. That stands for all the
/// files that could appear in it.
static fs::path firstMissing(fs::path folder, const fs::path &name) {
  for (auto part = name.begin(); part != name.end() && llvm::sys::fs::is_directory(folder.c_str());)
    folder /= *part++;
  return folder;
}

std::set<fs::path> Includes::alternatives() const {
  std::set<fs::path> ownNames = namesOf(files, searchPath),
                     libraryNames = namesOf(libraryHeaders, searchPath);
  // A name in quotes is looked for beside the file that includes it first.
  std::set<fs::path> folders(searchPath.begin(), searchPath.end());
  for (const fs::path &file : files) {
    folders.insert(file.has_parent_path() ? file.parent_path() : ".");
    for (const fs::path &name : namesWrittenIn(file))
      ownNames.insert(name);
  }

  std::set<fs::path> paths;
  for (const fs::path &folder : folders)
    for (const fs::path &name : ownNames)
      paths.insert(firstMissing(folder, name));
  for (const fs::path &folder : llvm::make_filter_range(searchPath, std::not_fn(isInLibrary)))
    for (const fs::path &name : libraryNames)
      paths.insert(firstMissing(folder, name));
  for (const fs::path &header : libraryHeaders)
    paths.erase(header);
  return paths;
}

} // namespace tilec
