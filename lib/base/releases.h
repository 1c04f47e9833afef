// The order that releases and acquires make between the tiles of a grid, for the reference
// evaluator and the emulator. Both run those tiles one after another.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace tilec {

/// A `Cover` says which of its maker's own accesses a release covers. Whoever acquires the release
/// comes after those, and after all that its maker had acquired.
template <typename Cover>
class Releases {
public:
  using Id = size_t;

  Id add(Cover cover, std::vector<Id> acquired) {
    nodes.push_back({std::move(cover), std::move(acquired)});
    return nodes.size() - 1;
  }

  /// Atomics hand a location's releases on, so an acquire there gets this and all the earlier ones.
  void attach(Id release, uint64_t location) {
    auto [found, isFirst] = latest.try_emplace(location, release);
    if (isFirst)
      return;
    nodes.push_back({std::nullopt, {release, found->second}});
    found->second = nodes.size() - 1;
  }

  /// What an acquire at `location` gets.
  std::optional<Id> at(uint64_t location) const {
    auto found = latest.find(location);
    return found == latest.end() ? std::nullopt : std::optional(found->second);
  }

  /// Whether `holds` is true of a cover that has been `acquired`, at first hand or through others.
  template <typename Predicate>
  bool any(std::vector<Id> acquired, Predicate holds) {
    ++searches;
    for (size_t next = 0; next < acquired.size(); ++next) {
      Node &node = nodes[acquired[next]];
      if (node.lastSearch == searches)
        continue;
      node.lastSearch = searches;
      if (node.cover && holds(*node.cover))
        return true;
      acquired.insert(acquired.end(), node.earlier.begin(), node.earlier.end());
    }
    return false;
  }

private:
  struct Node {
    std::optional<Cover> cover;
    std::vector<Id> earlier;
    uint64_t lastSearch = 0;
  };

  std::vector<Node> nodes;
  std::unordered_map<uint64_t, Id> latest;
  uint64_t searches = 0;
};

} // namespace tilec
