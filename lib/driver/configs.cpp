#include "driver/configs.h"

#include "config/json.h"
#include "dialects/hl/search.h"
#include "dialects/hl/signature.h"
#include "model/size_classes.h"
#include "passes/hl/binding.h"

namespace tilec {

std::map<std::string, std::string> settingsOf(const Signature &signature) {
  std::map<std::string, std::string> settings = signature.options;
  for (const Size &size : signature.sizes)
    if (size.value)
      settings[size.name] = std::to_string(*size.value);
  return settings;
}

Configs::Configs(const LoadedKernel &traced, std::filesystem::path file, Diagnostics &diagnostics)
    : traced(traced), file(std::move(file)), diagnostics(diagnostics),
      signature(hl::signatureOf(kernelIn(*traced.module))),
      hasDynamicSizes(llvm::any_of(signature.sizes, [](const Size &size) { return !size.value; })) {
}

/// A misspelt condition never holds, which would otherwise show only as a slower kernel.
void Configs::remarkOnIdleRows(const ConfigTable &table) const {
  hl::KernelOp kernel = kernelIn(*traced.module);
  auto isSize = [&](const std::string &name) {
    return std::ranges::count(signature.sizes, name, &Size::name) > 0;
  };
  for (auto [index, row] : llvm::enumerate(table.rows)) {
    auto remark = [&](const std::string &setting, const std::string &value) {
      if (row.kernel.empty() || row.kernel == kernel.getName())
        emitRemark(kernel.getLoc())
            << "row " << index + 1 << " of the config table is for " << setting << "=" << value
            << ", which no size or option of this kernel can be";
    };
    for (const auto &[setting, value] : row.settings)
      if (double number;
          isSize(setting) ? !llvm::to_float(value, number) : !signature.options.contains(setting))
        remark(setting, value);
    for (const auto &[setting, range] : row.ranges)
      if (!isSize(setting) && !signature.options.contains(setting))
        remark(setting, range.str());
  }
}

static std::string withTypicalSizes(const std::string &config, const Sizes &sizes) {
  if (sizes.empty())
    return config;
  nlohmann::json object = parseEditedJson(config);
  object["typical_sizes"] = sizes;
  return object.dump();
}

std::vector<SizedConfig> Configs::given(const Build &build, bool aligned) const {
  hl::KernelOp kernel = kernelIn(*traced.module);
  if (build.config) {
    std::vector<std::string> names;
    for (auto tunable : kernel.getOps<hl::TunableOp>())
      names.emplace_back(tunable.getName());
    std::string config = nestTunables(*build.config, names);
    Config::parse(config);
    return {{{}, config}};
  }

  ConfigTable table = ConfigTable::beside(file);
  remarkOnIdleRows(table);
  std::set<std::string> dynamic;
  for (const Size &size : signature.sizes)
    if (!size.value)
      dynamic.insert(size.name);
  std::vector<SizedConfig> configs;
  for (const ConfigTable::Row *row :
       table.find(kernel.getName().str(), build.arch, settingsOf(signature), dynamic, aligned)) {
    SizedConfig &each = configs.emplace_back();
    Sizes typical;
    for (const auto &[name, range] : row->ranges) {
      if (!dynamic.contains(name))
        continue;
      auto add = [&](const char *comparison, int64_t bound) {
        each.conditions.push_back(Expression::operation(
            comparison, {Expression::size(name), Expression::constant(bound)}));
      };
      add(">=", range.least);
      if (range.most < maxSize) {
        add("<=", range.most);
        typical[name] = std::max<int64_t>(range.most, 1);
      }
    }
    bool hasOwn = !Config::parse(row->config).typicalSizes.empty();
    each.config = hasOwn ? row->config : withTypicalSizes(row->config, typical);
  }
  if (configs.empty() || !configs.back().conditions.empty())
    configs.push_back({{}, "{}"});
  return configs;
}

model::Sketch Configs::sketch(Config &config) const {
  hl::KernelOp kernel = kernelIn(traced.moduleFor(config.tunables));
  try {
    // Binding the config makes the same remarks.
    ScopedDiagnosticHandler silence(kernel.getContext(), [](Diagnostic &) {});
    return sketchFor(kernel, config);
  } catch (const Error &error) {
    emitError(kernel.getLoc(), error.what());
    diagnostics.check(failure());
    throw;
  }
}

std::vector<SizedConfig> Configs::bySize(const std::string &text, const Target &target) const {
  Config config = Config::parse(text);
  if (!config.typicalSizes.empty() || !hasDynamicSizes)
    return {{{}, text}};
  std::vector<SizedConfig> &known = classes[{target.arch, text}];
  if (known.empty()) {
    model::Sketch sketched = sketch(config);
    for (const auto &[conditions, typical] : model::sizeClassesOf({sketched, target, config}))
      known.push_back({conditions, withTypicalSizes(text, typical)});
  }
  return known;
}

static bool serves(const SizedConfig &config, const Sizes &sizes) try {
  return llvm::all_of(config.conditions,
                      [&](const Expression &each) { return each.evaluate(sizes); });
} catch (const Error &) {
  return false;
}

/// All of them, or if the build has sizes just the one that those get, without its conditions.
static std::vector<SizedConfig> forBuild(const std::vector<SizedConfig> &configs,
                                         const Build &build) {
  if (!build.sizes)
    return configs;
  return {
      {{}, llvm::find_if(configs, [&](auto &each) { return serves(each, *build.sizes); })->config}};
}

std::vector<SizedConfig> Configs::aligned(const Build &build) const {
  std::vector<SizedConfig> configs = given(build, /*aligned=*/true);
  // The last class is the config itself, so it needs no search.
  if (!build.sizes || !build.sizes->empty()) {
    std::string last = configs.back().config;
    configs.pop_back();
    llvm::append_range(configs, bySize(last, Target::named(build.arch)));
  }
  return forBuild(configs, build);
}

std::vector<SizedConfig> Configs::general(const Build &build) const {
  if (!hasDynamicSizes && llvm::none_of(signature.parameters, std::mem_fn(&Parameter::strided)))
    return {};
  return forBuild(given(build, /*aligned=*/false), build);
}

std::optional<std::string> Configs::chosen(const PipelineOptions &options, double margin) const {
  Config config = Config::parse(options.config);
  const Target &target = Target::named(options.arch);
  model::Sketch sketched = sketch(config);
  const model::Search search(sketched, target, config, {options.aligned, margin});
  if (!search.isOpen())
    return std::nullopt;
  model::Choice choice = search.best(search.likelySizes(config.typicalSizes));
  // Stages stay a default, since falling short of a request gets a remark.
  std::optional<int64_t> stages = config.numStages;
  for (model::LaunchChoice &launch : choice.launches)
    launch.stages = stages.value_or(choice.launches.front().stages);
  choice.complete(config, sketched, target);
  config.numStages = stages;
  config.typicalSizes.clear();
  return config.json();
}

} // namespace tilec
