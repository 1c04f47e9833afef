#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

LogicalResult LaunchOp::verify() {
  if (getGrid().size() != 3 || !llvm::equal(getBody()->getArgumentTypes(), getGrid().getTypes()))
    return emitOpError("needs three grid sizes, and a body that takes three i64 coordinates");
  if (!llvm::isPowerOf2_64(getWarps()) || getWarps() > 32)
    return emitOpError("has ") << getWarps() << " warps, not a power of two up to 32";
  if (uint64_t roles = llvm::range_size(getOps<RoleOp>());
      roles > getRoleWarps() || getAllThreads() > 1024)
    return emitOpError("has ") << getRoleWarps() << " role warps, but needs one for each of its "
                               << roles << " roles, and at most 32 warps in all";
  return success();
}

RegisterBudget LaunchOp::getRegisterBudget() {
  // Each quarter of a multiprocessor has registers of its own, and hands them out in eights.
  constexpr int64_t perLane = 512, least = 32, forRoles = 40;
  int64_t warps = getWarps(), all = warps + getRoleWarps();
  int64_t wanted = getMaxRegisters().value_or(255);
  auto share = [&](int64_t ctas) -> int64_t {
    return perLane / llvm::divideCeil(all * ctas, 4) & ~7;
  };
  int64_t entry = std::min(wanted, std::max(share(getOccupancy()), least));
  // Only a whole warpgroup can give registers away.
  int64_t rest = std::min((entry * all - forRoles * 4) / warps, wanted) & ~7;
  if (getRoleWarps() != 4 || rest <= entry)
    return {entry, entry, entry};
  return {entry, forRoles, rest};
}

} // namespace tilec::hlgpu
