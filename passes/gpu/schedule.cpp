// Ops that move data ("anchors") are sorted by phase, round and kind. A phase is as much of the
// block as can be in flight at once. A round is what can be done between two barriers: reading a
// buffer comes one round after writing it. Every other op then goes just before its first user.
#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "passes/analysis/resources.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SCHEDULE
#include "passes/passes.h.inc"

namespace {

/// The order within a round: what has a long latency first, and what blocks last. A gather
/// whose indices are loaded in the same phase must wait for them, so no other load comes after it.
enum class Kind { Fetch, Gather, Write, Store, Wait, Rest };

struct Position {
  int phase, round;
  Kind kind;
  size_t index;
  auto operator<=>(const Position &) const = default;
};

struct Node {
  Operation *op;
  /// The earliest that the op can run, and where it will.
  Position earliest, position;
  bool anchored = false;
  /// Whether it is a load, or computes on a load or a write of its own phase.
  bool holdsLoad = false;
  SmallVector<size_t> predecessors = {};
};

class Scheduler {
public:
  Scheduler(Block &block, const Budget &budget) : block(block), budget(budget) {}
  void run();

private:
  void addDependencies(Node &node);
  void placeInPhase(Node &node);
  void sinkToUsers();
  void anchorEarlyReads();

  Block &block;
  const Budget &budget;
  std::vector<Node> nodes;
  DenseMap<Operation *, size_t> indices;
  /// For each tensor, buffer and other resource, the last op to write it and those that have read
  /// it since.
  DenseMap<const void *, std::pair<std::optional<size_t>, SmallVector<size_t>>> history;
  int phase = 0;
  /// Those that ended for lack of room.
  DenseSet<int> fullPhases;
  int64_t registersUsed = 0, bytesUsed = 0;
};

struct Schedule : impl::ScheduleBase<Schedule> {
  void runOnKernel() override {
    getOperation().walk([](hlgpu::RoleOp role) {
      Budget budget(role);
      for (auto queue : role.getParentOp().getOps<hlgpu::AllocOp>())
        budget.sharedBytes -= queue.getTensorMemory() ? 0 : queue.getBytes();
      role.walk([&](Block *block) { Scheduler(*block, budget).run(); });
    });
  }
};

} // namespace

/// Tensor memory is scarce, and needs no barrier for warps to see their own part. So it is written
/// and read as late as can be, like registers.
template <typename Op>
static bool isOnShared(Operation *op) {
  auto access = dyn_cast<Op>(op);
  return access && !hlgpu::isInTensorMemory(access.getBuffer());
}

static bool writesShared(Operation *op) {
  return isOnShared<hlgpu::WriteOp>(op) || isa<hlgpu::CountOp>(op);
}

static std::optional<Kind> anchorKind(Operation *op) {
  // No access crosses an op of this kind.
  if (auto atomic = dyn_cast<hl::AtomicOp>(op); atomic && atomic.isOrdered())
    return Kind::Rest;
  if (isa<hl::LoadOp, hl::GatherOp, hlgpu::CopyAsyncOp, hlgpu::PushOp>(op))
    return Kind::Fetch;
  if (writesShared(op))
    return Kind::Write;
  if (isa<hl::StoreOp, hl::ScatterOp, hl::AtomicOp, hl::PrintOp, hl::ExpectOp, hlgpu::StoreAsyncOp,
          hlgpu::PublishOp>(op))
    return Kind::Store;
  // Waiting for all of an iteration's tiles in one place leaves ptxas free to interleave their
  // loads with the rest.
  auto pop = dyn_cast<hlgpu::PopOp>(op);
  if (isa<hlgpu::WaitOp>(op) ||
      (pop && hlgpu::isReadByThreads(pop.getBuffer(), hlgpu::roleOf(op)) &&
       !isa<hlgpu::RoleOp>(op->getParentOp())))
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
      if (memory && isa<hl::TensorType>(memory.getType()))
        memory = hl::argumentOf(memory);
      auto &[writer, readers] =
          history[memory ? memory.getAsOpaquePointer() : instance.getResource()];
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

void Scheduler::placeInPhase(Node &node) {
  int64_t registers = 0, bytes = 0;
  if (isa<hl::LoadOp, hl::GatherOp>(node.op))
    registers = hlgpu::registersFor(node.op->getResult(0));
  if (isOnShared<hlgpu::WriteOp>(node.op))
    bytes = hlgpu::allocOf(node.op->getOperand(1)).getBytes();
  bool isFence = node.earliest.kind == Kind::Rest && node.anchored;
  if (isFence || registersUsed + registers > budget.loadRegisters() ||
      bytesUsed + bytes > Budget::forOnePurpose(budget.sharedBytes)) {
    if (!isFence)
      fullPhases.insert(phase);
    ++phase;
    registersUsed = bytesUsed = 0;
  }
  registersUsed += registers;
  bytesUsed += bytes;

  node.earliest.phase = phase;
  node.holdsLoad = registers > 0;
  for (size_t index : node.predecessors) {
    const Node &before = nodes[index];
    bool crossesBarrier =
        isa<hlgpu::ReadOp, hlgpu::TakeOp, hlgpu::CountOp, hlgpu::AnyMma, hlgpu::StoreAsyncOp>(
            node.op) &&
        (writesShared(before.op) || before.earliest.kind == Kind::Wait);
    if (before.earliest.phase != phase)
      continue;
    if (isa<hl::GatherOp>(node.op) && before.holdsLoad)
      node.earliest.kind = Kind::Gather;
    node.holdsLoad |= (before.holdsLoad || writesShared(before.op)) && !node.anchored;
    node.earliest.round = std::max(node.earliest.round, before.earliest.round + crossesBarrier);
  }
  phase += isFence;
}

/// Whether the op is the last to use tiles that take more registers than its results.
static bool freesRegisters(Operation *op) {
  int64_t freed = 0;
  for (Value operand : llvm::SetVector<Value>(op->operand_begin(), op->operand_end())) {
    auto isLater = [&](Operation *user) {
      return op->isBeforeInBlock(op->getBlock()->findAncestorOpInBlock(*user));
    };
    if (hl::isTile(operand) && operand.getParentBlock() == op->getBlock() &&
        !isa_and_nonnull<hl::SplatOp, hl::BroadcastOp>(operand.getDefiningOp()) &&
        llvm::none_of(operand.getUsers(), isLater))
      freed += hlgpu::registersFor(operand);
  }
  for (Value result : op->getResults())
    freed -= hl::isTile(result) ? hlgpu::registersFor(result) : 0;
  return freed > 0;
}

void Scheduler::sinkToUsers() {
  // An op that nothing needs stays in front of the terminator.
  Position last = nodes.back().earliest;
  if (!nodes.back().op->hasTrait<OpTrait::IsTerminator>())
    last.phase = phase + 1;
  for (Node &node : nodes) {
    node.position = node.anchored ? node.earliest : last;
    // A full phase's loads and writes must be used up before the next one's take their room.
    if (!node.anchored && node.holdsLoad && fullPhases.contains(node.earliest.phase))
      node.position = {node.earliest.phase, INT_MAX, Kind::Rest, 0};
  }
  // Behind a loop of MMAs, where registers are scarcest, an op would keep its operands alive.
  std::optional<Position> nextLoop;
  for (Node &node : llvm::reverse(nodes)) {
    if (isa<scf::ForOp>(node.op) && hl::contains<hlgpu::MmaOp>(node.op))
      nextLoop = node.position;
    else if (nextLoop && freesRegisters(node.op))
      node.position = std::min(node.position, *nextLoop);
    for (size_t index : node.predecessors)
      nodes[index].position = std::min(nodes[index].position, node.position);
  }
}

/// Nothing crosses a barrier once it is placed. So an operand that is ready a round early is read
/// and split then, while that round waits for its own results: just before the first is written.
void Scheduler::anchorEarlyReads() {
  // The latest round, in each phase, of the reads that each anchor waits for.
  std::map<std::pair<Position, int>, int> lastRound;
  for (const Node &node : nodes)
    if (int &round = lastRound[{node.position, node.earliest.phase}];
        isOnShared<hlgpu::ReadOp>(node.op))
      round = std::max(round, node.earliest.round);

  int64_t registers = 0;
  for (Node &node : nodes) {
    auto isEarly = [&](size_t index) { return nodes[index].anchored; };
    if (auto read = dyn_cast<hlgpu::ReadOp>(node.op); isOnShared<hlgpu::ReadOp>(node.op)) {
      if (registers + hlgpu::registersFor(read) > budget.readRegisters() ||
          lastRound[{node.position, node.earliest.phase}] == node.earliest.round)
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
      return isOnShared<hlgpu::WriteOp>(other.op) && other.position.phase == node.earliest.phase &&
             other.position.round == node.earliest.round;
    });
    if (write != nodes.end())
      node.earliest = write->position;
  }
}

void Scheduler::run() {
  if (block.empty())
    return;
  for (Operation &op : block) {
    std::optional<Kind> kind = anchorKind(&op);
    indices[&op] = nodes.size();
    Position position{0, 0, kind.value_or(Kind::Rest), nodes.size()};
    nodes.push_back({&op, position, position, kind.has_value()});
    addDependencies(nodes.back());
    placeInPhase(nodes.back());
  }
  sinkToUsers();
  anchorEarlyReads();
  sinkToUsers();

  // A write ends its own position. What depends on it is in a later one.
  auto place = [](const Node &node) {
    return std::pair(node.position, isa<hlgpu::WriteOp>(node.op) && node.position == node.earliest);
  };
  llvm::stable_sort(nodes, [&](const Node &a, const Node &b) { return place(a) < place(b); });
  OpBuilder builder = OpBuilder::atBlockEnd(&block);
  int loads = 0;
  for (Node &node : nodes) {
    Kind kind = node.position.kind;
    // Before a gather, the marker would make it wait for the other loads as well as for its index.
    if (kind > Kind::Gather && loads > 1)
      hlgpu::IssueLoadsOp::create(builder, block.back().getLoc());
    if (kind > Kind::Gather)
      loads = 0;
    loads += isa<hl::LoadOp, hl::GatherOp>(node.op);
    node.op->moveBefore(&block, block.end());
  }
}

} // namespace tilec
