#include "emulator/warp.h"

#include "emulator/cluster.h"

#include <algorithm>
#include <cstring>

namespace tilec::emulator {
namespace {

// A table, because baseline x86-64 cannot vectorise a shift by the lane number.
constexpr Lanes<LaneMask> laneBits = [] {
  Lanes<LaneMask> bits{};
  for (unsigned lane = 0; lane < warpSize; ++lane)
    bits[lane] = 1U << lane;
  return bits;
}();

} // namespace

Warp::Warp(Cta &cta, unsigned index)
    : cta(cta), cluster(cta.cluster), index(index), agent(agentOfWarp(cta.rank, index)),
      kernel(cta.kernel), rows(kernel.registerRows) {}

void Warp::start(LaneMask lanes) {
  // All ones is a NaN in every format, so a register that is used before it is set shows.
  std::memset(rows.data(), 0xff, rows.size() * sizeof(Row));
  local.assign(size_t(kernel.localBytes) * warpSize, std::byte(0xff));
  for (const Preset &preset : kernel.presets)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      write(preset.target, lane,
            preset.special           ? preset.special(*this, lane)
            : preset.isSharedAddress ? preset.literal + (cta.rank << rankShift)
                                     : preset.literal);
  producers.assign(kernel.tracksRegisters ? rows.size() : 0, {});
  alive = lanes;
  paths = {{0, lanes}};
  known.clock.times.assign(size_t(cluster.size) * agentsPerCta, 0);
  known.acrossLanes = {};
  awaitedRound.reset();
  timeOf(Threads) = 1;
  closedBatches = {};
  groups = {};
  early = cta.launch.options.overlaps;
  wgmmaFence = WgmmaFence::Needed;
  lastFailedPoll = lastPoll = {};
}

bool Warp::runnable() const {
  return !barrier && std::ranges::any_of(
                         paths, [&](const Path &path) { return path.stalledAt != cluster.events; });
}

// Running the path that is furthest behind lets it catch up with the others where branches join.
// If the code is laid out otherwise, a collective instruction still collects its lanes.
bool Warp::selectPath() {
  if (paths.size() > 1) {
    std::ranges::sort(paths, {}, &Path::pc);
    for (size_t i = paths.size() - 1; i > 0; --i)
      if (paths[i].pc == paths[i - 1].pc) {
        paths[i - 1] = {paths[i].pc, paths[i].lanes | paths[i - 1].lanes};
        paths.erase(paths.begin() + i);
      }
  }
  for (current = 0; current < paths.size(); ++current)
    if (paths[current].stalledAt != cluster.events)
      return true;
  return false;
}

uint64_t Warp::run(uint64_t budget) {
  uint64_t executed = 0;
  try {
    for (; executed < budget && !barrier && selectPath(); ++executed)
      step();
  } catch (const Fault &fault) {
    report(fault.what());
  }
  return executed;
}

void Warp::step() {
  Path &path = paths[current];
  pc = path.pc++;
  const Instruction &instruction = kernel.code[pc];
  LaneMask lanes = instruction.guard ? path.lanes & test(*instruction.guard) : path.lanes;
  if (lanes == 0)
    return;
  currentLane = std::countr_zero(lanes);
  if (instruction.members && lanes != allLanes && !awaitMembers(*instruction.members, lanes))
    return;
  if (kernel.tracksRegisters)
    followRegisters(instruction);
  instruction.action(*this, lanes);
}

bool Warp::awaitMembers(Register members, LaneMask lanes) {
  LaneMask needed = 0;
  for (unsigned lane : SetBits{lanes})
    needed |= read(members, lane) & alive;
  if (needed & ~paths[current].lanes) {
    stall();
    return false;
  }
  if (needed & ~lanes)
    fail("the guard keeps lanes ", hex(needed & ~lanes), " out of an instruction that needs them");
  return true;
}

void Warp::followRegisters(const Instruction &instruction) {
  Stamp inherited;
  for (uint32_t row : instruction.rowsRead) {
    const Stamp &producer = producers[row];
    if (producer.time == 0)
      continue;
    uint32_t &arrived = known.clock[producer.agent];
    if (instruction.isMove) {
      if (inherited.time == 0 || producer.time > arrived)
        inherited = producer;
    } else if (producer.stream() == Drained) {
      arrived = std::max(arrived, producer.time);
    } else if (producer.time > arrived) {
      fail("a register is used before its value has arrived from ",
           describe(producer, kernel, cta.rank), "; it needs wgmma.wait_group");
    } else if (wgmmaFence == WgmmaFence::DoneAndWaited) {
      wgmmaFence = WgmmaFence::Needed;
    }
  }
  for (uint32_t row : instruction.rowsWritten)
    producers[row] = inherited;
}

void Warp::deferResults(Stream stream) {
  for (uint32_t row : kernel.code[pc].rowsWritten)
    producers[row] = access(stream).stamp;
}

void Warp::deferLoadedResults() {
  if (!kernel.tracksRegisters)
    return;
  // Each load gets a time of its own, so that using one value says nothing of later loads.
  Stamp load{timeOf(Threads)++, pc, agentOf(Drained, agent)};
  for (uint32_t row : kernel.code[pc].rowsWritten)
    producers[row] = load;
}

void Warp::commit(Register reg, const void *values, LaneMask lanes) {
  if (lanes == allLanes && reg.bits == 64) {
    std::memcpy(lanesOf<void>(reg), values, 2 * sizeof(Row));
  } else if (lanes == allLanes) {
    std::memcpy(lanesOf<void>(reg), values, sizeof(Row));
  } else {
    for (unsigned lane : SetBits{lanes})
      write(reg, lane,
            reg.bits == 64 ? static_cast<const uint64_t *>(values)[lane]
                           : static_cast<const uint32_t *>(values)[lane]);
  }
}

Lanes<uint64_t> Warp::widen(Register reg) {
  Lanes<uint64_t> values;
  if (reg.bits == 64)
    std::copy_n(lanesOf<uint64_t>(reg), warpSize, values.begin());
  else
    std::copy_n(lanesOf<uint32_t>(reg), warpSize, values.begin());
  return values;
}

void Warp::commitNarrowing(Register reg, const Lanes<uint64_t> &values, LaneMask lanes) {
  if (reg.bits == 64)
    return commit(reg, values.data(), lanes);
  Lanes<uint32_t> words;
  std::ranges::copy(values, words.begin());
  commit(reg, words.data(), lanes);
}

LaneMask Warp::test(Register predicate) {
  const uint32_t *values = lanesOf<uint32_t>(predicate);
  LaneMask mask = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane)
    mask |= laneBits[lane] & -(values[lane] & 1);
  return predicate.negated ? ~mask : mask;
}

uint64_t Warp::uniform(Register reg, LaneMask lanes) {
  uint64_t value = read(reg, std::countr_zero(lanes));
  for (unsigned lane : SetBits{lanes})
    if (read(reg, lane) != value) {
      currentLane = lane;
      fail("an operand that must be the same across the warp is ", hex(read(reg, lane)),
           " here and ", hex(value), " in the first lane");
    }
  return value;
}

unsigned Warp::warpgroup() const {
  unsigned first = index - index % warpsPerGroup;
  if ((first + warpsPerGroup) * warpSize > cta.launch.options.threads)
    fail("the instruction needs a whole warpgroup, and the CTA has ", cta.launch.options.threads,
         " threads");
  return first;
}

void Warp::jump(LaneMask lanes, uint32_t target) {
  if (lanes == paths[current].lanes) {
    paths[current].pc = target;
  } else {
    paths[current].lanes &= ~lanes;
    paths.push_back({target, lanes});
  }
}

void Warp::exit(LaneMask lanes) {
  alive &= ~lanes;
  paths[current].lanes &= ~lanes;
  if (paths[current].lanes == 0)
    paths.erase(paths.begin() + current);
  ++cluster.events;
}

void Warp::stall() {
  paths[current].pc = pc;
  paths[current].stalledAt = cluster.events;
}

void Warp::pollFailed() {
  if (lastFailedPoll == std::pair(pc, cluster.events))
    stall();
  lastFailedPoll = {pc, cluster.events};
}

void Warp::notePoll(uint64_t seen) {
  // So many in a row are taken for a spin, and not for a loop that glances at a flag as it works.
  constexpr uint32_t mostSamePolls = 4096;
  samePolls = lastPoll == std::pair(pc, seen) ? samePolls + 1 : 0;
  lastPoll = {pc, seen};
  if (samePolls > mostSamePolls)
    stall();
}

Access Warp::access(Stream stream) const {
  uint32_t time = stream == Threads ? known.clock[agent] : closedBatches[stream] + 1;
  return {{time, pc, agentOf(stream, agent)},
          known,
          agent,
          stream == Mmas || stream == BulkStores,
          early};
}

void Warp::waitGroups(Stream stream, uint64_t pending) {
  if (pending < groups[stream].size())
    known.clock.advance(agentOf(stream, agent), groups[stream].rbegin()[pending]);
}

void Warp::release(VectorClock &clock) {
  clock.join(known.clock);
  ++timeOf(Threads);
}

void Warp::publishStores() {
  for (const Warp &other : cta.warps)
    known.clock[agentOf(Published, other.agent)] = known.clock[other.agent];
}

void Warp::synchronizeLanes() {
  for (unsigned stream = 0; stream < StreamCount; ++stream)
    known.acrossLanes[stream] = timeOf(Stream(stream));
  ++timeOf(Threads);
}

std::string Warp::describeWait() const {
  auto at = [&](uint32_t where) {
    const Origin &origin = kernel.code[where].origin;
    return kernel.files->prefix(origin) + SourceFiles::quote(origin);
  };
  if (barrier)
    return concat("warp ", index, " waits at ", at(pc));
  std::string text;
  for (const Path &path : paths)
    text += concat(text.empty() ? "" : "\n  ", "warp ", index,
                   path.lanes == alive ? "" : concat(" (lanes ", hex(path.lanes), ")"),
                   " waits at ", at(path.pc));
  return text;
}

void Warp::report(std::string_view problem) const {
  const Origin &origin = kernel.code[pc].origin;
  fail(kernel.files->prefix(origin), problem, "\n  at ", SourceFiles::quote(origin), " in ",
       kernel.name, ", CTA (", cta.position[0], ", ", cta.position[1], ", ", cta.position[2], ")",
       cluster.size > 1 ? concat(" of rank ", cta.rank) : "", ", thread ",
       index * warpSize + currentLane);
}

} // namespace tilec::emulator
