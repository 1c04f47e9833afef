#include "passes/analysis/slice.h"

#include "dialects/hl/access.h"

namespace tilec {

/// The bounds of a loop, or the condition of an `scf.if`.
static OperandRange controlOperands(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  return loop ? op->getOperands().take_front(loop.getNumControlOperands()) : op->getOperands();
}

void Slice::insert(Operation *op) {
  if (!ops.insert(op))
    return;
  llvm::append_range(pending, controlOperands(op));
  if (auto loop = dyn_cast<scf::ForOp>(op))
    for (auto condition : loop.getOps<hl::ContinueIfOp>())
      insert(condition);
}

void Slice::insertResult(Operation *op, unsigned index) {
  insert(op);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    pending.append({loop.getInitArgs()[index], loop.getResult(index)});
  for (Region &region : op->getRegions())
    pending.push_back(region.front().getTerminator()->getOperand(index));
}

void Slice::close() {
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (!values.insert(value).second)
      continue;
    if (hlgpu::isBuffer(value) && !hlgpu::allocOf(value).isQueue())
      for (Operation *user : value.getUsers())
        if (hlgpu::fills(user, value) && scope->isAncestor(user))
          insert(user);
    Operation *owner = value.getParentRegion()->getParentOp();
    if (!scope->isAncestor(owner))
      continue;
    if (auto result = dyn_cast<OpResult>(value))
      insertResult(result.getOwner(), result.getResultNumber());
    else if (unsigned number = cast<BlockArgument>(value).getArgNumber(); owner == scope)
      isCarried |= number > 0;
    else if (number > 0)
      insertResult(owner, number - 1);
  }
}

void Slice::add(Value value) {
  pending.push_back(value);
  close();
}

void Slice::addAddress(Operation *access) {
  for (Value operand : access->getOperands())
    if (!hlgpu::isBuffer(operand))
      add(operand);
}

void Slice::addControl(Operation *op) {
  while ((op = op->getParentOp()) != scope)
    insert(op);
  close();
}

void Slice::addEffects(function_ref<bool(Operation *)> isKept) {
  scope->walk([&](Operation *op) {
    // A write to a role's own buffer matters only if something reads it.
    auto write = dyn_cast<hlgpu::WriteOp>(op);
    if (op->getNumRegions() || isa<scf::YieldOp, hl::ContinueIfOp, hlgpu::CountOp>(op) ||
        wouldOpBeTriviallyDead(op) || (write && !hlgpu::allocOf(write.getBuffer()).isQueue()) ||
        !isKept(op))
      return;
    insert(op);
    addControl(op);
  });
}

std::optional<std::string> Slice::obstacle() const {
  // One warp can reduce this many in the few registers that a producer has.
  constexpr int64_t mostReduced = 256;
  if (isCarried)
    return "the loop's results";
  for (Operation *op : ops) {
    if (auto access = dyn_cast<hl::Access>(op); access && hl::isStoredIn(scope, access.getTensor()))
      return ("'" + hl::argumentOf(access.getTensor()).getName() + "', which the " +
              (isa<scf::ForOp>(scope) ? "loop" : "launch") + " writes")
          .str();
    if (isa<hl::DotOp, hlgpu::AnyMma>(op))
      return "a dot";
    if (auto reduce = dyn_cast<hl::ReduceOp>(op);
        reduce && reduce.getSource().getType().getNumElements() > mostReduced)
      return "a reduction of more than " + std::to_string(mostReduced) + " elements";
    if (auto read = dyn_cast<hlgpu::ReadOp>(op); read && read.getRank())
      return "a reduction across the cluster";
    if (isa<hlgpu::SortOp, hlgpu::CountOp>(op))
      return "a sort or a histogram";
    if (isa<hlgpu::QueueStep, hlgpu::AsyncStart>(op))
      return "a tile that is itself loaded asynchronously";
  }
  return std::nullopt;
}

void Slice::cloneControl(OpBuilder &b, Operation *op, IRMapping &mapping) const {
  auto mapped = [&](Value value) { return mapping.lookupOrDefault(value); };
  auto needed =
      llvm::filter_to_vector(op->getResults(), [&](Value v) { return values.contains(v); });
  auto loop = dyn_cast<scf::ForOp>(op);
  OperationState state(op->getLoc(), op->getName());
  state.addAttributes(op->getAttrs());
  state.addOperands(llvm::map_to_vector(controlOperands(op), mapped));
  for (OpResult result : needed) {
    state.addTypes(result.getType());
    if (loop)
      state.addOperands(mapped(loop.getTiedLoopInit(result)->get()));
  }
  for (Region &region : op->getRegions()) {
    Region *copy = state.addRegion();
    if (region.empty())
      continue;
    OpBuilder inner(b.getContext());
    inner.createBlock(copy);
    auto addArgument = [&](Value old) {
      mapping.map(old, copy->addArgument(old.getType(), old.getLoc()));
    };
    if (loop) {
      addArgument(loop.getInductionVar());
      for (OpResult result : needed)
        addArgument(loop.getTiedLoopRegionIterArg(result));
    }
    cloneFrom(region, inner, mapping);
    Operation *yield = region.front().getTerminator();
    scf::YieldOp::create(inner, yield->getLoc(), llvm::map_to_vector(needed, [&](OpResult result) {
                           return mapped(yield->getOperand(result.getResultNumber()));
                         }));
  }
  mapping.map(needed, b.create(state)->getResults());
}

void Slice::cloneFrom(MutableArrayRef<Region> regions, OpBuilder &b, IRMapping &mapping) const {
  for (Region &region : regions)
    for (Operation &op : region.getOps())
      if (!ops.contains(&op))
        cloneFrom(op.getRegions(), b, mapping);
      else if (op.getNumRegions())
        cloneControl(b, &op, mapping);
      else
        b.clone(op, mapping);
}

void replaceBody(hlgpu::RoleOp role, const Slice &slice) {
  Region body;
  OpBuilder b(role.getContext());
  b.createBlock(&body);
  IRMapping mapping;
  slice.clone(b, mapping);
  role.getRegion().takeBody(body);
}

void eraseUnneeded(hlgpu::RoleOp role) {
  Slice slice(role);
  slice.addEffects([](Operation *) { return true; });
  replaceBody(role, slice);
}

} // namespace tilec
