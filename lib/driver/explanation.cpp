#include "driver/explanation.h"

#include "dialects/hl/access.h"
#include "passes/analysis/misalignment.h"
#include "passes/analysis/tma.h"
#include "passes/reasons.h"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>

namespace tilec {

using llvm::formatv;

static std::string shapeText(ArrayRef<int64_t> shape) {
  return shape.empty() ? "1" : llvm::join(llvm::map_range(shape, llvm::itostr), "x");
}

static std::string tileText(RankedTensorType tile) {
  return formatv("{0} {1}", shapeText(tile.getShape()),
                 dtypes[*hl::dtypeOf(tile.getElementType())].name);
}

/// How many ways each level of threads splits each axis.
static std::string layoutText(RankedTensorType tile) {
  layout::Layout layout = hlgpu::layoutOf(tile);
  auto split = [&](uint32_t mask) {
    return shapeText(llvm::map_to_vector(llvm::seq(tile.getRank()), [&](int64_t axis) {
      return int64_t{1} << std::popcount(mask & layout::axisMask(tile.getShape(), axis));
    }));
  };
  return formatv("{0} warps, {1} lanes, {2} a thread", split(layout.warpMask()),
                 split(layout.laneMask()), split(layout.registerMask()));
}

/// Empty for the main role.
static std::string roleText(Operation *op) {
  hlgpu::RoleOp role = hlgpu::roleOf(op);
  return role == role.getParentOp().getMainRole() ? "" : ", in the role " + role.getName().str();
}

static bool isRealigned(hl::Access access, Facts &facts) {
  RankedTensorType tile = access.getTileType();
  return hlgpu::hasLayout(tile) && movesMisalignedVectors(access, hlgpu::layoutOf(tile), facts);
}

/// Why a thread moves less than a whole vector at a time. Empty if it does not, or if its tile's
/// rows are shorter than that anyway.
static std::optional<std::string> whyNarrow(hl::Access access, Facts &facts) {
  RankedTensorType tile = access.getTileType();
  int64_t widest = widestVector(tile);
  if (isa<hlgpu::PushOp, hlgpu::StoreAsyncOp>(*access) || widest == 1 || isRealigned(access, facts))
    return std::nullopt;
  if (std::optional<std::string> obstacle =
          facts.vectorObstacle(access, widest, /*mayShift=*/isa<hl::LoadOp>(*access)))
    return obstacle;
  if (hlgpu::hasLayout(tile) && hlgpu::layoutOf(tile).runLength() < widest)
    return "each thread holds fewer neighbouring elements than that, in the layout that its tile "
           "has";
  return std::nullopt;
}

static std::string accessText(hl::Access access, Facts &facts) {
  RankedTensorType tile = access.getTileType();
  int64_t bytes = hl::elementBytes(tile.getElementType());
  auto byTma = [&] {
    TensorBox box(access);
    return formatv("TMA in boxes of {0}, {1}", shapeText(llvm::to_vector_of<int64_t>(box.sizes)),
                   box.swizzleWidth ? formatv("swizzled over {0} bytes", box.swizzleWidth).str()
                                    : "not swizzled")
        .str();
  };
  auto byPointers = [&](int64_t width) {
    bool realigns = isRealigned(access, facts);
    width = realigns ? misalignedRun : std::min<int64_t>(width, hlgpu::layoutOf(tile).runLength());
    return formatv("pointers, {0} bytes at a time", width * bytes).str() +
           (realigns ? ", realigned in registers" : "") +
           (tile.getNumElements() > 1 ? " (" + layoutText(tile) + ")" : "");
  };
  auto intoRing = [&](Value buffer) {
    return formatv(", {0} deep{1}", hlgpu::allocOf(buffer).getSlots(), roleText(access)).str();
  };
  auto [verb, how] =
      llvm::TypeSwitch<Operation *, std::pair<std::string, std::string>>(access)
          .Case([&](hlgpu::PushOp push) {
            return std::pair("load", byTma() + intoRing(push.getBuffer()));
          })
          .Case([&](hlgpu::CopyAsyncOp copy) {
            return std::pair(copy.getIndices().empty() && !copy.getMask() ? "load" : "gather",
                             formatv("cp.async, {0} bytes at a time{1}", copy.getWidth() * bytes,
                                     intoRing(copy.getBuffer()))
                                 .str());
          })
          .Case([&](hlgpu::StoreAsyncOp store) {
            return std::pair(store.getAdds() ? "atomic" : "store", byTma());
          })
          .Case(
              [&](hl::LoadOp) { return std::pair("load", byPointers(facts.shiftedWidth(access))); })
          .Default([&](Operation *op) {
            return std::pair(op->getName().stripDialect().str(),
                             byPointers(facts.alignedWidth(access)));
          });
  return formatv("{0} {1}, {2}: {3}", verb, hl::argumentOf(access.getTensor()).getName(),
                 tileText(tile), how);
}

static StringRef placeText(const hlgpu::MmaOperand &operand) {
  if (!operand.isBuffer())
    return "registers";
  return hlgpu::allocOf(operand.parts.front()).getTensorMemory() ? "tensor memory"
                                                                 : "shared memory";
}

template <typename Mma>
static std::string mmaText(Mma op, StringRef engine, const std::string &acc) {
  return formatv("dot, {0} by {1}{2}: {3} from {4} and {5} into {6}", tileText(op.getLeft().type()),
                 shapeText(op.getRight().type().getShape()),
                 !op.getScales().empty()  ? ", with scales"
                 : op.getLhs().size() > 1 ? ", three times"
                                          : "",
                 engine, placeText(op.getLeft()), placeText(op.getRight()), acc);
}

/// Empty for an op that needs no explaining.
static std::string opText(Operation *op, Facts &facts) {
  return llvm::TypeSwitch<Operation *, std::string>(op)
      .Case([&](hl::Access access) { return accessText(access, facts); })
      .Case([](hlgpu::MmaOp mma) {
        hl::Engine engine = mma.getEngine();
        return mmaText(mma, engine == hl::Engine::Sync ? "mma.sync" : hl::stringifyEngine(engine),
                       "registers (" + layoutText(mma.getType()) + ")");
      })
      .Case([](hlgpu::TensorMmaOp mma) {
        bool isDouble = hlgpu::allocOf(mma.getAcc()).getSlots() > 1;
        return mmaText(mma, "tcgen05",
                       formatv("tensor memory{0}{1}", isDouble ? ", 2 deep" : "", roleText(mma)));
      })
      .Case([](hlgpu::WriteOp write) -> std::string {
        if (hlgpu::AllocOp alloc = hlgpu::allocOf(write.getBuffer());
            alloc.getSwizzleWidth() || alloc.getTensorMemory())
          return "";
        return formatv("change of layout, {0}: through shared memory, from {1}",
                       tileText(write.getValue().getType()),
                       layoutText(write.getValue().getType()));
      })
      .Default([](Operation *) { return ""; });
}

std::string explainLaunch(hlgpu::LaunchOp op, const Launch &launch, const std::string &time) {
  std::string text =
      formatv("launch {0}\n  predicted: {1}\n  threads: {2}", launch.entry, time, launch.threads);
  if (launch.cluster > 1)
    text += formatv("\n  cluster: {0} CTAs", launch.cluster);
  text += formatv("\n  registers: {0} a thread", launch.registers);
  for (auto role : op.getOps<hlgpu::RoleOp>())
    if (role.getWarps() != op.getWarps())
      text += formatv("\n  role {0}: {1} {2}, up to {3} registers a thread", role.getName(),
                      role.getWarps(), role.getWarps() == 1 ? "warp" : "warps",
                      role.getRegisterBudget());
  text += formatv("\n  spills: {0} bytes\n  shared memory: {1} bytes\n", launch.spillBytes,
                  launch.sharedBytes);
  if (op.getTensorColumns())
    text += formatv("  tensor memory: {0} columns\n", op.getTensorColumns());

  // Unrolling and prefetching repeat ops.
  std::set<std::string> seen;
  std::multimap<std::pair<StringRef, unsigned>, std::string> lines;
  Facts facts;
  op.walk([&](Operation *each) {
    std::string line = opText(each, facts);
    auto where = each->getLoc()->findInstanceOf<FileLineColLoc>();
    if (line.empty() || !where)
      return;
    line = formatv("  {0}:{1}: {2}\n", llvm::sys::path::filename(where.getFilename()),
                   where.getLine(), line);
    if (!isa<hlgpu::WriteOp>(each))
      for (StringRef reason : reasonsFor(each->getLoc()))
        line += formatv("    {0}\n", reason);
    if (auto access = dyn_cast<hl::Access>(each))
      if (std::optional<std::string> why = whyNarrow(access, facts))
        line += formatv("    it does not use whole vectors: {0}\n", *why);
    if (seen.insert(line).second)
      lines.emplace(std::pair(where.getFilename().getValue(), where.getLine()), line);
  });
  return text + llvm::join(llvm::make_second_range(lines), "");
}

} // namespace tilec
