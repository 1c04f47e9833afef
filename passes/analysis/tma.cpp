#include "passes/analysis/tma.h"

#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "passes/analysis/arithmetic.h"

namespace tilec {

namespace {

/// Proves that an axis of an access is whole, or else ends at the tensor's edge or past it.
struct EdgeProof {
  bool holdsFor(const Sum &extent);

  Facts &facts;
  Value offset, size;
  int64_t block;
  /// If so, an extent that is a multiple of the block is all of it.
  bool isPositive;
  int casesLeft = 64;
};

} // namespace

bool EdgeProof::holdsFor(const Sum &extent) {
  Sum past = extent;
  past.add(offset, 1);
  past.add(size, -1);
  auto isWholeBlocks = [&](std::pair<Value, uint64_t> term) {
    return term.second % block == 0 || facts.residue(term.first, block) == 0;
  };
  if ((past.terms.empty() && static_cast<int64_t>(past.constant) >= 0) ||
      (extent.terms.empty() && static_cast<int64_t>(extent.constant) >= block) ||
      (isPositive && extent.constant % block == 0 && llvm::all_of(extent.terms, isWholeBlocks)))
    return true;
  // A minimum or maximum is one of its operands.
  for (auto [value, factor] : extent.terms) {
    if (!isa_and_nonnull<arith::MinSIOp, arith::MaxSIOp>(value.getDefiningOp()) || --casesLeft < 0)
      continue;
    bool holds = true;
    for (Value operand : value.getDefiningOp()->getOperands()) {
      Sum choice = extent;
      choice.terms.erase(value);
      choice.add(operand, factor);
      holds = holds && holdsFor(choice);
    }
    if (holds)
      return true;
  }
  return false;
}

SmallVector<size_t> raggedAxes(hl::Access access, Facts &facts) {
  auto loop = access->getParentOfType<scf::ForOp>();
  std::optional<Blocks> walked = loop ? facts.blocksAround(loop) : std::nullopt;
  SmallVector<size_t> axes;
  for (auto [axis, dim, extent, block] :
       llvm::enumerate(access.getDims(), access.getExtents(), access.getTileType().getShape())) {
    Sum sum;
    sum.add(extent, 1);
    EdgeProof proof{facts, access.getOffsets()[dim], hl::sizesOf(access.getTensor())[dim], block,
                    facts.min(extent) > 0 || (walked && walked->length == extent)};
    if (facts.min(extent) < block && !proof.holdsFor(sum))
      axes.push_back(axis);
  }
  return axes;
}

/// What `TensorBox::Window::folded` holds, for a window along `axis`.
static SmallVector<int64_t> foldedDims(hl::Access access, size_t axis) {
  size_t rank = access.getOffsets().size();
  if (rank + 2 <= maxTmaRank)
    return {};
  SmallVector<int64_t> dims = llvm::to_vector(llvm::seq<int64_t>(rank - 1));
  for (auto [each, dim, block] : llvm::enumerate(access.getDims(), access.getTileType().getShape()))
    if (each == axis || block > 1)
      llvm::erase(dims, dim);
  return dims;
}

bool canStopInTime(hl::Access access, Facts &facts) {
  SmallVector<size_t> axes = raggedAxes(access, facts);
  if (axes.empty())
    return true;
  // A window does not know where the tensor begins, so a load that starts before it is copied
  // without TMA. That suits an offset from data, which only its type lets be negative. One with a
  // nearer bound, such as a halo's, is meant to be negative.
  int64_t least = facts.min(access.getOffsets()[access.getDims()[axes[0]]]);
  bool suitsWindow = least >= 0 || (isa<hl::LoadOp>(*access) && least < -hl::maxTileElements);
  // A window takes two dimensions.
  return suitsWindow && axes.size() == 1 && axes[0] + 1 < access.getDims().size() &&
         access.getOffsets().size() - foldedDims(access, axes[0]).size() + 2 <= maxTmaRank;
}

SmallVector<Value> tmaExtents(hl::Access access, Facts &facts) {
  OpBuilder b(access);
  auto extents = llvm::map_to_vector(access.getTileType().getShape(), [&](int64_t block) {
    return hl::constantI64(b, access.getLoc(), block);
  });
  if (canStopInTime(access, facts))
    for (size_t axis : raggedAxes(access, facts))
      extents[axis] = access.getExtents()[axis];
  return extents;
}

bool isApartInEachIteration(hl::Access access, scf::ForOp loop) {
  SmallVector<uint64_t> blocks(access.getOffsets().size(), 1);
  for (auto [dim, block] : llvm::zip(access.getDims(), access.getTileType().getShape()))
    blocks[dim] = block;
  for (auto [offset, block] : llvm::zip(access.getOffsets(), blocks)) {
    Sum sum;
    sum.add(offset, 1);
    uint64_t pace = sum.terms.lookup(loop.getInductionVar());
    sum.terms.erase(loop.getInductionVar());
    auto isFixed = [&](Value term) { return loop.isDefinedOutsideOfLoop(term); };
    if (pace >= block && pace <= maxTmaSize && llvm::all_of(sum.terms.keys(), isFixed))
      return true;
  }
  return false;
}

static bool hasAlignedStrides(hl::TensorOp tensor, int64_t perVector, Facts &facts) {
  auto isAligned = [&](Value stride) {
    return facts.residue(stride, perVector) == 0 && facts.max(stride) > 0 &&
           facts.min(stride) <= maxTmaStride;
  };
  return tensor.getStrides().empty() ||
         (hl::hasUnitStride(tensor) && llvm::all_of(tensor.getStrides().drop_back(), isAligned));
}

static bool isUnusedSum(Operation *op) {
  auto atomic = dyn_cast<hl::AtomicOp>(op);
  return atomic && atomic.getUpdate() == hl::Update::Add && atomic->use_empty();
}

/// Nothing orders TMA's accesses to global memory with the others. Sums need no order.
static bool couldRace(hl::Access access) {
  hl::TensorOp argument = hl::argumentOf(access.getTensor());
  auto launch = access->getParentOfType<hlgpu::LaunchOp>();
  if (isa<hl::LoadOp>(*access))
    return hl::isStoredIn(launch, argument);
  return hl::contains<hl::Access>(launch, [&](hl::Access other) {
    return other != access && hl::argumentOf(other.getTensor()) == argument &&
           !(isUnusedSum(access) && isUnusedSum(other));
  });
}

std::optional<std::string> tmaObstacle(hl::Access access, const Target &target, Facts &facts) {
  if (!target.hasTma)
    return target.arch + " has no TMA";
  if (auto indexed = dyn_cast<hl::Indexed>(*access);
      indexed &&
      (!isa<hl::AtomicOp>(*access) || indexed.getMask() || !indexed.getIndices().empty()))
    return "tilec uses it for no gather or scatter, and for no access with a mask";
  if (isa<hl::AtomicOp>(*access) && !isUnusedSum(access))
    return "tilec uses it for an atomic only if that is a sum whose result is unused";
  OperandRange sizes = hl::sizesOf(access.getTensor());
  RankedTensorType tile = access.getTileType();
  int64_t perVector = vectorBytes / hl::elementBytes(tile.getElementType());
  if (!hl::isContiguous(access) || llvm::is_contained(access.getDims(), hl::noDim) ||
      tile.getShape().back() < perVector)
    return "its tile does not run along the tensor's last dimension for 16 bytes";
  if (!hasAlignedStrides(hl::argumentOf(access.getTensor()), perVector, facts))
    return "its tensor's strides are not known to be positive multiples of 16 bytes, and the last "
           "1";
  if (sizes.size() > maxTmaRank)
    return "its tensor has more than 5 dimensions";
  if (llvm::any_of(sizes,
                   [&](Value size) { return facts.max(size) < 1 || facts.min(size) > maxTmaSize; }))
    return "its tensor is empty, or has a size above 2^30";
  // This also keeps a store from writing the rest of a row's last 16 bytes.
  if (!hl::argumentOf(access.getTensor()).getAlignedBase() ||
      facts.residue(sizes.back(), perVector) != 0)
    return "its tensor's rows are not known to be multiples of 16 bytes";
  if (facts.residue(access.getOffsets().back(), perVector) != 0)
    return "it is not known to start at a multiple of 16 bytes in its row";
  if (hl::writes(access) && !canStopInTime(access, facts))
    return "its tile may end inside the tensor before its block does, and TMA moves whole blocks";
  if (hl::writes(access) && llvm::any_of(access.getDims(), [&](int64_t dim) {
        return facts.min(access.getOffsets()[dim]) < 0;
      }))
    return "it may start at a negative index";
  if (couldRace(access))
    return "the launch has another access to its tensor, and one of the two is a store";
  if (hl::writes(access) && hl::hasOrderedAtomics(hlgpu::roleOf(access)))
    return "the launch has ordered atomics, which do not cover TMA's stores";
  return std::nullopt;
}

TensorBox::TensorBox(hl::Access access)
    : tensor(access.getTensor()), sizes(access.getOffsets().size(), 1) {
  auto isBuffer = [](Value operand) { return isa<hlgpu::BufferType>(operand.getType()); };
  hlgpu::AllocOp buffer = hlgpu::allocOf(*llvm::find_if(access->getOperands(), isBuffer));
  layout::SwizzleAtoms atoms = buffer.getAtoms();
  swizzleWidth = atoms.swizzleWidth;
  sizes.back() = atoms.width();
  // A box lands in consecutive rows, so it ends at the first axis that it cannot cover.
  ArrayRef<int64_t> shape = access.getTileType().getShape();
  for (size_t axis = shape.size() - 1; axis-- > 0;) {
    int size = std::min<int64_t>(shape[axis], layout::SwizzleAtoms::maxBoxSize);
    sizes[access.getDims()[axis]] = size;
    if (size < shape[axis])
      break;
  }
  // Each CTA of a multicast needs a box of its own.
  if (buffer.getSharing() == hlgpu::Sharing::Multicast) {
    while (llvm::product_of(sizes) * buffer.getCtas() > access.getTileType().getNumElements())
      *llvm::find_if(sizes, [](int size) { return size > 1; }) /= 2;
  }
  for (auto [axis, extent] : llvm::enumerate(access.getExtents().drop_back()))
    if (getConstantIntValue(extent) != shape[axis])
      window = {static_cast<int64_t>(axis), access.getDims()[axis], shape[axis],
                foldedDims(access, axis)};
}

SmallVector<TensorBox> tensorBoxesOf(hlgpu::LaunchOp launch) {
  SmallVector<TensorBox> boxes;
  launch.walk([&](hl::Access access) {
    if (isa<hlgpu::PushOp, hlgpu::StoreAsyncOp>(*access) &&
        !llvm::is_contained(boxes, TensorBox(access)))
      boxes.emplace_back(access);
  });
  return boxes;
}

} // namespace tilec
