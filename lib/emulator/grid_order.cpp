#include "emulator/grid_order.h"

#include "emulator/warp.h"

#include <algorithm>
#include <utility>

namespace tilec::emulator {

void GridOrder::startCluster(uint64_t index) {
  cluster = index;
  acquires.clear();
  fences.clear();
  observed.clear();
  followed.clear();
}

std::vector<GridOrder::Id> GridOrder::acquiredBefore(const Access &access) const {
  std::vector<Id> known;
  for (const auto &[stamp, release] : acquires)
    if (access.knows(stamp))
      known.push_back(release);
  return known;
}

std::optional<std::string> GridOrder::unorderedWrite(const Access &access, uint64_t address) {
  auto found = writes.find(address);
  if (found == writes.end())
    return std::nullopt;
  const Write &write = found->second;
  if (write.cluster == cluster || (write.stamp.atomic && access.stamp.atomic))
    return std::nullopt;
  uint32_t &time = followed[{access.warp, write.cluster, write.stamp.agent}];
  auto covers = [&](const Cover &cover) {
    if (cover.cluster == write.cluster)
      time = std::max(time, cover.clock[write.stamp.agent]);
    return write.stamp.time <= time;
  };
  if (write.stamp.time <= time || graph.any(acquiredBefore(access), covers))
    return std::nullopt;
  return concat(describe(write.stamp, kernel, write.stamp.rank()), " of CTA or cluster ",
                write.cluster,
                "; it needs a barrier and a release there, and an acquire and a barrier here");
}

void GridOrder::release(Warp &warp) {
  Cover cover{cluster, {}};
  warp.release(cover.clock);
  lastRelease = graph.add(std::move(cover), acquiredBefore(warp.access()));
}

void GridOrder::acquire(const Warp &warp, Id release) {
  // A loop that polls meets the same release again and again.
  auto isSame = [&](const std::pair<Stamp, Id> &earlier) {
    return earlier.first.agent == warp.agent && earlier.second == release;
  };
  if (std::ranges::none_of(acquires, isSame))
    acquires.emplace_back(warp.access().stamp, release);
}

void GridOrder::fence(Warp &warp) {
  for (Id release : std::exchange(observed[warp.agent], {}))
    acquire(warp, release);
  release(warp);
  fences[warp.agent] = lastRelease;
}

void GridOrder::noteAtomicWrite(const Warp &warp, uint64_t address, bool releases) {
  if (releases)
    graph.attach(lastRelease, address);
  else if (auto fence = fences.find(warp.agent); fence != fences.end())
    graph.attach(fence->second, address);
}

void GridOrder::noteAtomicRead(const Warp &warp, uint64_t address, bool acquires) {
  std::optional<Id> release = graph.at(address);
  if (release && acquires)
    acquire(warp, *release);
  else if (release)
    observed[warp.agent].push_back(*release);
}

} // namespace tilec::emulator
