// Which configs a build compiles a kernel with: its own or its table's, for each class of sizes.
#pragma once

#include "config/config.h"
#include "config/table.h"
#include "config/target.h"
#include "driver/frontend.h"
#include "passes/pipeline.h"

namespace tilec {

class Configs {
public:
  Configs(const LoadedKernel &traced, std::filesystem::path file, Diagnostics &diagnostics);

  /// The configs of the aligned variants. A call gets the first whose conditions hold, and the last
  /// has none. With `build.sizes` there is only the one that those get, without its conditions.
  std::vector<SizedConfig> aligned(const Build &build) const;
  /// Likewise for unaligned arguments, if sizes or strides are dynamic. Only a table's ranges give
  /// those more than one variant.
  std::vector<SizedConfig> general(const Build &build) const;

  /// The config with the cost model's choices for that variant, if it leaves a launch's shape open.
  /// The model takes every need for registers and memory to be `margin` times its estimate.
  std::optional<std::string> chosen(const PipelineOptions &options, double margin) const;

  /// For the kernel as it is under `config`, which is left in the form that the cost model reads.
  model::Sketch sketch(Config &config) const;

private:
  /// As the build or the table gives them.
  std::vector<SizedConfig> given(const Build &build, bool aligned) const;
  std::vector<SizedConfig> bySize(const std::string &config, const Target &target) const;
  void remarkOnIdleRows(const ConfigTable &table) const;

  const LoadedKernel &traced;
  std::filesystem::path file;
  Diagnostics &diagnostics;
  Signature signature;
  bool hasDynamicSizes;
  /// What `bySize` has found, by target and config.
  mutable std::map<std::pair<std::string, std::string>, std::vector<SizedConfig>> classes;
};

/// The fixed sizes and the options, as `--set` spells them.
std::map<std::string, std::string> settingsOf(const Signature &signature);

} // namespace tilec
