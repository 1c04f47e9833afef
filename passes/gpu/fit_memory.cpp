#include "dialects/hl/access.h"
#include "passes/analysis/buffer_plan.h"
#include "passes/analysis/tma.h"
#include "passes/gpu/engines.h"
#include "passes/pipeline.h"
#include "passes/reasons.h"

#include <llvm/Support/Threading.h>

namespace tilec {

#define GEN_PASS_DEF_FITMEMORY
#include "passes/passes.h.inc"

namespace {

enum class Shortage { None, SharedMemory, TensorMemory };

struct FitMemory : impl::FitMemoryBase<FitMemory> {
  void runOnKernel() override;
  SmallVector<Shortage> tryPlacing();
};

} // namespace

/// The access or dot that stands to free the most memory. Null if none is left to give up.
static Operation *mostDemanding(hlgpu::LaunchOp launch, Shortage shortage, const Target &target) {
  Operation *found = nullptr;
  int64_t most = 0;
  Facts facts;
  auto consider = [&](Operation *op, int64_t bytes) {
    if (bytes > most)
      std::tie(found, most) = std::pair(op, bytes);
  };
  bool hasAsyncDot = false;
  launch.walk([&](hl::DotOp dot) { hasAsyncDot |= getsAsyncEngine(dot, target); });
  // An access is given up before a dot of its size, which is the greater loss.
  launch.walk([&](hl::Access access) {
    if (shortage == Shortage::SharedMemory && hl::asksForTma(access).value_or(hasAsyncDot) &&
        !tmaObstacle(access, target, facts))
      consider(access, hl::tileBytes(access.getTileType()));
  });
  launch.walk([&](hl::DotOp dot) {
    bool isDoubled = operandTypeOf(dot).isF32() && dot.getPrecision() != hl::Precision::Tf32;
    if (getsAsyncEngine(dot, target))
      consider(dot, shortage == Shortage::TensorMemory
                        ? hl::tileBytes(dot.getType()) + hl::tileBytes(dot.getLhs().getType())
                        : hl::tileBytes(dot.getRhs().getType()) << isDoubled);
  });
  return found;
}

static void giveUp(Operation *op, Shortage shortage) {
  bool isDot = isa<hl::DotOp>(op);
  std::string reason = llvm::formatv("there is no room in {0} memory for {1}",
                                     shortage == Shortage::TensorMemory ? "tensor" : "shared",
                                     isDot ? "what else it would need" : "a buffer for TMA");
  giveReason(op, reason);
  if (hl::configOf<hl::DotConfigAttr>(op) || hl::configOf<hl::AccessConfigAttr>(op))
    emitRemark(op->getLoc()) << (isDot ? "this dot uses mma.sync"
                                       : "this access uses pointers, not a tensor descriptor")
                             << ": " << reason;
  if (isDot)
    hl::setConfig(op, hl::DotConfigAttr::get(op->getContext(), hl::Engine::Sync));
  else
    hl::setConfig(op, hl::AccessConfigAttr::get(op->getContext(), hl::Indexing::Pointer));
}

/// What each launch would lack. Any other fault is left for the real run to report.
SmallVector<Shortage> FitMemory::tryPlacing() {
  // A handler hears the whole context, where other threads may be compiling other kernels.
  ScopedDiagnosticHandler silence(&getContext(), [thread = llvm::get_threadid()](Diagnostic &) {
    return success(llvm::get_threadid() == thread);
  });
  OwningOpRef<hl::KernelOp> copy = getOperation().clone();
  auto passes = PassManager::on<hl::KernelOp>(&getContext());
  passes.enableVerifier(false);
  addStages(passes, Stage::Expanded, Stage::Pipelined);
  if (failed(passes.run(*copy)))
    return {};
  int64_t limit = getTarget().sharedBytes;
  return llvm::map_to_vector(copy->getOps<hlgpu::LaunchOp>(), [&](hlgpu::LaunchOp launch) {
    if (BufferPlan::tensorMemory(launch).bytes > hlgpu::tensorMemoryBytes)
      return Shortage::TensorMemory;
    return BufferPlan::shared(launch, limit).bytes > limit ? Shortage::SharedMemory
                                                           : Shortage::None;
  });
}

void FitMemory::runOnKernel() {
  const Target &target = getTarget();
  auto launches = getOperation().getOps<hlgpu::LaunchOp>();
  bool tries = llvm::any_of(launches, [&](hlgpu::LaunchOp launch) {
    return mostDemanding(launch, Shortage::SharedMemory, target);
  });
  for (int round = 0; std::exchange(tries, false); ++round) {
    SmallVector<Shortage> shortages = tryPlacing();
    for (auto [launch, shortage] : llvm::zip(launches, shortages)) {
      // Each round is as slow as a compile, so the later ones give up more at once.
      for (int i = 0; shortage != Shortage::None && i < 1 << std::max(round - 8, 0); ++i) {
        Operation *op = mostDemanding(launch, shortage, target);
        if (!op)
          break;
        giveUp(op, shortage);
        tries = true;
      }
    }
  }
}

} // namespace tilec
