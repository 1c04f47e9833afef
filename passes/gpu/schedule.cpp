// Ops that move data ("anchors") are sorted by window, round and kind. A window is as much of the
// block as can be in flight at once. A round is what can be done between two barriers: reading a
// buffer comes one round after writing it. Every other op then goes just before its first user.
#include "dialects/hl/access.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SCHEDULE
#include "passes/passes.h.inc"

/// Registers that may be filled ahead of their use, from global and from shared memory.
constexpr int64_t loadRegisters = 160, readRegisters = 80;

namespace {

/// The order within a round: what has a long latency first, and what blocks last.
enum class Kind { Fetch, Write, Store, Wait, Rest };

struct Slot {
  int window, round;
  Kind kind;
  size_t index;
  auto operator<=>(const Slot &) const = default;
};

struct Node {
  Operation *op;
  /// The earliest that the op can run, and where it will.
  Slot earliest, slot;
  bool anchored = false;
  /// Whether it is a load, or computes on a load or a write of its own window.
  bool holdsLoad = false;
  SmallVector<size_t> predecessors = {};
};

class Scheduler {
public:
  Scheduler(Block &block, int64_t sharedBytes) : block(block), sharedBytes(sharedBytes) {}
  void run();

private:
  void addDependencies(Node &node);
  void placeInWindow(Node &node);
  void sinkToUsers();
  void anchorEarlyReads();

  Block &block;
  int64_t sharedBytes;
  std::vector<Node> nodes;
  DenseMap<Operation *, size_t> indices;
  /// For each tensor and buffer, the last op to write it and those that have read it since.
  DenseMap<Value, std::pair<std::optional<size_t>, SmallVector<size_t>>> history;
  int window = 0;
  /// Those that ended for lack of room.
  DenseSet<int> fullWindows;
  int64_t registersUsed = 0, bytesUsed = 0;
};

struct Schedule : impl::ScheduleBase<Schedule> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>()) {
      int64_t room = getTarget().sharedBytesFor(launch.getOccupancy());
      for (auto alloc : launch.getOps<hlgpu::AllocOp>())
        room -= alloc.getQueue() ? alloc.getBytes() : 0;
      launch.walk([&](Block *block) { Scheduler(*block, room).run(); });
    }
  }
};

} // namespace

static std::optional<Kind> anchorKind(Operation *op) {
  if (isa<hl::LoadOp, hl::GatherOp, hlgpu::CopyAsyncOp, hlgpu::CommitOp, hlgpu::PushOp>(op))
    return Kind::Fetch;
  if (isa<hlgpu::WriteOp>(op))
    return Kind::Write;
  if (isa<hl::StoreOp, hl::ScatterOp, hl::AtomicOp, hl::PrintOp, hlgpu::StoreAsyncOp>(op))
    return Kind::Store;
  // Waiting for all of an iteration's tiles in one place leaves ptxas free to interleave their
  // loads with the rest.
  auto pop = dyn_cast<hlgpu::PopOp>(op);
  if (isa<hlgpu::WaitOp>(op) ||
      (pop && hlgpu::isLoadedFrom(pop.getBuffer()) && isa<scf::ForOp>(op->getParentOp())))
    return Kind::Wait;
  if (op->getNumRegions() || op->hasTrait<OpTrait::IsTerminator>())
    return Kind::Rest;
  return std::nullopt;
}

void Scheduler::addDependencies(Node &node) {
  node.op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      if (Operation *source = operand.getDefiningOp(); source && source->getBlock() == &block)
        node.predecessors.push_back(indices.at(source));

    auto effects = dyn_cast<MemoryEffectOpInterface>(nested);
    SmallVector<MemoryEffects::EffectInstance> instances;
    if (effects && !isa<hlgpu::AllocOp>(nested))
      effects.getEffects(instances);
    for (const MemoryEffects::EffectInstance &instance : instances) {
      Value memory = instance.getValue();
      auto &[writer, readers] =
          history[isa<hl::TensorType>(memory.getType()) ? hl::argumentOf(memory) : memory];
      if (writer)
        node.predecessors.push_back(*writer);
      if (isa<MemoryEffects::Read>(instance.getEffect())) {
        readers.push_back(node.earliest.index);
      } else {
        node.predecessors.append(std::exchange(readers, {}));
        writer = node.earliest.index;
      }
    }
  });
  llvm::erase(node.predecessors, node.earliest.index);
}

void Scheduler::placeInWindow(Node &node) {
  int64_t registers = 0, bytes = 0;
  if (isa<hl::LoadOp, hl::GatherOp>(node.op))
    registers = hlgpu::registersFor(node.op->getResult(0));
  if (auto write = dyn_cast<hlgpu::WriteOp>(node.op))
    bytes = write.getBuffer().getDefiningOp<hlgpu::AllocOp>().getBytes();
  bool isFence = node.earliest.kind == Kind::Rest && node.anchored;
  if (isFence || registersUsed + registers > loadRegisters ||
      bytesUsed + bytes > sharedBytes * 3 / 4) {
    if (!isFence)
      fullWindows.insert(window);
    ++window;
    registersUsed = bytesUsed = 0;
  }
  registersUsed += registers;
  bytesUsed += bytes;

  node.earliest.window = window;
  node.holdsLoad = registers > 0;
  for (size_t index : node.predecessors) {
    const Node &before = nodes[index];
    bool crossesBarrier =
        isa<hlgpu::ReadOp, hlgpu::TakeOp, hlgpu::MmaOp, hlgpu::StoreAsyncOp>(node.op) &&
        (isa<hlgpu::WriteOp>(before.op) || before.earliest.kind == Kind::Wait);
    if (before.earliest.window != window)
      continue;
    node.holdsLoad |= (before.holdsLoad || isa<hlgpu::WriteOp>(before.op)) && !node.anchored;
    node.earliest.round = std::max(node.earliest.round, before.earliest.round + crossesBarrier);
  }
  window += isFence;
}

void Scheduler::sinkToUsers() {
  // An op that nothing needs stays in front of the terminator.
  Slot last = nodes.back().earliest;
  if (!nodes.back().op->hasTrait<OpTrait::IsTerminator>())
    last.window = window + 1;
  for (Node &node : nodes) {
    node.slot = node.anchored ? node.earliest : last;
    // A full window's loads and writes must be used up before the next one's take their room.
    if (!node.anchored && node.holdsLoad && fullWindows.contains(node.earliest.window))
      node.slot = {node.earliest.window, INT_MAX, Kind::Rest, 0};
  }
  for (Node &node : llvm::reverse(nodes))
    for (size_t index : node.predecessors)
      nodes[index].slot = std::min(nodes[index].slot, node.slot);
}

/// Nothing crosses a barrier once it is placed. So an operand that is ready a round early is read
/// and split then, while that round waits for its own results: just before the first is written.
void Scheduler::anchorEarlyReads() {
  // The latest round, in each window, of the reads that each anchor waits for.
  std::map<std::pair<Slot, int>, int> lastRound;
  for (const Node &node : nodes)
    if (int &round = lastRound[{node.slot, node.earliest.window}]; isa<hlgpu::ReadOp>(node.op))
      round = std::max(round, node.earliest.round);

  int64_t registers = 0;
  for (Node &node : nodes) {
    auto isEarly = [&](size_t index) { return nodes[index].anchored; };
    if (auto read = dyn_cast<hlgpu::ReadOp>(node.op)) {
      if (registers + hlgpu::registersFor(read) > readRegisters ||
          lastRound[{node.slot, node.earliest.window}] == node.earliest.round)
        continue;
      registers += hlgpu::registersFor(read);
    } else if (!isa<hl::TransposeOp, hlgpu::SplitOp, hlgpu::RoundOp>(node.op) ||
               node.earliest.round == 0 || node.predecessors.empty() ||
               !llvm::all_of(node.predecessors, isEarly)) {
      continue;
    }
    node.anchored = true;
    node.earliest.kind = Kind::Fetch;
    auto write = llvm::find_if(nodes, [&](const Node &other) {
      return isa<hlgpu::WriteOp>(other.op) && other.slot.window == node.earliest.window &&
             other.slot.round == node.earliest.round;
    });
    if (write != nodes.end())
      node.earliest = write->slot;
  }
}

void Scheduler::run() {
  if (block.empty())
    return;
  for (Operation &op : block) {
    std::optional<Kind> kind = anchorKind(&op);
    indices[&op] = nodes.size();
    Slot slot{0, 0, kind.value_or(Kind::Rest), nodes.size()};
    nodes.push_back({&op, slot, slot, kind.has_value()});
    addDependencies(nodes.back());
    placeInWindow(nodes.back());
  }
  sinkToUsers();
  anchorEarlyReads();
  sinkToUsers();

  // A write ends its own slot. What depends on it is in a later one.
  auto place = [](const Node &node) {
    return std::pair(node.slot, isa<hlgpu::WriteOp>(node.op) && node.slot == node.earliest);
  };
  llvm::stable_sort(nodes, [&](const Node &a, const Node &b) { return place(a) < place(b); });
  OpBuilder builder = OpBuilder::atBlockEnd(&block);
  int loads = 0;
  for (Node &node : nodes) {
    if (node.slot.kind != Kind::Fetch && std::exchange(loads, 0) > 1)
      hlgpu::IssueLoadsOp::create(builder, block.back().getLoc());
    loads += isa<hl::LoadOp, hl::GatherOp>(node.op);
    node.op->moveBefore(&block, block.end());
  }
}

} // namespace tilec
