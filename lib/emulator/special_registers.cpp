#include "emulator/cta.h"
#include "emulator/decoder.h"

namespace tilec::emulator {
namespace {

template <uint32_t Value>
uint32_t constant(const Warp &, unsigned) {
  return Value;
}

template <unsigned Axis>
uint32_t blockIndex(const Warp &warp, unsigned) {
  return warp.cta.position[Axis];
}

template <unsigned Axis>
uint32_t gridExtent(const Warp &warp, unsigned) {
  return warp.cta.launch.options.grid[Axis];
}

} // namespace

decltype(Preset::special) findSpecialRegister(std::string_view name) {
  // Blocks are one-dimensional, and each is a cluster of its own.
  static const std::unordered_map<std::string_view, decltype(Preset::special)> registers = {
      {"%tid.x", [](const Warp &warp, unsigned lane) { return warp.index * warpSize + lane; }},
      {"%tid.y", constant<0>},
      {"%tid.z", constant<0>},
      {"%ntid.x", [](const Warp &warp, unsigned) { return warp.cta.launch.options.threads; }},
      {"%ntid.y", constant<1>},
      {"%ntid.z", constant<1>},
      {"%ctaid.x", blockIndex<0>},
      {"%ctaid.y", blockIndex<1>},
      {"%ctaid.z", blockIndex<2>},
      {"%nctaid.x", gridExtent<0>},
      {"%nctaid.y", gridExtent<1>},
      {"%nctaid.z", gridExtent<2>},
      {"%clusterid.x", blockIndex<0>},
      {"%clusterid.y", blockIndex<1>},
      {"%clusterid.z", blockIndex<2>},
      {"%cluster_ctarank", constant<0>},
      {"%cluster_nctarank", constant<1>},
      {"%warpid", [](const Warp &warp, unsigned) { return warp.index; }},
      {"%laneid", [](const Warp &, unsigned lane) { return lane; }},
      {"%lanemask_eq", [](const Warp &, unsigned lane) { return 1U << lane; }},
      {"%lanemask_lt", [](const Warp &, unsigned lane) { return (1U << lane) - 1; }},
      {"%lanemask_le", [](const Warp &, unsigned lane) { return (2U << lane) - 1; }},
      {"%lanemask_gt", [](const Warp &, unsigned lane) { return ~1U << lane; }},
      {"%lanemask_ge", [](const Warp &, unsigned lane) { return ~0U << lane; }},
      {"%dynamic_smem_size",
       [](const Warp &warp, unsigned) { return warp.cta.launch.options.dynamicSharedBytes; }},
      {"WARP_SZ", constant<warpSize>}};
  auto found = registers.find(name);
  return found == registers.end() ? nullptr : found->second;
}

} // namespace tilec::emulator
