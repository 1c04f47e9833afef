// Which accesses by other tiles of the grid the current tile is sure to come after.
#pragma once

#include "base/releases.h"

#include <llvm/ADT/DenseMap.h>

namespace tilec::reference {

class TileOrder {
public:
  /// A set of accesses to one element. Elements that have had the same ones share it.
  using Accesses = uint32_t;
  static constexpr Accesses none = 0;

  /// Every earlier access is over, and so races with nothing.
  void startLaunch(bool hasOrderedAtomics);
  void startTile();
  bool hasOrderedAtomics() const { return isOrdered; }
  /// The current tile's number in its launch.
  int64_t tile() const { return now.tile; }

  /// Makes a release of all that the tile has done so far, for `publish` to put at locations.
  void release();
  void publish(uint64_t location) { releases.attach(lastRelease, location); }
  void acquire(uint64_t location);

  /// `earlier`, and an access that is made now.
  Accesses add(Accesses earlier);
  /// A tile that made one of the accesses, and that the current one is not ordered after.
  std::optional<int64_t> rivalAmong(Accesses accesses);

private:
  struct Moment {
    int64_t tile = -1;
    /// How many releases the tile has made before it.
    int64_t releases = 0;
    bool operator==(const Moment &) const = default;
  };
  struct Entry {
    Moment moment;
    Accesses rest = none;
  };

  bool follows(Moment moment);
  void moveTo(Moment moment);

  bool isOrdered = false;
  Moment now;
  /// The sets, as linked lists. Those below `firstOfLaunch` count as empty.
  std::vector<Entry> entries{1};
  Accesses firstOfLaunch = 1;
  /// What `add` has given at this moment.
  llvm::DenseMap<Accesses, Accesses> added;
  /// The last set in which the tile found no rival.
  Accesses cleared = none;

  Releases<Moment> releases;
  Releases<Moment>::Id lastRelease = 0;
  std::vector<Releases<Moment>::Id> acquired;
  /// For other tiles, how many of their releases the current one has been found to follow.
  llvm::DenseMap<int64_t, int64_t> followed;
};

} // namespace tilec::reference
