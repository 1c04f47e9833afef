#include "model/traffic.h"

#include <algorithm>

namespace tilec::model {

namespace {
/// What one tile of the grid touches of one tensor.
struct Use {
  int tensor;
  uint64_t axes;
  bool writes;
  /// Several accesses in one loop overlap or lie side by side, but each loop is another pass.
  const Loop *loop;
  double bytes, tensorBytes;
  /// The share of its bytes that no neighbouring tile has too, as far as the tensor's size shows.
  double fresh = 1;
};
} // namespace

static std::vector<Use> usesIn(const Body &body, const Geometry &geometry, double parts) {
  std::vector<Use> uses;
  for (size_t i = 0; i < body.loops.size(); ++i) {
    for (const Access &access : body.loops[i].accesses) {
      auto same = std::ranges::find_if(uses, [&](const Use &use) {
        return use.tensor == access.tensor && use.axes == access.axes &&
               use.writes == access.writes && use.loop == &body.loops[i];
      });
      const double tensorBytes = geometry.tensorElements[access.tensor] * access.elementBytes;
      Use &use = same != uses.end()
                     ? *same
                     : uses.emplace_back(Use{access.tensor, access.axes, access.writes,
                                             &body.loops[i], 0, tensorBytes});
      use.bytes += geometry.valid[access.tile] * access.elementBytes * geometry.loops[i].most *
                   (body.loops[i].isDivisible || body.loops.size() == 1 ? parts : 1);
    }
  }
  return uses;
}

/// How far a run of consecutive tiles reaches along each axis of the grid.
static std::vector<double> reachOf(double tiles, const std::vector<double> &grid,
                                   const LaunchChoice &choice) {
  auto axisAt = [&](size_t place) {
    return choice.order.empty() ? grid.size() - 1 - place : choice.order[place];
  };
  std::vector<double> reach(grid.size(), 1);
  auto extend = [&](size_t place, double limit) {
    double &along = reach[axisAt(place)];
    const double factor = std::clamp(tiles, 1.0, std::min(limit, grid[axisAt(place)]) / along);
    along *= factor;
    tiles /= factor;
  };
  if (choice.band > 1 && grid.size() > 1) {
    extend(0, choice.band);
    extend(1, grid[axisAt(1)]);
  }
  for (size_t place = 0; place < grid.size(); ++place)
    extend(place, grid[axisAt(place)]);
  return reach;
}

static double bytesWithin(const std::vector<double> &reach, const Use &use) {
  double bytes = use.bytes;
  for (size_t axis = 0; axis < reach.size(); ++axis)
    bytes *= use.axes >> axis & 1 ? reach[axis] : 1;
  return std::min(std::max(bytes * use.fresh, use.bytes), use.tensorBytes);
}

double dramBytes(const Body &body, const Geometry &geometry, const LaunchChoice &choice,
                 double resident, double cacheBytes) {
  std::vector<Use> uses = usesIn(body, geometry, choice.reduces ? choice.cluster : 1);
  for (Use &use : uses) {
    double all = use.bytes;
    for (size_t axis = 0; axis < geometry.grid.size(); ++axis)
      all *= use.axes >> axis & 1 ? geometry.grid[axis] : 1;
    use.fresh = all > use.tensorBytes ? use.tensorBytes / all : 1;
  }
  // Each pass over a tensor counts, unless the first leaves it in the cache for the others.
  auto footprint = [&](double tiles, bool countsPasses) {
    const std::vector<double> reach = reachOf(tiles, geometry.grid, choice);
    double total = 0;
    for (size_t i = 0; i < uses.size(); ++i) {
      double before = 0;
      for (size_t j = 0; j < i && !countsPasses; ++j)
        if (uses[j].tensor == uses[i].tensor && uses[j].writes == uses[i].writes)
          before = std::max(before, bytesWithin(reach, uses[j]));
      total += std::max(bytesWithin(reach, uses[i]) - before, 0.0);
    }
    return total;
  };

  const double tiles = geometry.tiles();
  double window = std::min(resident, tiles), bytes = footprint(window, false);
  if (bytes > cacheBytes)
    return footprint(window, true) * tiles / window;
  // The window grows smoothly with the cache, so that no size is a cliff.
  while (window < tiles) {
    const double wider = std::min(4 * window, tiles), more = footprint(wider, false);
    if (more > cacheBytes) {
      const double share = (cacheBytes - bytes) / (more - bytes);
      return ((1 - share) * bytes / window + share * more / wider) * tiles;
    }
    window = wider;
    bytes = more;
  }
  return bytes;
}

std::optional<int> sharingAxis(const Body &body, const Geometry &geometry) {
  std::vector<double> shared(geometry.grid.size());
  for (size_t i = 1; i < body.loops.size(); ++i)
    for (const Access &access : body.loops[i].accesses)
      for (size_t axis = 0; axis < shared.size(); ++axis)
        if (!access.writes && !access.isIndexed && !(access.axes >> axis & 1))
          shared[axis] += geometry.padded[access.tile] * access.elementBytes;
  auto most = std::ranges::max_element(shared);
  return most != shared.end() && *most > 0 ? std::optional<int>(most - shared.begin())
                                           : std::nullopt;
}

} // namespace tilec::model
