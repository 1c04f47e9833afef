#include "passes/gpu/roles.h"

#include "dialects/hl/access.h"
#include "passes/passes.h"

#include <llvm/ADT/SetVector.h>

namespace tilec {

using Slice = llvm::SetVector<Operation *>;

/// Whether any thread that repeats `op` gets the same as the others.
static bool isRepeatable(Operation *op, hlgpu::LaunchOp launch) {
  auto isScalar = [](Value value) {
    return !hl::isTile(value) || hl::tileTypeOf(value).getNumElements() == 1;
  };
  if (op->getNumRegions() || !llvm::all_of(op->getResults(), isScalar))
    return false;
  auto load = dyn_cast<hl::LoadOp>(op);
  return load ? !hl::isStoredIn(launch, load.getTensor()) : isMemoryEffectFree(op);
}

static std::optional<Slice> sliceOf(ArrayRef<Operation *> ops) {
  auto launch = ops.front()->getParentOfType<hlgpu::LaunchOp>();
  Slice slice(ops.begin(), ops.end());
  for (size_t next = 0; next < slice.size(); ++next) {
    Operation *op = slice[next];
    if (op->getParentOp() != launch)
      slice.insert(op->getParentOp());
    auto loop = dyn_cast<scf::ForOp>(op);
    if (loop && !loop.getOps<hl::ContinueIfOp>().empty())
      return std::nullopt;
    for (Value operand : op->getOperands().drop_back(loop ? loop.getNumResults() : 0)) {
      Operation *source = operand.getDefiningOp();
      if (scf::ForOp owner = scf::getForInductionVarOwner(operand);
          owner && owner.getInductionVar() != operand)
        return std::nullopt;
      if (!source || !launch->isProperAncestor(source) || isa<hlgpu::AllocOp>(source) ||
          (slice.contains(source) && !isa<scf::ForOp>(source)))
        continue;
      if (!isRepeatable(source, launch))
        return std::nullopt;
      slice.insert(source);
    }
  }
  return slice;
}

bool canRunInRole(ArrayRef<Operation *> ops) { return sliceOf(ops).has_value(); }

static void cloneSlice(OpBuilder builder, Block &block, const Slice &slice, IRMapping &mapping) {
  for (Operation &op : block) {
    if (!slice.contains(&op))
      continue;
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop) {
      builder.clone(op, mapping);
      continue;
    }
    auto copy = scf::ForOp::create(
        builder, loop.getLoc(), mapping.lookupOrDefault(loop.getLowerBound()),
        mapping.lookupOrDefault(loop.getUpperBound()), mapping.lookupOrDefault(loop.getStep()));
    mapping.map(&op, copy.getOperation());
    mapping.map(loop.getInductionVar(), copy.getInductionVar());
    cloneSlice(OpBuilder::atBlockBegin(copy.getBody()), *loop.getBody(), slice, mapping);
  }
}

IRMapping cloneIntoRole(ArrayRef<Operation *> ops) {
  auto launch = ops.front()->getParentOfType<hlgpu::LaunchOp>();
  OpBuilder builder = OpBuilder::atBlockBegin(launch.getBody());
  auto role = hlgpu::RoleOp::create(builder, ops.front()->getLoc());
  for (auto alloc : llvm::make_early_inc_range(launch.getOps<hlgpu::AllocOp>()))
    if (alloc.getQueue())
      alloc->moveBefore(role);
  builder.createBlock(&role.getRegion());
  IRMapping mapping;
  cloneSlice(builder, *launch.getBody(), *sliceOf(ops), mapping);
  return mapping;
}

std::optional<bool> flagOf(Operation *op, LoopFlag flag) {
  auto config = hl::configOf<hl::LoopConfigAttr>(op);
  BoolAttr value = config ? (config.*flag)() : nullptr;
  return value ? std::optional(value.getValue()) : std::nullopt;
}

std::optional<bool> flagAround(Operation *op, LoopFlag flag) {
  for (; op; op = op->getParentOp())
    if (std::optional<bool> value = flagOf(op, flag))
      return value;
  return std::nullopt;
}

} // namespace tilec
