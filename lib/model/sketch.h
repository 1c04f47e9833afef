// What a traced kernel does, in as much detail as its time depends on, for any sizes and any
// config. Lowering a kernel takes a tenth of a second, and a search tries thousands of configs, so
// the cost model works on this instead.
#pragma once

#include "base/signature.h"

#include <algorithm>

namespace tilec::model {

/// A number of elements: a constant times some of the blocks.
struct Extent {
  double fixed = 1;
  std::vector<int> blocks = {};
  /// Whether it runs along an axis of which each CTA of a cluster holds a part.
  bool isDivided = false;
  auto operator<=>(const Extent &) const = default;
};

/// A place in `Sketch::extents`.
using ExtentId = int;

struct Access {
  /// A place in `Sketch::tensorElements`.
  int tensor;
  /// The whole tile, and its elements that are neighbours in memory.
  ExtentId tile, run;
  int elementBytes;
  bool writes, isAtomic, isIndexed;
  /// Whether dots alone use the tile, as it is loaded.
  bool isOperand;
  /// Whether its address can be worked out for a later iteration.
  bool isPrefetchable;
  /// How many loads in its own loop must end, one after another, before it can start.
  int indirections;
  /// A bit for each axis of the grid along which its address changes.
  uint64_t axes;
};

struct Dot {
  ExtentId batch, rows, columns, depth;
  /// Of the operands as tensor cores take them. 0 if those cannot.
  int bits;
  /// Three for the x3 precisions.
  int products;
  /// Whether its operands are f32, which pass through registers to be rounded or split.
  bool isWide;
  bool isScaled, isFp8;
  bool isLhsLoaded, isRhsLoaded;
  /// Whether nothing but the next iteration's dot waits for its result.
  bool accumulates;
};

/// Pointwise ops on tiles of one size, counted for one element.
struct Arithmetic {
  ExtentId tile;
  double instructions = 0, specialFunctions = 0;
};

/// An op that combines the elements along an axis.
struct Exchange {
  enum class Kind { Reduction, Scan, Sort };
  Kind kind;
  /// `kept` is the length of the axis that a sort gives, which is less for a top-k.
  ExtentId tile, axis, kept;
  /// The axes that follow it.
  ExtentId inner;
};

/// Tiles that are needed at the same time, each with the registers that an element takes.
using LiveTiles = std::vector<std::pair<ExtentId, double>>;

struct Loop {
  /// A place in the same list. It is -1 for the grid.
  int parent = -1;
  /// The iterations along each axis. A condition counts 0 or 1.
  std::vector<Expression> counts = {};
  /// The place of its first axis's tile number in `Sketch::names`.
  int firstId = 0;
  bool canPrefetch = false;
  /// Whether the CTAs of a cluster can each take some of its iterations.
  bool isDivisible = false;
  /// The tiles that it carries.
  std::vector<ExtentId> carried = {};

  // What its body does, besides the loops in it.
  std::vector<Access> accesses = {};
  std::vector<Dot> dots = {};
  std::vector<Arithmetic> arithmetic = {};
  std::vector<Exchange> exchanges = {};
};

struct Body {
  bool has(Exchange::Kind kind) const {
    return std::ranges::any_of(loops, [&](const Loop &loop) {
      return std::ranges::count(loop.exchanges, kind, &Exchange::kind) > 0;
    });
  }

  /// The grid comes first, and each loop before those in it.
  std::vector<Loop> loops;
  std::vector<LiveTiles> peaks;
};

struct Launch {
  /// What the config's `launches` calls it.
  std::string name;
  Body body;
  /// For a launch with a rolled axis, the body that it has if a cluster holds that axis whole.
  std::optional<Body> held = {};
  /// The fewest CTAs that can hold it.
  int64_t leastHolders = 0;
  std::vector<int> blocks = {};
  /// The place of its entry in `loop_orders` and `l2_groupings`, if it has several axes.
  size_t orderEntry = 0;
  /// Whether its tiles have ordered atomics, or read what the launch writes.
  bool isOrdered = false, isInPlace = false;
  /// Whether neighbouring tiles load the same tiles in loops of the same length.
  bool sharesLoads = false;
  /// Whether the length of a loop comes from data, so that tiles may differ in ways not seen here.
  bool isJagged = false;
};

struct Block {
  /// Of the range that it tiles, if that is known before any tile runs.
  std::optional<Expression> length = {};
  /// The bounds of an `hl::blockSize`. A search keeps to them.
  int64_t least = 1, most = 1 << 14;
};

struct Tunable {
  std::string name;
  std::vector<int64_t> choices;
};

struct Sketch {
  int firstBlock() const { return static_cast<int>(signature.sizes.size()); }
  int firstTunable() const { return firstBlock() + static_cast<int>(blocks.size()); }
  int firstId() const { return firstTunable() + static_cast<int>(tunables.size()); }

  Signature signature;
  /// What its expressions read: the sizes, the blocks, the tunables, and the loops' tile numbers.
  std::vector<std::string> names = {};
  std::vector<Block> blocks = {};
  std::vector<Tunable> tunables = {};
  std::vector<Extent> extents = {};
  /// Of the arguments and the scratch.
  std::vector<Expression> tensorElements = {};
  std::vector<Launch> launches = {};
};

} // namespace tilec::model
