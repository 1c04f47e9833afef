#include "emulator/cluster.h"

#include <algorithm>

namespace tilec::emulator {

Extents Launch::clusters() const {
  const Extents &grid = options.grid;
  return {grid[0] / clusterShape[0], grid[1] / clusterShape[1], grid[2] / clusterShape[2]};
}

Extents positionIn(const Extents &box, uint64_t index) {
  return {uint32_t(index % box[0]), uint32_t(index / box[0] % box[1]),
          uint32_t(index / box[0] / box[1])};
}

Cluster::Cluster(const Launch &launch)
    : launch(launch), size(volumeOf(launch.clusterShape)), global(launch.kernel, launch.memory) {
  for (unsigned rank = 0; rank < size; ++rank)
    for (Warp &warp : ctas.emplace_back(*this, rank).warps)
      warps.push_back(&warp);
}

Cta &Cluster::ctaOfRank(uint64_t rank) {
  if (rank >= size)
    fail("there is no CTA of rank ", rank, " in a cluster of ", size);
  return ctas[rank];
}

SetBits Cluster::ranksOf(uint16_t mask) const {
  if (mask == 0 || mask >> size != 0)
    fail("the multicast mask ", hex(mask), " must name some of the cluster's ", size,
         " CTAs, and no others");
  return {mask};
}

// SplitMix64. The standard distributions differ between libraries, and a seed must not.
uint64_t Cluster::random() {
  uint64_t bits = randomState += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

Extents Cluster::firstCtaOf(uint64_t index) const {
  Extents position = positionIn(launch.clusters(), index);
  std::ranges::transform(position, launch.clusterShape, position.begin(), std::multiplies());
  return position;
}

void Cluster::start(uint64_t index) {
  randomState = launch.options.seed;
  randomState = random() ^ index;
  now = accesses = rounds = 0;
  mayCancel = true;
  completions.clear();
  pairEntropy.clear();
  descriptors.clear();
  fences = arrived = opened = {};
  global.startCluster(index);
  for (Cta &cta : ctas) {
    Extents position = positionIn(launch.clusterShape, cta.rank);
    std::ranges::transform(position, firstCtaOf(index), position.begin(), std::plus());
    cta.start(position);
  }
}

void Cluster::run(uint64_t first, uint64_t end) {
  for (uint64_t index = first; index < end; ++index)
    notStarted.push_back(index);
  while (!notStarted.empty()) {
    start(notStarted.front());
    notStarted.pop_front();
    runToEnd();
  }
}

std::optional<Extents> Cluster::cancelAnother() {
  mayCancel = mayCancel && !notStarted.empty() && random() % 8 != 0;
  if (!mayCancel)
    return std::nullopt;
  auto chosen = notStarted.begin() + random() % notStarted.size();
  Extents position = firstCtaOf(*chosen);
  notStarted.erase(chosen);
  return position;
}

Warp *Cluster::pickWarp() {
  size_t first = random() % warps.size();
  for (size_t i = 0; i < warps.size(); ++i)
    if (Warp *warp = warps[(first + i) % warps.size()]; warp->runnable())
      return warp;
  return nullptr;
}

void Cluster::runToEnd() {
  for (size_t running = warps.size(); running > 0;) {
    if (launch.isCancelled.load(std::memory_order_relaxed))
      fail("the launch was interrupted");
    while (!completions.empty() && completions.begin()->first <= now)
      completeNext();
    Warp *warp = pickWarp();
    if (!warp && completions.empty())
      reportDeadlock();
    if (!warp) {
      completeNext();
      continue;
    }
    // Short turns interleave finely; long ones let a warp run far ahead of the others.
    now += warp->run(uint64_t(1) << random() % 12);
    if (warp->finished()) {
      --running;
      warp->cta.retireWarp();
      openIfFull();
    } else if ((now + accesses) / size > launch.options.stepLimit) {
      warp->report(concat("the kernel seems endless: this CTA has taken more than ",
                          launch.options.stepLimit, " steps"));
    }
  }
}

uint64_t Cluster::completeLater(std::function<void()> completion, uint64_t notBefore) {
  uint64_t due = std::max(notBefore, now + (uint64_t(1) << random() % 14));
  completions.emplace(due, std::move(completion));
  return due;
}

void Cluster::completeNext() {
  completions.extract(completions.begin()).mapped()();
  ++events;
}

void Cluster::arrive(Warp &warp) {
  if (warp.awaitedRound)
    fail("the warp arrives at the cluster's barrier again without having waited at it");
  warp.awaitedRound = rounds;
  warp.release(arrived);
  openIfFull();
}

void Cluster::wait(Warp &warp) {
  if (!warp.awaitedRound)
    fail("deadlock: the warp waits at the cluster's barrier without having arrived at it");
  if (warp.awaitedRound == rounds)
    return warp.stall();
  warp.awaitedRound.reset();
  warp.known.clock.join(opened);
  warp.synchronizeLanes();
}

void Cluster::openIfFull() {
  auto hasArrived = [&](const Warp *warp) { return warp->awaitedRound == rounds; };
  auto isAwaited = [&](const Warp *warp) { return !warp->finished() && !hasArrived(warp); };
  if (std::ranges::any_of(warps, isAwaited) || std::ranges::none_of(warps, hasArrived))
    return;
  // The barrier has waited for each of the other warps to exit.
  for (const Warp *warp : warps)
    if (!hasArrived(warp))
      arrived.join(warp->known.clock);
  opened = arrived;
  ++rounds;
  ++events;
}

void Cluster::reportDeadlock() const {
  std::string text = "deadlock: no warp can go on";
  for (const Cta &cta : ctas) {
    if (size > 1)
      text += concat("\n rank ", cta.rank, cta.hasExited() ? " has exited" : ":");
    for (const Warp &warp : cta.warps)
      if (!warp.finished())
        text += "\n  " + warp.describeWait();
    if (!cta.hasExited())
      text += cta.mbarriers.describe();
  }
  if (launch.kernel.ordersGrid)
    text +=
        "\n  every earlier CTA has finished, and a later one need not start until this one ends";
  (*std::ranges::find_if_not(warps, &Warp::finished))->report(text);
}

} // namespace tilec::emulator
