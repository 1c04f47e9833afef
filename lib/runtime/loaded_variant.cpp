#include "runtime/loaded_variant.h"

#include "base/error.h"
#include "base/text.h"

#include <algorithm>
#include <climits>
#include <cstring>

namespace tilec {
namespace {

constexpr std::array<int64_t, 3> maxGrid{(int64_t{1} << 31) - 1, 65535, 65535};
/// More than any device has, and little enough that sums of it do not overflow.
constexpr int64_t maxScratchBytes = int64_t{1} << 48;

size_t spaced(size_t bytes) {
  return (bytes + Scratch::spacing - 1) / Scratch::spacing * Scratch::spacing;
}

/// A scalar argument need not be aligned.
template <typename T>
T read(const void *data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

size_t tensorIndex(const Variant &variant, const std::string &name) {
  const std::vector<Parameter> &parameters = variant.signature.parameters;
  const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
  const auto scratch = std::ranges::find(variant.scratch, name, &Scratch::name);
  if (parameter == parameters.end() && scratch == variant.scratch.end())
    throw Error("a tensor map is of '" + name + "', which is no tensor of the kernel");
  return parameter != parameters.end() ? parameter - parameters.begin()
                                       : parameters.size() + (scratch - variant.scratch.begin());
}

} // namespace

LoadedVariant::LoadedVariant(const Device &device, Variant described,
                             std::unique_ptr<Module> module)
    : device(device), variant(std::move(described)), module(std::move(module)),
      binder(variant.signature), assumptions(formulas(variant.assumptions, binder.names())),
      conditions(formulas(variant.conditions, binder.names())) {
  for (const Scratch &scratch : variant.scratch)
    scratchShapes.push_back(formulas(scratch.shape, binder.names()));
  const std::vector<Size> &sizes = variant.signature.sizes;
  for (size_t i = 0; i < variant.signature.parameters.size(); ++i)
    if (variant.signature.parameters[i].isCount())
      counts.push_back(i);
  for (size_t slot = 0; slot + counts.size() < binder.names().size(); ++slot)
    if (slot >= sizes.size() || !sizes[slot].value)
      passedSlots.push_back(slot);
  for (const Launch &launch : variant.launches) {
    mapCount += launch.tensorMaps.size();
    const std::optional<int> resident =
        this->module ? this->module->residentCtas(steps.size()) : std::nullopt;
    steps.push_back({formulas(launch.grid, binder.names()),
                     {},
                     std::min(device.smCount(), resident.value_or(INT_MAX))});
    for (const TensorMap &map : launch.tensorMaps)
      steps.back().maps.push_back(
          {tensorIndex(variant, map.tensor), Formula(map.start, binder.names()),
           formulas(map.extents, binder.names()), formulas(map.strides, binder.names())});
  }
}

Call::Call(const LoadedVariant &loaded, std::span<const tilec_argument> arguments, Arena &arena)
    : loaded(loaded), variant(loaded.variant), arguments(arguments), arena(arena),
      values(loaded.binder.start(&arena)), memory(&arena) {}

Call::Call(const LoadedVariant &loaded, std::span<const tilec_argument> arguments, Arena &arena,
           const Values &bound)
    : loaded(loaded), variant(loaded.variant), arguments(arguments), arena(arena),
      values{bound.names, {bound.numbers, &arena}}, memory(&arena) {}

bool Call::isAccepted(std::string *why) {
  memory.resize(arguments.size() + variant.scratch.size());
  if (!loaded.binder.place(arguments, variant.alignment, memory, why))
    return false;
  for (size_t i = 0; i < loaded.assumptions.size(); ++i)
    if (!loaded.assumptions[i](values))
      return refuse(why, [&] {
        return "the kernel is compiled only for " + variant.assumptions[i].str() +
               describeSizes(variant.assumptions[i], values.sizes());
      });
  return true;
}

size_t Call::scratchBytes(size_t index) const {
  const Scratch &scratch = variant.scratch[index];
  __int128 bytes = dtypes[scratch.dtype].bytes;
  for (const Formula &extent : loaded.scratchShapes[index])
    bytes = std::min<__int128>(bytes * std::max<int64_t>(extent(values), 0), maxScratchBytes);
  if (bytes == maxScratchBytes)
    throw Error("the scratch tensor '" + scratch.name + "' is too large to address");
  return static_cast<size_t>(bytes);
}

size_t Call::workspaceBytes() const {
  size_t bytes = 0;
  for (size_t i = 0; i < variant.scratch.size(); ++i)
    bytes = spaced(bytes) + scratchBytes(i);
  return bytes;
}

void Call::placeScratch(std::span<std::byte> workspace) {
  const size_t needed = workspaceBytes();
  if (needed == 0)
    return;
  if (workspace.size() < needed)
    throw Error("the kernel needs " + std::to_string(needed) + " bytes of workspace, and has " +
                std::to_string(workspace.size()) + "; see tilec_workspace_size");
  if (reinterpret_cast<uintptr_t>(workspace.data()) % Scratch::alignment)
    throw Error("the workspace must be aligned to " + std::to_string(Scratch::alignment) +
                " bytes");
  for (size_t i = 0; i < arguments.size(); ++i)
    if (intersect(workspace.first(needed), memory[i]))
      throw Error("the workspace may not overlap '" + variant.signature.parameters[i].name + "'");
  for (size_t i = 0, offset = 0; i < variant.scratch.size(); ++i) {
    memory[arguments.size() + i] = workspace.subspan(offset, scratchBytes(i));
    offset = spaced(offset + scratchBytes(i));
  }
}

std::optional<Call::Grid> Call::evaluateGrid(size_t launch) {
  values.smCount = loaded.steps[launch].smCount;
  std::array<int64_t, 3> extents{};
  for (size_t axis = 0; axis < 3; ++axis) {
    extents[axis] = loaded.steps[launch].grid[axis](values);
    if (extents[axis] <= 0)
      return std::nullopt;
  }
  Grid grid{};
  for (size_t axis = 0; axis < 3; ++axis) {
    if (extents[axis] > maxGrid[axis])
      throw Error("the grid of " + variant.launches[launch].entry + " is " + bracketed(extents) +
                  ", past the hardware's limit of " + bracketed(maxGrid));
    grid[axis] = static_cast<uint32_t>(extents[axis]);
  }
  return grid;
}

void Call::encode(const TensorMap &map, const LoadedVariant::Map &formulas, void *base,
                  EncodedTensorMap &encoded) const {
  const DType dtype = formulas.tensor < arguments.size()
                          ? arguments[formulas.tensor].dtype
                          : variant.scratch[formulas.tensor - arguments.size()].dtype;
  const auto rank = static_cast<uint32_t>(map.extents.size());
  void *start = static_cast<std::byte *>(base) + formulas.start(values) * dtypes[dtype].bytes;
  TiledTensor tensor{start,
                     dtype,
                     map.swizzleBytes,
                     rank,
                     {},
                     {},
                     {},
                     memory[formulas.tensor].size(),
                     variant.mapsInside};
  for (uint32_t axis = 0, outer = rank - 1; axis < rank; ++axis, --outer) {
    tensor.extents[axis] = formulas.extents[outer](values);
    tensor.box[axis] = map.box[outer];
    if (axis > 0)
      tensor.strides[axis - 1] =
          static_cast<uint64_t>(formulas.strides[outer](values)) * tensor.elementBytes();
  }
  try {
    loaded.device.encode(tensor, encoded);
  } catch (const Error &error) {
    throw Error("cannot make a tensor map of '" + map.tensor + "': " + error.what());
  }
}

void Call::zeroTensors(void *stream) const {
  for (size_t i = 0; i < arguments.size(); ++i)
    if (variant.signature.parameters[i].zeroed) {
      const RowSets sets(arguments[i]);
      for (int64_t set = 0; set < sets.size(); ++set)
        loaded.device.zero(sets[set], stream);
    }
  for (size_t i = 0; i < variant.scratch.size(); ++i)
    if (const std::span<std::byte> bytes = memory[arguments.size() + i];
        variant.scratch[i].zeroed && !bytes.empty())
      loaded.device.zero({bytes.data(), bytes.size(), bytes.size(), 1}, stream);
}

void Call::run(std::span<std::byte> workspace, void *stream) {
  const Signature &signature = variant.signature;
  if (!variant.scratch.empty())
    placeScratch(workspace);
  if (const std::optional<size_t> foreign = loaded.device.findForeign(memory, stream))
    throw Error(
        (*foreign < arguments.size() ? "argument '" + signature.parameters[*foreign].name + "'"
                                     : "the workspace") +
        " is not in memory that GPU " + std::to_string(loaded.device.ordinal()) + " can reach");

  // The driver's signature is not const, but it only reads.
  const size_t shared = memory.size() + loaded.passedSlots.size();
  std::pmr::vector<void *> parameters(shared + loaded.mapCount, nullptr, &arena);
  for (size_t i = 0; i < arguments.size(); ++i)
    parameters[i] = signature.parameters[i].kind == Parameter::Kind::Scalar
                        ? arguments[i].data
                        : const_cast<void *>(static_cast<const void *>(&arguments[i].data));
  for (size_t i = arguments.size(); i < memory.size(); ++i)
    parameters[i] = static_cast<void *>(
        std::pmr::polymorphic_allocator<>(&arena).new_object<void *>(memory[i].data()));
  for (size_t i = 0; i < loaded.passedSlots.size(); ++i)
    parameters[memory.size() + i] = &values.numbers[loaded.passedSlots[i]];

  for (size_t slot = values.numbers.size() - loaded.counts.size(); const size_t i : loaded.counts)
    values.numbers[slot++] = arguments[i].dtype == TILEC_I32 ? read<int32_t>(arguments[i].data)
                                                             : read<int64_t>(arguments[i].data);

  // All that can be refused comes before anything is queued, so that a refused call writes nothing.
  std::pmr::vector<EncodedTensorMap> maps(&arena);
  maps.reserve(loaded.mapCount);
  std::pmr::vector<std::optional<Grid>> grids(loaded.steps.size(), &arena);
  for (size_t i = 0; i < grids.size(); ++i) {
    grids[i] = evaluateGrid(i);
    for (size_t k = 0; grids[i] && k < loaded.steps[i].maps.size(); ++k) {
      const LoadedVariant::Map &map = loaded.steps[i].maps[k];
      encode(variant.launches[i].tensorMaps[k], map, *static_cast<void **>(parameters[map.tensor]),
             maps.emplace_back());
    }
  }

  zeroTensors(stream);
  for (size_t i = 0, nextMap = 0; i < grids.size(); ++i) {
    if (!grids[i])
      continue;
    const size_t count = shared + loaded.steps[i].maps.size();
    for (size_t k = shared; k < count; ++k)
      parameters[k] = &maps[nextMap++];
    loaded.module->launch(i, *grids[i], std::span(parameters).first(count), memory, stream);
  }
}

} // namespace tilec
