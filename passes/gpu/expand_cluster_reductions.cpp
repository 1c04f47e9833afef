#include "passes/passes.h"
#include "passes/tile_builder.h"

namespace tilec {

#define GEN_PASS_DEF_EXPANDCLUSTERREDUCTIONS
#include "passes/passes.h.inc"

/// The block of a condition that holds all of the result's uses, if there is one.
static Block *soleBranchUsing(hlgpu::ClusterReduceOp reduce) {
  auto users = llvm::map_to_vector(reduce->getUsers(), [&](Operation *user) {
    return reduce->getBlock()->findAncestorOpInBlock(*user);
  });
  auto branch = !users.empty() && llvm::all_equal(users) ? dyn_cast<scf::IfOp>(users[0]) : nullptr;
  return branch && branch.getElseRegion().empty() ? branch.thenBlock() : nullptr;
}

/// Gives the buffer that the others read.
static Value expand(hlgpu::ClusterReduceOp reduce, int64_t ctas) {
  TileBuilder b(reduce);
  RankedTensorType type = hl::tileTypeOf(reduce);
  Value buffer = hlgpu::AllocOp::create(b, type);
  hlgpu::WriteOp::create(b, reduce.getSource(), buffer);
  hlgpu::ClusterBarrierOp::create(b, buffer);
  if (Block *branch = soleBranchUsing(reduce))
    b.setInsertionPointToStart(branch);
  Value total;
  for (int64_t rank : llvm::seq(ctas)) {
    Value part =
        hlgpu::ReadOp::create(b, type, buffer, /*slot=*/nullptr, b.getI64IntegerAttr(rank));
    total = total ? combine(b, reduce.getCombiner(), total, part) : part;
  }
  reduce.replaceAllUsesWith(total);
  reduce.erase();
  return buffer;
}

namespace {
struct ExpandClusterReductions : impl::ExpandClusterReductionsBase<ExpandClusterReductions> {
  void runOnKernel() override {
    getOperation().walk([](hlgpu::RoleOp role) {
      SmallVector<Value> buffers;
      for (auto reduce : llvm::make_early_inc_range(role.getOps<hlgpu::ClusterReduceOp>()))
        buffers.push_back(expand(reduce, role.getParentOp().getCluster()));
      auto b = ImplicitLocOpBuilder::atBlockEnd(role.getLoc(), role.getBody());
      if (!buffers.empty())
        hlgpu::ClusterBarrierOp::create(b, buffers, /*relaxed=*/true);
    });
  }
};
} // namespace

} // namespace tilec
