// The compiler's entry point for the tools. Nothing here needs MLIR's headers.
#pragma once

#include "config/config.h"
#include "driver/errors.h"
#include "driver/includes.h"
#include "model/sketch.h"
#include "reference/results.h"
#include "runtime/manifest.h"

#include <functional>
#include <memory>

namespace tilec {

struct Source {
  /// A .cpp kernel, or `hl` IR in a .mlir file.
  std::filesystem::path file;
  /// May be empty if the file has one kernel.
  std::string kernel;
  /// Sizes and options, from `--set`.
  std::map<std::string, std::string> settings;
  /// The shapes of arguments at hand, which fix the sizes that they reveal.
  std::map<std::string, std::vector<int64_t>> shapes;
};

/// Which variants to make. Only a kernel with dynamic sizes or strides has a general one.
enum class Alignments { Both, Aligned, General };

struct Build {
  std::string arch;
  /// As JSON. Without it, the kernel's table applies, and failing that the defaults.
  std::optional<std::string> config;
  /// Makes only the variant by size that these get, for all sizes. If they are incomplete, that is
  /// the one for large problems.
  std::optional<Sizes> sizes = {};
  Alignments alignments = Alignments::Both;
};

/// The config of one variant by size, as JSON.
struct SizedConfig {
  std::vector<Expression> conditions;
  std::string config;
};

enum class TextForm { Hl, Hlgpu, Llvm, Ptx };

/// A traced kernel. Methods throw Error for what the user can mend, and otherwise InternalError.
class Program {
public:
  /// `remark` gets each "file:line: remark: ..." once.
  Program(const Source &source, std::function<void(const std::string &)> remark);
  ~Program();

  const std::string &name() const;
  const Signature &signature() const;
  /// What the host compiler read. Nothing for IR.
  const Includes &includes() const;

  /// The fixed sizes and the options, as `--set` spells them.
  std::map<std::string, std::string> settings() const;
  /// The choices of each `hl::tunable`.
  std::map<std::string, std::vector<int64_t>> tunables() const;
  /// One for each of the build's variants by size. They are not yet completed.
  std::vector<SizedConfig> configs(const Build &build) const;
  /// Likewise for the general variants, of which a kernel may need none.
  std::vector<SizedConfig> generalConfigs(const Build &build) const;
  /// For the cost model. `config` is left in the form that it reads.
  model::Sketch sketch(Config &config) const;
  /// The kernel as traced for a config, with its source lines. It compiles as the source would.
  std::string traceFor(const std::string &config) const;

  /// From now on, the IR goes to standard error after each pass.
  void printIrAfterEachPass();

  /// Of the aligned variant for `build.sizes`, or else for large problems. `Hl` is the kernel as
  /// traced, and differs between builds only by the tunables that it reads while it is traced.
  std::string emit(TextForm form, const Build &build);

  /// For people: what that variant uses, its predicted time, and how and why each access and dot
  /// was lowered.
  std::string explain(const Build &build);

  /// Adds each build's variants to `folder`, and gives its manifest. If any fails, nothing changes.
  Manifest compile(const std::filesystem::path &folder, const std::vector<Build> &builds);

  /// Runs the reference evaluator on arguments in host memory. The build matters only to a kernel
  /// whose results depend on its block sizes.
  reference::Evaluation evaluate(std::span<const tilec_argument> arguments, const Build &build,
                                 reference::Mode mode, const reference::Progress &progress = {});

  /// What the kernel's `hl::sample`s say at these sizes, by argument name.
  std::map<std::string, reference::Sample> samples(const Sizes &sizes);

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

/// The whole of tile-opt.
int optMain(int argc, char **argv);

/// The whole of tilec-worker, the process in which `tilec::compile` compiles.
int workerMain(int argc, char **argv);

} // namespace tilec
