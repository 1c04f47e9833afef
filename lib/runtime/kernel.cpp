#include "runtime/kernel.h"

#include "base/error.h"
#include "base/text.h"
#include "runtime/loaded_variant.h"

#include <algorithm>

namespace tilec {
namespace {

using Settings = std::map<std::string, std::string>;

/// What `select` is matched against.
Settings settingsOf(const Variant &variant) {
  Settings settings = variant.signature.options;
  settings["arch"] = variant.arch;
  return settings;
}

/// The greater is tried first.
auto preference(const Variant &variant, const Device &device) {
  const auto isFixed = [](const Size &size) { return size.value.has_value(); };
  // Variants with conditions stay in the manifest's order, in front of the one that has none.
  return std::tuple(std::ranges::count_if(variant.signature.sizes, isFixed), variant.alignment,
                    device.affinity(variant.arch),
                    variant.conditions.empty() ? variant.assumptions.size() : SIZE_MAX);
}

int sharedBytesOf(const Variant &variant) {
  int most = 0;
  for (const Launch &launch : variant.launches)
    most = std::max(most, launch.sharedBytes);
  return most;
}

[[noreturn]] void refuseTooLarge(const LoadedVariant &loaded) {
  const Device &device = loaded.device;
  throw Error("the kernel's code for " + loaded.variant.arch + " needs " +
              std::to_string(sharedBytesOf(loaded.variant)) + " bytes of shared memory, and the " +
              device.name() + " has " + std::to_string(device.sharedBytes()) +
              "; compile it with --arch " + device.arch());
}

bool haveSameOptions(const LoadedVariant &a, const LoadedVariant &b) {
  return a.variant.signature.options == b.variant.signature.options;
}

/// A variant whose arithmetic fails on these sizes is only ruled out, like any other.
template <typename Check>
bool holds(std::string *why, Check check) {
  try {
    return check();
  } catch (const Error &error) {
    return refuse(why, [&] { return error.what(); });
  }
}

bool acceptsCall(const LoadedVariant &loaded, std::span<const tilec_argument> arguments,
                 Arena &arena, std::string *why) {
  Call call(loaded, arguments, arena);
  return call.bind(why) && call.isAccepted(why);
}

bool acceptsInputs(const LoadedVariant &loaded, std::span<const tilec_argument> arguments,
                   Arena &arena, std::string *why) {
  std::pmr::vector<tilec_argument> all(arguments.begin(), arguments.end(), &arena);
  return loaded.binder.complete(all, arena, why);
}

} // namespace

std::string readCode(const std::filesystem::path &file, const Variant &variant,
                     const FileReader &read) {
  std::string code = read(file);
  for (const auto &[extension, expected] : variant.checksums)
    if (file.extension() == "." + extension && expected != checksum(code))
      throw Error("cannot load " + file.string() +
                  ": it is damaged, for its checksum is not the manifest's; compile it again");
  return code;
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

Kernel::Kernel(Device &device, const std::filesystem::path &folder, const Manifest &manifest,
               const Settings &select, const FileReader &read) {
  std::set<std::string> archs;
  for (const Variant &variant : selectVariants(manifest, select)) {
    archs.insert(variant.arch);
    if (!device.canRun(variant.arch))
      continue;
    // One that is too large is kept without its code. It still rivals those with other options, or
    // a smaller card would run another computation than a larger one without a word.
    std::unique_ptr<Module> module;
    if (!variant.isDeferred && sharedBytesOf(variant) <= device.sharedBytes()) {
      const std::string file = folder / (manifest.fileStem(variant) + "." + device.codeExtension());
      module = device.load(readCode(file, variant, read), file, variant);
    }
    // After its equals, so that the manifest's order breaks ties.
    const auto place = std::ranges::find_if(variants, [&](const auto &loaded) {
      return preference(loaded->variant, device) < preference(variant, device);
    });
    variants.insert(place, std::make_shared<LoadedVariant>(device, variant, std::move(module)));
  }
  if (variants.empty())
    throw Error(manifest.kernel + " is compiled for " + commaSeparated(archs) + ", which the " +
                device.name() + " cannot run; compile it with --arch " + device.arch());
  if (std::ranges::none_of(variants, [](const auto &loaded) { return loaded->module != nullptr; }))
    refuseTooLarge(*variants.front());
  optionsDiffer = !std::ranges::all_of(
      variants, [&](const auto &loaded) { return haveSameOptions(*loaded, *variants.front()); });
  for (size_t i = 0; i < variants.size(); ++i)
    repeatsSignature.push_back(i > 0 && variants[i]->variant.signature ==
                                            variants[i - 1]->variant.signature);
}

const std::vector<Parameter> &Kernel::parameters() const {
  return variants.front()->variant.signature.parameters;
}

void Kernel::complain(Test &test, std::span<const tilec_argument> arguments) const {
  // Of the closest variants the last is the most general, so it asks the least of the caller.
  const auto closest =
      std::ranges::min_element(variants.rbegin(), variants.rend(), {}, [&](const auto &loaded) {
        return loaded->variant.signature.countMismatches(arguments);
      });
  Arena arena;
  std::string why;
  holds(&why, [&] { return test(**closest, arguments, arena, &why); });
  throw Error(why);
}

void Kernel::describeOutputs(std::span<tilec_argument> arguments,
                             std::pmr::memory_resource &memory) const {
  Arena arena;
  for (const auto &loaded : variants) {
    arena.release();
    if (!holds(nullptr, [&] { return acceptsInputs(*loaded, arguments, arena, nullptr); }))
      continue;
    if (optionsDiffer)
      requireNoRival(acceptsInputs, *loaded, arguments);
    loaded->binder.complete(arguments, memory, nullptr);
    return;
  }
  complain(acceptsInputs, arguments);
}

bool Kernel::hasScratch() const {
  return std::ranges::any_of(variants,
                             [](const auto &loaded) { return !loaded->variant.scratch.empty(); });
}

template <typename Visit>
bool Kernel::forEachSuited(std::span<const tilec_argument> arguments, Visit visit) const {
  Arena arena;
  // Variants by size share a signature, so the arguments are bound just once for all of them.
  for (size_t first = 0, end = 0; first < variants.size(); first = end) {
    end = first + 1;
    while (end < variants.size() && repeatsSignature[end])
      ++end;
    arena.release();
    const Binder &binder = variants[first]->binder;
    Values values = binder.start(&arena);
    if (!holds(nullptr, [&] { return binder.bind(arguments, values, nullptr); }))
      continue;
    for (size_t i = first; i < end; ++i) {
      if (!holds(nullptr, [&] { return variants[i]->isMeantFor(values); }))
        continue;
      if (Call call(*variants[i], arguments, arena, values); visit(*variants[i], call))
        return true;
    }
  }
  return false;
}

size_t Kernel::workspaceBytes(std::span<const tilec_argument> arguments) const {
  // Which of these runs depends on where the data is, which the caller need not know yet.
  std::optional<size_t> most;
  forEachSuited(arguments, [&](const LoadedVariant &, Call &call) {
    most = std::max(most.value_or(0), call.workspaceBytes());
    return false;
  });
  if (!most)
    complain(acceptsCall, arguments);
  return *most;
}

void Kernel::launch(std::span<const tilec_argument> arguments, void *stream,
                    std::span<std::byte> workspace) const {
  const LoadedVariant *tooLarge = nullptr;
  const bool ran = forEachSuited(arguments, [&](const LoadedVariant &loaded, Call &call) {
    if (!holds(nullptr, [&] { return call.isAccepted(nullptr); }))
      return false;
    if (optionsDiffer)
      requireNoRival(acceptsCall, loaded, arguments);
    if (loaded.variant.isDeferred)
      throw VariantNeeded{loaded.variant.name};
    if (loaded.module)
      call.run(workspace, stream);
    else
      tooLarge = &loaded;
    return loaded.module != nullptr;
  });
  if (ran)
    return;
  if (tooLarge)
    refuseTooLarge(*tooLarge);
  complain(acceptsCall, arguments);
}

void Kernel::requireNoRival(Test &test, const LoadedVariant &chosen,
                            std::span<const tilec_argument> arguments) const {
  Arena arena;
  for (const auto &rival : variants) {
    arena.release();
    if (!haveSameOptions(chosen, *rival) &&
        holds(nullptr, [&] { return test(*rival, arguments, arena, nullptr); }))
      throw Error("the variants \"" + spellOptions(chosen.variant.signature.options) + "\" and \"" +
                  spellOptions(rival->variant.signature.options) +
                  "\" both accept these arguments; pick one with `select` when loading");
  }
}

} // namespace tilec
