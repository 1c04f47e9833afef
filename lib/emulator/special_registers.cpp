#include "emulator/cluster.h"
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

template <unsigned Axis>
uint32_t clusterExtent(const Warp &warp, unsigned) {
  return warp.cta.launch.clusterShape[Axis];
}

template <unsigned Axis>
uint32_t indexInCluster(const Warp &warp, unsigned) {
  return warp.cta.position[Axis] % warp.cta.launch.clusterShape[Axis];
}

template <unsigned Axis>
uint32_t clusterIndex(const Warp &warp, unsigned) {
  return warp.cta.position[Axis] / warp.cta.launch.clusterShape[Axis];
}

template <unsigned Axis>
uint32_t clusterCount(const Warp &warp, unsigned) {
  return warp.cta.launch.clusters()[Axis];
}

} // namespace

decltype(Preset::special) findSpecialRegister(std::string_view name) {
  // Blocks are one-dimensional.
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
      {"%clusterid.x", clusterIndex<0>},
      {"%clusterid.y", clusterIndex<1>},
      {"%clusterid.z", clusterIndex<2>},
      {"%nclusterid.x", clusterCount<0>},
      {"%nclusterid.y", clusterCount<1>},
      {"%nclusterid.z", clusterCount<2>},
      {"%cluster_ctaid.x", indexInCluster<0>},
      {"%cluster_ctaid.y", indexInCluster<1>},
      {"%cluster_ctaid.z", indexInCluster<2>},
      {"%cluster_nctaid.x", clusterExtent<0>},
      {"%cluster_nctaid.y", clusterExtent<1>},
      {"%cluster_nctaid.z", clusterExtent<2>},
      {"%cluster_ctarank", [](const Warp &warp, unsigned) { return warp.cta.rank; }},
      {"%cluster_nctarank", [](const Warp &warp, unsigned) { return warp.cluster.size; }},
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
