#pragma once

#include "driver/program.h"

namespace tilec::cli {

/// A command line that makes no sense, whatever the files that it names hold.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

enum class DeviceChoice { Best, Gpu, Emulator, Reference };

/// The command line, parsed. docs/command_line.md says what each option means.
struct Options {
  Source source;
  std::vector<std::string> archs;
  /// As JSON.
  std::optional<std::string> config;
  /// Absent for cubins.
  std::optional<TextForm> emit;
  bool sizeVariants = true, generalVariant = true, printIrAfterAll = false;
  std::filesystem::path output;
  DeviceChoice device = DeviceChoice::Best;
  /// A file name or, for a scalar, a value.
  std::map<std::string, std::string> inputs;
  Sizes sampledSizes;
  uint64_t seed = 0;
  std::optional<double> atol, rtol;
  /// The further settings of each shape to tune. There is at least one, though it may be empty.
  std::vector<std::map<std::string, std::string>> shapes;
  /// Seconds for each.
  double budget = 0;
  /// For selftest: a list in place of the installed one, and the seconds for each case.
  std::optional<std::filesystem::path> cases;
  unsigned timeout = 0;
};

/// Each gives the exit status.
int compile(const Options &options);
int run(const Options &options);
int check(const Options &options);
int explain(const Options &options);
int bench(const Options &options);
int tune(const Options &options);
int selftest(const Options &options);

} // namespace tilec::cli
