#include "dialects/hl/access.h"
#include "passes/passes.h"
#include "passes/reasons.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec {

#define GEN_PASS_DEF_SUBTILESTORES
#include "passes/passes.h.inc"

/// The bits of a column's number along which each thread holds its own elements.
static uint32_t divisibleBits(RankedTensorType tile) {
  // A narrower run of columns would have no swizzle.
  constexpr uint32_t leastBytes = 32;
  return hlgpu::layoutOf(tile).registerMask() & (tile.getShape().back() - 1) &
         -(leastBytes / hl::elementBytes(tile.getElementType()));
}

/// The write that fills the store's buffer. Null if that is not in the store's block.
static hlgpu::WriteOp writeFor(hlgpu::StoreAsyncOp store) {
  for (Operation *user : store.getBuffer().getUsers())
    if (auto write = dyn_cast<hlgpu::WriteOp>(user); write && user->getBlock() == store->getBlock())
      return write;
  return nullptr;
}

static void storeInPieces(hlgpu::StoreAsyncOp store, uint32_t skipped, ArrayRef<Value> buffers) {
  hlgpu::WriteOp write = writeFor(store);
  uint32_t count = 1U << std::popcount(skipped);
  RankedTensorType type = hlgpu::SubtileOp::resultType(write.getValue().getType(), skipped);
  ImplicitLocOpBuilder b(store.getLoc(), store);
  for (uint32_t index : llvm::seq(count)) {
    Value buffer = buffers[index % buffers.size()];
    uint32_t first = layout::deposit(index, skipped);
    Value tile = hlgpu::SubtileOp::create(b, type, write.getValue(), first, skipped);
    if (buffers.size() == 1 && index > 0)
      hlgpu::DrainOp::create(b, buffer);
    hlgpu::WriteOp::create(b, tile, buffer);
    // One barrier then says both that this buffer is full and that the other is free.
    if (index > 0 && index + 1 < count)
      hlgpu::DrainOp::create(b, buffers[(index + 1) % 2]);

    SmallVector<Value> offsets(store.getOffsets()), extents(store.getExtents());
    offsets.back() =
        b.createOrFold<arith::AddIOp>(offsets.back(), hl::constantI64(b, b.getLoc(), first));
    extents.back() = hl::constantI64(b, b.getLoc(), type.getShape().back());
    hlgpu::StoreAsyncOp::create(b, buffer, store.getTensor(), offsets, store.getDims(), extents,
                                store.getAdds(), skipped);
  }
  store.erase();
  write.erase();
}

/// Replaces a buffer that TMA stores from with smaller ones, if the config asks.
static void subtile(hlgpu::AllocOp whole) {
  SmallVector<hlgpu::StoreAsyncOp> stores;
  uint32_t bits = ~0U;
  for (Operation *user : whole->getUsers()) {
    if (auto store = dyn_cast<hlgpu::StoreAsyncOp>(user)) {
      if (!hl::configOf<hl::SubtileConfigAttr>(store) || !writeFor(store))
        return;
      stores.push_back(store);
      bits &= divisibleBits(writeFor(store).getValue().getType());
    }
  }
  if (stores.empty())
    return;
  int64_t asked = hl::configOf<hl::SubtileConfigAttr>(stores.front()).getCount();
  while (int64_t{1} << std::popcount(bits) > asked)
    bits &= bits - 1;
  int64_t count = int64_t{1} << std::popcount(bits);
  std::string pieces = llvm::formatv("goes out in {0} {1}", count, count == 1 ? "piece" : "pieces");
  for (hlgpu::StoreAsyncOp store : stores) {
    if (count < asked)
      reportShortfall(store, store == stores.front(), "store", pieces + ", not " + Twine(asked),
                      "each piece needs some of every thread's elements, in runs of 32 bytes");
    else
      giveReason(store, "it " + pieces + ", as epilogue_subtile asks");
  }
  if (count == 1)
    return;

  ImplicitLocOpBuilder b(whole.getLoc(), whole);
  auto type = hlgpu::SubtileOp::resultType(writeFor(stores.front()).getValue().getType(), bits);
  SmallVector<Value> buffers{hlgpu::AllocOp::create(b, type)};
  if (count > 2)
    buffers.push_back(hlgpu::AllocOp::create(b, type));
  for (hlgpu::StoreAsyncOp store : stores)
    storeInPieces(store, bits, buffers);
  for (Operation *user : llvm::to_vector(whole->getUsers())) {
    if (auto drain = dyn_cast<hlgpu::DrainOp>(user)) {
      SmallVector<Value> drained(drain.getBuffers());
      llvm::erase(drained, whole.getResult());
      drained.append(buffers);
      drain.getBuffersMutable().assign(drained);
    }
  }
  whole.erase();
}

namespace {
struct SubtileStores : impl::SubtileStoresBase<SubtileStores> {
  void runOnKernel() override {
    getOperation().walk([](hl::Access store) {
      if (hl::configOf<hl::SubtileConfigAttr>(store) && !isa<hlgpu::StoreAsyncOp>(*store))
        reportShortfall(store, hl::argumentOf(store.getTensor()).getAlignedBase(), "store",
                        "is not subtiled", "it does not use TMA");
    });
    SmallVector<hlgpu::AllocOp> buffers;
    getOperation().walk([&](hlgpu::AllocOp alloc) { buffers.push_back(alloc); });
    llvm::for_each(buffers, subtile);
  }
};
} // namespace

} // namespace tilec
