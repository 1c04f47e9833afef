#include "runtime/kernel.h"

#include "runtime/error.h"
#include "runtime/text.h"

#include <algorithm>

namespace tilec {
namespace {

using Settings = std::map<std::string, std::string>;
using Grid = std::array<uint32_t, 3>;

constexpr std::array<int64_t, 3> maxGrid{(int64_t{1} << 31) - 1, 65535, 65535};

/// What `select` is matched against.
Settings settingsOf(const Variant &variant) {
  Settings settings = variant.signature.options;
  settings["arch"] = variant.arch;
  return settings;
}

std::vector<Variant> selectVariants(const Manifest &manifest, const Settings &select) {
  if (manifest.variants.empty())
    throw Error(manifest.kernel + " has no variants");
  std::vector<Variant> selected;
  std::set<std::string> offered;
  for (const Variant &variant : manifest.variants) {
    const Settings settings = settingsOf(variant);
    offered.insert('"' + spellOptions(settings) + '"');
    if (std::ranges::includes(settings, select))
      selected.push_back(variant);
  }
  if (selected.empty())
    throw Error("no variant of " + manifest.kernel + " matches \"" + spellOptions(select) +
                "\"; it is compiled for " + commaSeparated(offered));
  return selected;
}

auto specificity(const Variant &variant) {
  const auto isFixed = [](const Size &size) { return size.value.has_value(); };
  return std::tuple(std::ranges::count_if(variant.signature.sizes, isFixed), variant.alignment,
                    variant.assumptions.size());
}

/// Why the variant cannot run on arguments that its signature has bound, if it cannot.
std::optional<std::string> unmetCondition(const Variant &variant,
                                          std::span<const tilec_argument> arguments,
                                          const Sizes &sizes) {
  for (size_t i = 0; i < arguments.size(); ++i)
    if (const Parameter &parameter = variant.signature.parameters[i];
        parameter.kind != Parameter::Kind::Scalar)
      if (auto fault = misalignment(parameter, arguments[i], variant.alignment))
        return fault;
  for (const Expression &assumption : variant.assumptions)
    if (!assumption.evaluate(sizes))
      return "the kernel is compiled only for " + assumption.str() +
             describeSizes(assumption, sizes);
  return std::nullopt;
}

/// Absent if the grid is empty.
std::optional<Grid> evaluateGrid(const Launch &launch, const Sizes &sizes, int smCount) {
  std::array<int64_t, 3> extents{};
  for (size_t axis = 0; axis < 3; ++axis) {
    extents[axis] = launch.grid[axis].evaluate(sizes, smCount);
    if (extents[axis] <= 0)
      return std::nullopt;
  }
  Grid grid{};
  for (size_t axis = 0; axis < 3; ++axis) {
    if (extents[axis] > maxGrid[axis])
      throw Error("the grid of " + launch.entry + " is " + bracketed(extents) +
                  ", past the hardware's limit of " + bracketed(maxGrid));
    grid[axis] = static_cast<uint32_t>(extents[axis]);
  }
  return grid;
}

} // namespace

Kernel::Kernel(Device &device, const std::filesystem::path &folder, const Manifest &manifest,
               const Settings &select)
    : smCount(device.smCount()) {
  std::set<std::string> archs;
  for (const Variant &variant : selectVariants(manifest, select)) {
    archs.insert(variant.arch);
    if (!device.canRun(variant.arch))
      continue;
    // After its equals, so that the manifest's order breaks ties.
    const auto place = std::ranges::find_if(variants, [&](const Loaded &loaded) {
      return specificity(loaded.variant) < specificity(variant);
    });
    variants.insert(place, {variant, device.load(folder / manifest.fileStem(variant), variant)});
  }
  if (variants.empty())
    throw Error(manifest.kernel + " is compiled for " + commaSeparated(archs) + ", which the " +
                device.name() + " cannot run; compile it with --arch " + device.arch());
}

std::pair<const Kernel::Loaded *, Sizes>
Kernel::choose(std::span<const tilec_argument> arguments) const {
  const auto mismatches = [&](const Loaded &loaded) {
    return loaded.variant.signature.countMismatches(arguments);
  };
  // Only the closest variants are tried: either they have no mismatch, or none can run and they
  // have the most useful complaint.
  const int fewest = mismatches(*std::ranges::min_element(variants, {}, mismatches));

  const Loaded *chosen = nullptr;
  Sizes chosenSizes;
  std::string complaint;
  for (const Loaded &loaded : variants) {
    const Signature &signature = loaded.variant.signature;
    if (mismatches(loaded) > fewest ||
        (chosen && signature.options == chosen->variant.signature.options))
      continue;
    Sizes sizes;
    try {
      sizes = signature.bind(arguments);
      if (auto unmet = unmetCondition(loaded.variant, arguments, sizes)) {
        complaint = std::move(*unmet);
        continue;
      }
    } catch (const Error &error) {
      complaint = error.what();
      continue;
    }
    if (chosen)
      throw Error("the variants \"" + spellOptions(chosen->variant.signature.options) +
                  "\" and \"" + spellOptions(signature.options) +
                  "\" both accept these arguments; pick one with `select` when loading");
    chosen = &loaded;
    chosenSizes = std::move(sizes);
  }
  // The last complaint is the most general variant's, so it asks the least of the caller.
  if (!chosen)
    throw Error(complaint);
  return {chosen, std::move(chosenSizes)};
}

void Kernel::launch(std::span<const tilec_argument> arguments, void *stream) const {
  auto [chosen, sizes] = choose(arguments);
  const Variant &variant = chosen->variant;

  std::vector<void *> parameters;
  std::vector<std::span<std::byte>> tensors;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (variant.signature.parameters[i].kind == Parameter::Kind::Scalar) {
      parameters.push_back(arguments[i].data);
    } else {
      // The driver's signature is not const, but it only reads.
      parameters.push_back(const_cast<void *>(static_cast<const void *>(&arguments[i].data)));
      tensors.push_back(bytesOf(arguments[i]));
    }
  }
  for (const Size &size : variant.signature.sizes)
    if (!size.value)
      parameters.push_back(&sizes.at(size.name));

  // Every grid is checked before any is queued, so that a refused call writes nothing.
  std::vector<std::optional<Grid>> grids;
  grids.reserve(variant.launches.size());
  for (const Launch &launch : variant.launches)
    grids.push_back(evaluateGrid(launch, sizes, smCount));
  for (size_t i = 0; i < grids.size(); ++i)
    if (grids[i])
      chosen->module->launch(i, *grids[i], parameters, tensors, stream);
}

} // namespace tilec
