// Memory that remembers who touched it, and so finds races and reads of what was never written.
#pragma once

#include "emulator/grid_order.h"

namespace tilec::emulator {

/// The last write to a granule of memory.
struct LastWrite {
  Stamp stamp;
  /// Warps of the same CTA that stored the same value without synchronising. Each may read it back.
  uint32_t replicas = 0;

  bool visibleTo(const Access &access) const {
    return access.knows(stamp) || (replicas & bitOf(access));
  }
  void addReplica(const Access &access) {
    if (access.stamp.stream() == Threads)
      replicas |= bitOf(access);
  }
  uint32_t bitOf(const Access &access) const {
    return uint32_t(access.rank() == stamp.rank()) << access.warp % maxWarps;
  }
};

/// Shared or tensor memory. Callers check bounds, and access whole granules.
class CheckedMemory {
public:
  /// It belongs to the CTA of `rank`. `nameOf` turns an address into words for a message.
  CheckedMemory(const Kernel &kernel, unsigned rank, uint32_t granule,
                std::string (*nameOf)(uint32_t))
      : kernel(kernel), rank(rank), granuleShift(std::countr_zero(granule)), nameOf(nameOf) {}

  /// Grows to at least `size` bytes; new ones are unwritten.
  void reserve(uint32_t size);
  /// Makes a range unwritten.
  void forget(uint32_t address, uint32_t size);

  const std::byte *read(const Access &access, uint32_t address, uint32_t size);
  void write(const Access &access, uint32_t address, uint32_t size, const void *value);
  /// Faults unless every earlier access to the range happens before `access`.
  void checkIdle(const Access &access, uint32_t address, uint32_t size) const;

private:
  struct Granule {
    LastWrite write;
    /// By stream, the CTA's own warps that have read since.
    std::array<uint32_t, readingStreams> readers{};
  };

  /// Whether a read is noted in `readers` and `reads`, or else in `otherReads`.
  bool isOwn(const Stamp &read) const {
    return read.rank() == rank && read.stream() < readingStreams;
  }
  void noteReads(const Stamp &read, uint32_t first, uint32_t end);
  std::string nameFor(const Access &access, uint32_t index) const;
  void checkReader(const Access &access, uint32_t index, const Stamp &reader) const;
  void checkLastWrite(const Access &access, uint32_t index, std::string_view verb) const;
  void checkReaders(const Access &access, uint32_t index) const;

  const Kernel &kernel;
  unsigned rank;
  unsigned granuleShift;
  std::string (*nameOf)(uint32_t);
  std::vector<std::byte> bytes;
  std::vector<Granule> granules;
  /// By agent and granule, the last read. Valid only where `readers` says so.
  std::array<std::vector<Stamp>, readingStreams * maxWarps> reads;
  /// By granule, each other agent's last read since the write. It reaches only as far as they have.
  std::vector<std::vector<Stamp>> otherReads;
};

/// The launch's buffers, as one cluster sees them. Only stores are remembered, which keeps loads
/// cheap: a load and a store that race are found under the schedules that run the store first.
class GlobalMemory {
public:
  GlobalMemory(const Kernel &kernel, std::span<const std::span<std::byte>> regions);

  /// Forgets the stores of the previous cluster, except in `gridOrder`.
  void startCluster(uint64_t index);
  /// Checks bounds alone.
  std::byte *locate(uint64_t address, uint64_t size);
  /// Whether one buffer holds both bytes.
  bool holdsBoth(uint64_t first, uint64_t second) const;
  const std::byte *read(const Access &access, uint64_t address, uint32_t size);
  void write(const Access &access, uint64_t address, uint32_t size, const void *value);
  /// For an atomic update, which the caller makes: other clusters run at the same time.
  std::byte *modify(const Access &access, uint64_t address, uint32_t size);

  /// It is used only if the kernel `ordersGrid`.
  GridOrder gridOrder;

private:
  struct Buffer {
    std::span<std::byte> bytes;
    /// By this cluster, and by any.
    bool written = false, everWritten = false;

    uint64_t begin() const { return reinterpret_cast<uintptr_t>(bytes.data()); }
    bool holds(uint64_t address, uint64_t size) const {
      return size <= bytes.size() && address - begin() <= bytes.size() - size;
    }
  };

  static constexpr uint64_t pageBytes = 128;

  [[noreturn]] void failOutOfBounds(uint64_t address, uint64_t size) const;
  [[noreturn]] void failRace(const Access &access, std::string_view verb, uint64_t address,
                             const Stamp &earlier) const;
  void checkEarlierClusters(const Access &access, std::string_view verb, uint64_t address,
                            uint32_t size);
  std::string nameOf(uint64_t address) const;
  /// Null if the page has no stores and `create` is not set.
  LastWrite *lastWrite(uint64_t address, bool create);

  const Kernel &kernel;
  unsigned granuleShift;
  std::vector<Buffer> buffers;
  /// The buffer that the last access fell in.
  size_t recent = 0;
  /// Where in `writes` each page's granules begin.
  std::unordered_map<uint64_t, size_t> pages;
  std::pair<uint64_t, size_t> recentPage{};
  std::vector<LastWrite> writes;
};

} // namespace tilec::emulator
