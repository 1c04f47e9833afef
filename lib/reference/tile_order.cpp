#include "reference/tile_order.h"

#include <algorithm>

namespace tilec::reference {

void TileOrder::startLaunch(bool hasOrderedAtomics) {
  isOrdered = hasOrderedAtomics;
  firstOfLaunch = entries.size();
  releases = {};
  now = {};
}

void TileOrder::moveTo(Moment moment) {
  now = moment;
  added.clear();
}

void TileOrder::startTile() {
  moveTo({now.tile + 1});
  cleared = none;
  acquired.clear();
  followed.clear();
}

void TileOrder::release() {
  lastRelease = releases.add(now, std::move(acquired));
  acquired = {lastRelease};
  moveTo({now.tile, now.releases + 1});
}

void TileOrder::acquire(uint64_t location) {
  if (std::optional<Releases<Moment>::Id> release = releases.at(location))
    acquired.push_back(*release);
}

TileOrder::Accesses TileOrder::add(Accesses earlier) {
  // With no order between tiles, whoever races with a later access races with the first one too.
  if (earlier < firstOfLaunch)
    earlier = none;
  else if (!isOrdered || entries[earlier].moment == now)
    return earlier;
  auto [found, isNew] = added.try_emplace(earlier, entries.size());
  if (isNew)
    entries.push_back({now, earlier});
  return found->second;
}

bool TileOrder::follows(Moment moment) {
  auto isKnown = [&] { return followed.lookup(moment.tile) > moment.releases; };
  return moment.tile == now.tile || isKnown() || releases.any(acquired, [&](Moment covered) {
    int64_t &count = followed[covered.tile];
    count = std::max(count, covered.releases + 1);
    return isKnown();
  });
}

std::optional<int64_t> TileOrder::rivalAmong(Accesses accesses) {
  if (accesses < firstOfLaunch)
    return std::nullopt;
  for (Accesses rest = accesses; rest != none && rest != cleared; rest = entries[rest].rest)
    if (!follows(entries[rest].moment))
      return entries[rest].moment.tile;
  cleared = accesses;
  return std::nullopt;
}

} // namespace tilec::reference
