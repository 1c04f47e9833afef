// Compiles a kernel into C source that holds its compiled folder, for a build system to link in.
#include "base/file.h"
#include "config/table.h"
#include "config/target.h"
#include "driver/program.h"
#include "driver/stamp.h"
#include "driver/writing.h"
#include "runtime/c_header.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/raw_ostream.h>

namespace tilec {
namespace {

namespace cl = llvm::cl;
namespace fs = std::filesystem;

cl::opt<std::string> file(cl::Positional, cl::Required, cl::desc("FILE"));
cl::opt<std::string> kernel("kernel", cl::value_desc("name"),
                            cl::desc("The kernel, in a file that has several"));
cl::list<std::string> archs("arch", cl::CommaSeparated, cl::value_desc("target"),
                            cl::desc("The targets (default: sm_100a)"));
cl::list<std::string> sets("set", cl::value_desc("name=value,..."),
                           cl::desc("Sizes and options; each --set adds variants of its own"));
cl::opt<std::string> config("config", cl::value_desc("file"),
                            cl::desc("The config, in place of the kernel's table"));
cl::opt<std::string> stem("o", cl::Required, cl::value_desc("stem"),
                          cl::desc("Writes STEM.h, STEM.c and the Makefile rule STEM.d"));

std::map<std::string, std::string> settingsIn(llvm::StringRef set) {
  std::map<std::string, std::string> settings;
  for (llvm::StringRef entry : llvm::split(set, ',')) {
    auto [name, value] = entry.split('=');
    if (!set.empty() && (value.empty() || !settings.emplace(name.trim(), value.trim()).second))
      throw Error("--set takes name=value pairs, each name once, not '" + set.str() + "'");
  }
  return settings;
}

std::string wordOfRule(const fs::path &path) {
  std::string word;
  for (char c : fs::absolute(path).string())
    word.append(c == '$' ? "$" : c == ' ' || c == '#' ? "\\" : "") += c;
  return word;
}

void write(const Manifest &manifest, const fs::path &compiled, const std::string &rule) {
  FolderLock lock(fs::absolute(stem.getValue()).parent_path());
  FileBatch batch;
  // The C compiler may have put its own rule for STEM.c there, so any rule is replaced.
  fs::path ruleFile = stem + ".d";
  if (fs::is_regular_file(ruleFile) && !llvm::Regex("^([^ \n]|\\\\ )+:").match(readFile(ruleFile)))
    refuseToOverwrite(ruleFile, "is not a Makefile rule");
  batch.add(ruleFile, rule + "\n");
  for (const auto &[code, text] : {std::pair(stem + ".h", cHeader(manifest, /*isEmbedded=*/true)),
                                   std::pair(stem + ".c", cSource(manifest, compiled))}) {
    requireGeneratedCode(code, text);
    batch.add(code, Stamp::added(text, code));
  }
  batch.commit();
}

void embed() {
  std::vector<Build> builds;
  for (const std::string &arch : archs.empty() ? std::vector<std::string>{"sm_100a"}
                                               : std::vector(archs.begin(), archs.end()))
    builds.push_back({Target::named(arch).arch,
                      config.empty() ? std::nullopt : std::optional(readFile(config.getValue()))});

  std::set<fs::path> inputs{file.getValue()};
  for (const fs::path &optional :
       {fs::path(config.getValue()), ConfigTable::fileBeside(file.getValue())})
    if (fs::exists(optional))
      inputs.insert(optional);

  ScratchFolder scratch;
  Manifest manifest;
  for (const std::string &set :
       sets.empty() ? std::vector<std::string>{""} : std::vector(sets.begin(), sets.end())) {
    Program program({file.getValue(), kernel, settingsIn(set), {}},
                    [](const std::string &remark) { llvm::errs() << remark << "\n"; });
    manifest = program.compile(scratch / "out", builds);
    inputs.insert(program.includes().files.begin(), program.includes().files.end());
  }

  std::string rule = wordOfRule(stem + ".c") + ":";
  for (const fs::path &input : inputs)
    rule += " " + wordOfRule(input);
  write(manifest, scratch / "out", rule);
}

} // namespace
} // namespace tilec

int main(int argc, char **argv) {
  constexpr int usersError = 1, badUsage = 2, compilerBug = 70;
  llvm::cl::HideUnrelatedOptions(llvm::ArrayRef<const llvm::cl::OptionCategory *>());
  if (!llvm::cl::ParseCommandLineOptions(argc, argv, "Embeds a tile kernel in C\n", &llvm::errs()))
    return badUsage;
  auto report = [](const char *prefix, const std::exception &error, int status) {
    llvm::errs() << prefix << error.what() << "\n";
    return status;
  };
  try {
    tilec::setUpProcess("tilec-embed: error: ");
    tilec::embed();
    return 0;
  } catch (const tilec::SourceError &error) {
    return report("", error, usersError);
  } catch (const tilec::InternalError &error) {
    return report("tilec-embed: internal error, please report it: ", error, compilerBug);
  } catch (const std::system_error &error) {
    return report("tilec-embed: error: ", tilec::EnvironmentError(error), usersError);
  } catch (const std::exception &error) {
    return report("tilec-embed: error: ", error, usersError);
  }
}
