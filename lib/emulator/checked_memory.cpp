#include "emulator/checked_memory.h"

#include <algorithm>
#include <cstring>

namespace tilec::emulator {

void CheckedMemory::reserve(uint32_t size) {
  if (size <= bytes.size())
    return;
  bytes.resize(size);
  granules.resize((size >> granuleShift) + 1);
}

void CheckedMemory::forget(uint32_t address, uint32_t size) {
  size_t first = address >> granuleShift, end = (address + size) >> granuleShift;
  std::fill(granules.begin() + first, granules.begin() + end, Granule());
  for (size_t i = first; i < std::min(end, otherReads.size()); ++i)
    otherReads[i].clear();
}

inline void CheckedMemory::noteReads(const Stamp &read, uint32_t first, uint32_t end) {
  if (isOwn(read)) [[likely]] {
    std::vector<Stamp> &mine = reads[read.agent % agentsPerCta];
    if (mine.size() < granules.size())
      mine.resize(granules.size());
    for (uint32_t i = first; i < end; ++i) {
      granules[i].readers[read.stream()] |= 1U << read.warpIndex();
      mine[i] = read;
    }
    return;
  }
  if (otherReads.size() < end)
    otherReads.resize(end);
  for (uint32_t i = first; i < end; ++i) {
    auto found = std::ranges::find(otherReads[i], read.agent, &Stamp::agent);
    if (found == otherReads[i].end())
      otherReads[i].push_back(read);
    else
      *found = read;
  }
}

std::string CheckedMemory::nameFor(const Access &access, uint32_t index) const {
  return nameOf(index << granuleShift) + (access.rank() == rank ? "" : concat(" of rank ", rank));
}

void CheckedMemory::checkLastWrite(const Access &access, uint32_t index,
                                   std::string_view verb) const {
  const LastWrite &last = granules[index].write;
  if (!last.visibleTo(access))
    fail("race on ", nameFor(access, index), ": this ", verb, " is not ordered after the write by ",
         explain(last.stamp, kernel, access.rank()));
}

inline void CheckedMemory::checkReader(const Access &access, uint32_t index,
                                       const Stamp &reader) const {
  if (!access.knows(reader))
    fail("race on ", nameFor(access, index), ": this write is not ordered after the access by ",
         explain(reader, kernel, access.rank()));
  if (access.crossesProxies(reader, Drained))
    fail("race on ", nameFor(access, index), ": it was released while the load by ",
         describe(reader, kernel, access.rank()),
         " was in flight; use the value or execute fence.proxy.async before arriving");
}

void CheckedMemory::checkReaders(const Access &access, uint32_t index) const {
  for (unsigned stream = 0; stream < readingStreams; ++stream)
    for (unsigned warp : SetBits{granules[index].readers[stream]})
      checkReader(access, index, reads[agentOf(Stream(stream), warp)][index]);
  if (index < otherReads.size())
    for (const Stamp &reader : otherReads[index])
      checkReader(access, index, reader);
}

const std::byte *CheckedMemory::read(const Access &access, uint32_t address, uint32_t size) {
  uint32_t first = address >> granuleShift, end = (address + size) >> granuleShift;
  for (uint32_t i = first; i < end; ++i) {
    const Stamp &written = granules[i].write.stamp;
    // Neighbouring granules mostly come from one write, which needs checking only once.
    if (i > first &&
        std::memcmp(&granules[i].write, &granules[i - 1].write, sizeof(LastWrite)) == 0)
      continue;
    if (written.time == 0)
      fail("read of unwritten ", nameFor(access, i));
    if (!access.knows(written))
      checkLastWrite(access, i, "read");
    if (access.crossesProxies(written, Fenced))
      fail("missing proxy fence on ", nameFor(access, i),
           ": this asynchronous read follows the ordinary store by ",
           describe(written, kernel, access.rank()), " with no fence.proxy.async between them");
    if (access.crossesCtas(written))
      failUnpublished(nameFor(access, i), written, kernel);
  }
  // A warp's loads take effect in program order, so its lanes' later stores need no barrier.
  Stamp stamp = access.stamp;
  stamp.lane = wholeWarp;
  noteReads(stamp, first, end);
  return &bytes[address];
}

void CheckedMemory::write(const Access &access, uint32_t address, uint32_t size,
                          const void *value) {
  const Stamp &stamp = access.stamp;
  for (uint32_t offset = 0; offset < size; offset += 1U << granuleShift) {
    uint32_t index = (address + offset) >> granuleShift;
    Granule &granule = granules[index];
    bool ordered = access.knows(granule.write.stamp);
    if (!ordered && stamp.stream() <= Copies && granule.write.stamp.stream() == stamp.stream() &&
        std::memcmp(&bytes[address + offset], static_cast<const std::byte *>(value) + offset,
                    1U << granuleShift) == 0) {
      // Harmless, but the next write must wait for this one as it would for a read.
      granule.write.addReplica(access);
      noteReads(stamp, index, index + 1);
      continue;
    }
    if (!ordered)
      checkLastWrite(access, index, "write");
    bool hasOtherReads = index < otherReads.size() && !otherReads[index].empty();
    if (hasOtherReads || granule.readers != decltype(granule.readers){})
      checkReaders(access, index);
    if (hasOtherReads)
      otherReads[index].clear();
    granule = {{stamp}};
  }
  std::memcpy(&bytes[address], value, size);
}

void CheckedMemory::checkIdle(const Access &access, uint32_t address, uint32_t size) const {
  for (uint32_t i = address >> granuleShift; i < (address + size) >> granuleShift; ++i) {
    checkLastWrite(access, i, "release");
    checkReaders(access, i);
  }
}

GlobalMemory::GlobalMemory(const Kernel &kernel, std::span<const std::span<std::byte>> regions)
    : gridOrder(kernel), kernel(kernel), granuleShift(std::countr_zero(kernel.globalGranule)) {
  for (std::span<std::byte> region : regions)
    buffers.push_back({region});
}

void GlobalMemory::startCluster(uint64_t index) {
  gridOrder.startCluster(index);
  for (Buffer &buffer : buffers)
    buffer.written = false;
  pages.clear();
  writes.clear();
  recentPage = {};
}

void GlobalMemory::failOutOfBounds(uint64_t address, uint64_t size) const {
  auto distance = [&](const Buffer &buffer) {
    return address < buffer.begin()
               ? buffer.begin() - address
               : address - std::min(address, buffer.begin() + buffer.bytes.size());
  };
  std::string where;
  if (auto nearest = std::ranges::min_element(buffers, {}, distance); nearest != buffers.end())
    where = concat(", which is offset ", int64_t(address - nearest->begin()), " of buffer ",
                   nearest - buffers.begin(), " (", nearest->bytes.size(), " bytes)");
  fail("out-of-bounds access to ", size, " bytes of global memory at ", hex(address), where);
}

std::string GlobalMemory::nameOf(uint64_t address) const {
  return concat("global memory at offset ", address - buffers[recent].begin(), " of buffer ",
                recent);
}

void GlobalMemory::failRace(const Access &access, std::string_view verb, uint64_t address,
                            const Stamp &earlier) const {
  fail("race on ", nameOf(address), ": this ", verb, " is not ordered after the write by ",
       explain(earlier, kernel, access.rank()));
}

void GlobalMemory::checkEarlierClusters(const Access &access, std::string_view verb,
                                        uint64_t address, uint32_t size) {
  for (uint64_t at = address >> granuleShift << granuleShift; at < address + size;
       at += 1U << granuleShift)
    if (std::optional<std::string> writer = gridOrder.unorderedWrite(access, at))
      fail("race on ", nameOf(at), ": this ", verb, " is not ordered after the write by ", *writer);
}

std::byte *GlobalMemory::locate(uint64_t address, uint64_t size) {
  if (recent >= buffers.size() || !buffers[recent].holds(address, size)) {
    recent = 0;
    while (recent < buffers.size() && !buffers[recent].holds(address, size))
      ++recent;
    if (recent == buffers.size())
      failOutOfBounds(address, size);
  }
  return buffers[recent].bytes.data() + (address - buffers[recent].begin());
}

bool GlobalMemory::holdsBoth(uint64_t first, uint64_t second) const {
  return std::ranges::any_of(buffers, [&](const Buffer &buffer) {
    return buffer.holds(first, 1) && buffer.holds(second, 1);
  });
}

LastWrite *GlobalMemory::lastWrite(uint64_t address, bool create) {
  uint64_t page = address / pageBytes;
  if (page != recentPage.first) {
    auto found = pages.find(page);
    if (found == pages.end()) {
      if (!create)
        return nullptr;
      found = pages.emplace(page, writes.size()).first;
      writes.resize(writes.size() + (pageBytes >> granuleShift));
    }
    recentPage = *found;
  }
  return &writes[recentPage.second + (address % pageBytes >> granuleShift)];
}

static void checkNotEarly(const Access &access) {
  if (access.early)
    fail("race with the kernel before: the launch overlaps it, and this access to global memory "
         "comes before griddepcontrol.wait");
}

const std::byte *GlobalMemory::read(const Access &access, uint64_t address, uint32_t size) {
  checkNotEarly(access);
  const std::byte *data = locate(address, size);
  if (kernel.ordersGrid && buffers[recent].everWritten)
    checkEarlierClusters(access, "read", address, size);
  if (!buffers[recent].written)
    return data;
  // An aligned access never crosses a page.
  if (const LastWrite *last = lastWrite(address, false))
    for (uint32_t offset = 0; offset < size; offset += 1U << granuleShift, ++last) {
      if (!last->visibleTo(access))
        failRace(access, "read", address + offset, last->stamp);
      if (access.crossesCtas(last->stamp))
        failUnpublished(nameOf(address + offset), last->stamp, kernel);
    }
  return data;
}

void GlobalMemory::write(const Access &access, uint64_t address, uint32_t size, const void *value) {
  checkNotEarly(access);
  std::byte *data = locate(address, size);
  if (kernel.ordersGrid) {
    if (std::memcmp(data, value, size) != 0)
      checkEarlierClusters(access, "write", address, size);
    for (uint32_t offset = 0; offset < size; offset += 1U << granuleShift)
      gridOrder.noteWrite(access, address + offset);
  }
  buffers[recent].written = buffers[recent].everWritten = true;
  LastWrite *last = lastWrite(address, true);
  for (uint32_t offset = 0; offset < size; offset += 1U << granuleShift, ++last) {
    if (access.knows(last->stamp))
      *last = {access.stamp};
    else if (std::memcmp(data + offset, static_cast<const std::byte *>(value) + offset,
                         1U << granuleShift) == 0)
      last->addReplica(access);
    else
      failRace(access, "write", address + offset, last->stamp);
  }
  std::memcpy(data, value, size);
}

std::byte *GlobalMemory::modify(const Access &access, uint64_t address, uint32_t size) {
  read(access, address, size);
  buffers[recent].written = true;
  std::fill_n(lastWrite(address, true), size >> granuleShift, LastWrite{access.stamp});
  return locate(address, size);
}

} // namespace tilec::emulator
