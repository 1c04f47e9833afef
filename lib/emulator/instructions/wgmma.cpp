// Hopper's warpgroup MMA. Each warp computes its 16 rows when it issues the instruction; the
// results and the shared operands are then off limits until a wait covers them.
#include "emulator/instructions/fragments.h"
#include "emulator/instructions/opcodes.h"
#include "emulator/instructions/shared_matrix.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

constexpr unsigned rowsPerWarp = 16;

bool takeNegation(Decoder &decoder) {
  auto scale = int64_t(decoder.immediate());
  if (scale != 1 && scale != -1)
    fail("an operand's scale must be 1 or -1, not ", scale);
  return scale < 0;
}

class WarpgroupMultiply {
public:
  explicit WarpgroupMultiply(Decoder &decoder) {
    auto [m, columns, k] = decoder.shape();
    n = columns;
    Type resultType = decoder.type();
    aType = decoder.type();
    bType = decoder.type();
    if (!areMmaTypes(resultType, aType, bType))
      fail("unknown instruction: only tf32, f16, bf16 or fp8 operands with f32 accumulators, or "
           "8-bit integers with s32 ones");
    if (m != 64 || n == 0 || n % 8 != 0 || n > widestMma || k != mmaDepth(aType))
      fail("wgmma has no such shape for this type");
    d = decoder.destinations(n / 2, 32);
    bool aIsShared = decoder.listLength() == 1;
    a = aIsShared ? decoder.sources(1, 64) : decoder.sources(4, 32);
    b = decoder.source(64);
    accumulates = decoder.condition();
    if (aType.kind == Type::Float) {
      negates = takeNegation(decoder);
      negates ^= takeNegation(decoder);
    } else {
      saturates = decoder.accept("satfinite");
    }
    if (aType.bits == 16) {
      aTransposed = aIsShared && decoder.immediate() != 0;
      bTransposed = decoder.immediate() != 0;
    }
    decoder.kernel.tracksRegisters = true;
  }

  void operator()(Warp &warp, LaneMask lanes) const {
    if (warp.wgmmaFence == WgmmaFence::Needed)
      fail("missing wgmma.fence: one must precede the first wgmma, and the first after results "
           "have been used");
    unsigned k = mmaDepth(aType), firstRow = (warp.index - warp.warpgroup()) * rowsPerWarp;
    std::array<float, rowsPerWarp * mmaBytesOfK> left;
    std::array<float, mmaBytesOfK * widestMma> right;
    std::array<float, rowsPerWarp * widestMma> sums;
    if (a.size() == 1)
      SharedMatrix(warp, warp.uniform(a[0], lanes), SharedMatrix::Hopper, aType, aTransposed)
          .read(firstRow, rowsPerWarp, left.data(), k, 1);
    else
      gatherOperand(warp, a, aType, left.data());
    if (negates)
      negate(std::span(left).first(rowsPerWarp * k));
    SharedMatrix(warp, warp.uniform(b, lanes), SharedMatrix::Hopper, bType, bTransposed)
        .read(0, n, right.data(), 1, n);
    if (warp.test(accumulates) & 1)
      gatherAccumulator(warp, d, sums.data());
    else
      std::fill_n(sums.begin(), rowsPerWarp * n, 0);
    Product product{sums.data(), left.data(), right.data(), rowsPerWarp, n, k};
    if (aType.kind != Type::Float)
      product.addIntegers(saturates);
    else if (aType.bits == 8)
      product.addInShortSums(aType.format, bType.format);
    else
      product.add();
    scatterAccumulator(warp, d, sums.data());
    warp.deferResults(Mmas);
  }

private:
  unsigned n;
  Type aType, bType;
  /// `a` is one descriptor or four registers.
  std::vector<Register> d, a;
  Register b, accumulates;
  bool negates = false, saturates = false, aTransposed = false, bTransposed = false;
};

/// The four warps' MMAs run as one, which is why a single thread may release a slot of shared
/// memory for them all once it has waited.
void wait(Warp &warp, uint64_t pending) {
  size_t committed = warp.groups[Mmas].size();
  if (pending < committed) {
    size_t last = committed - pending - 1;
    unsigned first = warp.warpgroup();
    for (unsigned i = first; i < first + warpsPerGroup; ++i)
      if (warp.cta.warps[i].groups[Mmas].size() <= last)
        return warp.stall();
    for (unsigned i = first; i < first + warpsPerGroup; ++i)
      warp.known.clock.advance(agentOf(Mmas, warp.cta.warps[i].agent),
                               warp.cta.warps[i].groups[Mmas][last]);
  }
  if (warp.wgmmaFence == WgmmaFence::Done)
    warp.wgmmaFence = WgmmaFence::DoneAndWaited;
}

} // namespace

Action decodeWgmma(Decoder &decoder) {
  decoder.expectSyncAligned();
  if (decoder.accept("fence"))
    return [](Warp &warp, LaneMask) { warp.wgmmaFence = WgmmaFence::Done; };
  if (decoder.accept("commit_group"))
    return [](Warp &warp, LaneMask) {
      warp.commitGroup(Mmas);
      ++warp.cluster.events;
    };
  if (decoder.accept("wait_group"))
    return [pending = decoder.immediate()](Warp &warp, LaneMask) { wait(warp, pending); };
  decoder.expect("mma_async");
  return WarpgroupMultiply(decoder);
}

} // namespace tilec::emulator
