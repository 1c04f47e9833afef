// tcgen05.mma. Tensor memory is kept by column, so this computes the transpose of the product:
// D[n][m] += B[n][k] * A[k][m].
#include "emulator/instructions/opcodes.h"
#include "emulator/instructions/shared_matrix.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

constexpr unsigned tallestMma = 128;

struct InstructionDescriptor {
  unsigned m, n;
  FloatFormat aFormat, bFormat;
  bool negates, aTransposed, bTransposed;

  InstructionDescriptor(uint32_t bits, std::string_view kind)
      : m((bits >> 24 & 31) * 16), n((bits >> 17 & 63) * 8), negates((bits >> 13 ^ bits >> 14) & 1),
        aTransposed(bits >> 15 & 1), bTransposed(bits >> 16 & 1) {
    auto refuse = [&](auto... why) {
      fail("bad instruction descriptor ", hex(bits), ": ", why...);
    };
    auto formatOf = [&](unsigned code) {
      if (kind == "kind::tf32" ? code != 2 : code > 1)
        refuse("the operand type ", code, " is not one that the emulator knows for ", kind);
      return kind == "kind::tf32"  ? tf32
             : kind == "kind::f16" ? (code ? bf16 : f16)
                                   : (code ? e5m2 : e4m3);
    };
    if (bits & 0xe080004f)
      refuse("reserved bits, or those for sparsity or saturation, are set");
    if ((bits >> 4 & 3) != 1)
      refuse("the emulator needs an f32 accumulator");
    if ((m != 64 && m != tallestMma) || n == 0 || n > widestMma)
      refuse("M must be 64 or 128 and N from 8 to 256, not ", m, " and ", n);
    aFormat = formatOf(bits >> 7 & 7);
    bFormat = formatOf(bits >> 10 & 7);
    if (kind == "kind::f16" && aFormat != bFormat)
      refuse("one operand is f16 and the other bf16");
  }
};

/// A matrix of 64 or 128 rows in tensor memory. One of 64 uses half of each warp's 32 lanes.
class TensorTile {
public:
  TensorTile(uint32_t address, unsigned rows)
      : firstLane(address >> 16), firstColumn(address & 0xffff), rows(rows) {
    if (firstLane != 0 && (rows != 64 || firstLane != TensorMemory::runLanes))
      fail("a matrix of ", rows, " rows cannot begin at lane ", firstLane, " of tensor memory");
  }

  /// Puts element (row, c) at out[c * rows + row].
  void read(Warp &warp, const Access &access, unsigned columns, FloatFormat format,
            float *out) const {
    unsigned perCell = 32 / format.bits();
    for (unsigned column = 0; column < columns / perCell; ++column)
      for (unsigned row = 0; row < rows; row += TensorMemory::runLanes) {
        auto run = warp.cta.tensorMemory.read(access, laneOf(row), firstColumn + column);
        for (unsigned i = 0; i < perCell; ++i)
          std::ranges::transform(run, &out[(column * perCell + i) * rows + row],
                                 [&](uint32_t cell) { return matrixElement(cell, format, i); });
      }
  }

  void write(Warp &warp, const Access &access, unsigned columns, const float *values) const {
    for (unsigned column = 0; column < columns; ++column)
      for (unsigned row = 0; row < rows; row += TensorMemory::runLanes)
        warp.cta.tensorMemory.write(
            access, laneOf(row), firstColumn + column,
            *reinterpret_cast<const TensorMemory::Run *>(&values[column * rows + row]));
  }

  const uint32_t firstLane, firstColumn;

private:
  uint32_t laneOf(unsigned row) const { return firstLane + row * (tallestMma / rows); }

  unsigned rows;
};

class Multiply {
public:
  explicit Multiply(Decoder &decoder)
      : kind(decoder.expectOneOf({"kind::f16", "kind::tf32", "kind::f8f6f4"})),
        d(decoder.address()), aIsShared(!decoder.nextIs(Operand::Address)),
        a(aIsShared ? Address{decoder.source(64)} : decoder.address()), b(decoder.source(64)),
        descriptor(decoder.source(32)) {
    decoder.accept("collector::a::discard");
    if (decoder.nextIs(Operand::List))
      disabledLanes = decoder.sources(4, 32);
    accumulates = decoder.condition();
    decoder.kernel.tracksRegisters = true;
  }

  void operator()(Warp &warp, LaneMask lanes) const {
    for (unsigned lane : SetBits{lanes})
      issue(warp, warp.currentLane = lane);
  }

private:
  void readA(Warp &warp, unsigned lane, const InstructionDescriptor &shape,
             const TensorTile &result, float *out) const {
    uint64_t where = warp.read(a.base, lane) + a.offset;
    if (aIsShared)
      return SharedMatrix(where, SharedMatrix::Blackwell, shape.aFormat, shape.aTransposed)
          .read(warp, 0, shape.m, out, 1, shape.m);
    TensorTile tile(where, shape.m);
    if (shape.aTransposed || tile.firstLane != result.firstLane)
      fail("an A in tensor memory must be K-major and begin at the same lane as D");
    tile.read(warp, warp.access(Mmas), mmaDepth(shape.aFormat), shape.aFormat, out);
  }

  void issue(Warp &warp, unsigned lane) const {
    for (Register mask : disabledLanes)
      if (warp.read(mask, lane) != 0)
        fail("the emulator does not disable output lanes");
    InstructionDescriptor shape(warp.read(descriptor, lane), kind);
    TensorTile result(warp.read(d.base, lane) + d.offset, shape.m);
    unsigned k = mmaDepth(shape.aFormat);
    std::array<float, mmaBytesOfK * tallestMma> right;
    std::array<float, widestMma * mmaBytesOfK> left;
    readA(warp, lane, shape, result, right.data());
    SharedMatrix(warp.read(b, lane), SharedMatrix::Blackwell, shape.bFormat, shape.bTransposed)
        .read(warp, 0, shape.n, left.data(), k, 1);
    if (shape.negates)
      negate(std::span(left).first(shape.n * k));

    Access chained = warp.access(Mmas);
    warp.cta.tensorMemory.start(chained,
                                {result.firstLane, result.firstColumn, shape.m, shape.n, k});
    chained.pipelined = true;
    std::vector<float> sums(size_t(shape.n) * shape.m);
    if (warp.test(accumulates) >> lane & 1)
      result.read(warp, chained, shape.n, f32, sums.data());
    multiplyAccumulate(sums.data(), left.data(), right.data(), shape.n, shape.m, k);
    result.write(warp, chained, shape.n, sums.data());
  }

  std::string_view kind;
  Address d;
  bool aIsShared;
  Address a;
  Register b, descriptor, accumulates;
  std::vector<Register> disabledLanes;
};

} // namespace

Action decodeTcgen05Mma(Decoder &decoder) { return Multiply(decoder); }

} // namespace tilec::emulator
