// tcgen05.mma, and the tcgen05.cp that feeds it. Tensor memory is kept by column, so this computes
// the transpose of the product: D[n][m] += B[n][k] * A[k][m].
#include "emulator/instructions/opcodes.h"
#include "emulator/instructions/shared_matrix.h"
#include "emulator/instructions/tcgen05_descriptor.h"

#include <algorithm>
#include <ranges>

namespace tilec::emulator {
namespace {

constexpr unsigned laneCount = TensorMemory::laneCount, runLanes = TensorMemory::runLanes;

/// A warp's copies and products take effect in order, save for what `TensorMemory` checks apart.
Access pipelinedAccess(const Warp &warp) {
  Access access = warp.access(Mmas);
  access.pipelined = true;
  return access;
}

/// The CTAs that an instruction acts on: the warp's own, or both of its pair.
auto groupOf(Warp &warp, unsigned ctas) {
  auto first = warp.cluster.ctas.begin() + (warp.cta.rank - warp.cta.rank % ctas);
  return std::ranges::subrange(first, first + ctas);
}

/// A matrix in tensor memory that has 128 rows, or 64 in half of each warp's 32 lanes.
class TensorTile {
public:
  TensorTile(TensorMemory &memory, uint32_t address, unsigned rows)
      : firstLane(address >> 16), firstColumn(address & 0xffff), memory(memory), rows(rows) {
    if (firstLane != 0 && (rows != 64 || firstLane != runLanes))
      fail("a matrix of ", rows, " rows cannot begin at lane ", firstLane, " of tensor memory");
  }

  TensorMemory::Region region(unsigned columns) const {
    return {firstLane, firstColumn, rows, columns};
  }

  /// Puts element (row, c) at out[c * rows + row].
  void read(const Access &access, unsigned columns, Type type, float *out) const {
    unsigned perCell = 32 / type.bits;
    for (unsigned column = 0; column < columns / perCell; ++column)
      for (unsigned row = 0; row < rows; row += runLanes) {
        auto run = memory.read(access, laneOf(row), firstColumn + column);
        for (unsigned i = 0; i < perCell; ++i)
          std::ranges::transform(run, &out[(column * perCell + i) * rows + row],
                                 [&](uint32_t cell) { return matrixElement(cell, type, i); });
      }
  }

  void write(const Access &access, unsigned columns, const void *cells) const {
    const auto *run = static_cast<const TensorMemory::Run *>(cells);
    for (unsigned column = 0; column < columns; ++column)
      for (unsigned row = 0; row < rows; row += runLanes)
        memory.write(access, laneOf(row), firstColumn + column, *run++);
  }

  const uint32_t firstLane, firstColumn;

private:
  uint32_t laneOf(unsigned row) const { return firstLane + row * (laneCount / rows); }

  TensorMemory &memory;
  unsigned rows;
};

/// The cell of row r is in lane r % 32 and column r / 32, and again in each further 32 lanes.
std::vector<uint32_t> readScaleCells(TensorMemory &memory, const Access &access, uint32_t address,
                                     unsigned rows) {
  // CUTLASS leaves the scales' id in the top two bits.
  TensorTile tile(memory, address & ~(3U << 30), laneCount);
  memory.checkNoProduct(access, tile.region((rows + warpSize - 1) / warpSize));
  std::vector<uint32_t> cells;
  for (unsigned row = 0; row < rows; row += runLanes) {
    uint32_t column = tile.firstColumn + row / warpSize;
    TensorMemory::Run run = memory.read(access, row % warpSize, column);
    for (unsigned lane = row % warpSize + warpSize; lane < laneCount; lane += warpSize)
      if (memory.read(access, lane, column) != run)
        fail("scales must be repeated in each 32 lanes of tensor memory, but in column ", column,
             " those from lane ", lane, " differ from those from lane ", row % warpSize);
    cells.insert(cells.end(), run.begin(), run.end());
  }
  cells.resize(rows);
  return cells;
}

class Multiply {
public:
  Multiply(Decoder &decoder, unsigned ctas)
      : ctas(ctas), kind(decoder.expectOneOf({"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8",
                                              "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"})),
        scaling(takeBlockScaling(decoder, kind)), d(decoder.address()),
        aIsShared(!decoder.nextIs(Operand::Address)),
        a(aIsShared ? Address{decoder.source(64)} : decoder.address()), b(decoder.source(64)),
        descriptor(decoder.source(32)) {
    decoder.accept("collector::a::discard");
    if (scaling) {
      aScales = decoder.address();
      bScales = decoder.address();
    } else if (decoder.nextIs(Operand::List)) {
      disabledLanes = decoder.sources(size_t{4} * ctas, 32);
    }
    accumulates = decoder.condition();
    decoder.kernel.tracksRegisters = true;
  }

  void operator()(Warp &warp, LaneMask lanes) const {
    for (unsigned lane : SetBits{lanes})
      issue(warp, warp.currentLane = lane);
  }

private:
  static uint64_t valueOf(Warp &warp, const Address &address) {
    return warp.read(address.base, warp.currentLane) + address.offset;
  }

  /// Each CTA has an equal share of M and N in its shared memory.
  void issue(Warp &warp, unsigned lane) const {
    for (Register mask : disabledLanes)
      if (warp.read(mask, lane) != 0)
        fail("the emulator does not disable output lanes");
    InstructionDescriptor shape(warp.read(descriptor, lane), kind, ctas, scaling);
    size_t k = mmaDepth(shape.aType), share = shape.n / ctas;
    std::array<float, widestMma * deepestMma> columns;
    SharedMatrix matrix(warp, warp.read(b, lane), SharedMatrix::Blackwell, shape.bType,
                        shape.bTransposed);
    for (const Cta &cta : groupOf(warp, ctas))
      matrix.in(cta.rank).read(0, share, &columns[cta.rank % ctas * share * k], k, 1);
    if (shape.negates)
      negate(std::span(columns).first(shape.n * k));
    for (Cta &cta : groupOf(warp, ctas))
      multiplyIn(cta, warp, shape, columns.data());
  }

  /// Puts the row that each of `lanes` lanes multiplies at out[k * lanes + lane].
  void readA(Cta &cta, Warp &warp, const InstructionDescriptor &shape, const TensorTile &result,
             unsigned lanes, float *out) const {
    if (aIsShared) {
      SharedMatrix matrix(warp, valueOf(warp, a), SharedMatrix::Blackwell, shape.aType,
                          shape.aTransposed);
      for (unsigned first = 0, rows = shape.m / ctas; first < lanes; first += rows)
        matrix.in(cta.rank).read(0, rows, out + first, 1, lanes);
      return;
    }
    TensorTile tile(cta.tensorMemory, valueOf(warp, a), lanes);
    if (shape.aTransposed || tile.firstLane != result.firstLane)
      fail("an A in tensor memory must be K-major and begin at the same lane as D");
    cta.tensorMemory.checkNoProduct(warp.access(Mmas), tile.region(mmaBytesOfK / 4));
    tile.read(pipelinedAccess(warp), mmaDepth(shape.aType), shape.aType, out);
  }

  /// Computes the rows of the result that lie in `cta`, given all the columns of B.
  void multiplyIn(Cta &cta, Warp &warp, const InstructionDescriptor &shape,
                  const float *columns) const {
    // With 64 rows in each CTA of a pair, the upper lanes repeat them for the second half of N.
    bool isFolded = ctas == 2 && shape.m == laneCount;
    unsigned lanes = isFolded ? laneCount : shape.m / ctas,
             width = isFolded ? shape.n / 2 : shape.n;
    unsigned k = mmaDepth(shape.aType);
    TensorMemory &memory = cta.tensorMemory;
    TensorTile result(memory, valueOf(warp, d), lanes);
    std::array<float, deepestMma * laneCount> rows;
    readA(cta, warp, shape, result, lanes, rows.data());

    Access access = pipelinedAccess(warp);
    memory.start(warp.access(Mmas), {result.region(width), shape.m, k, kind});
    std::vector<float> sums(size_t(width) * lanes);
    if (warp.test(accumulates) >> warp.currentLane & 1)
      result.read(access, width, scalar(f32), sums.data());
    auto add = [&](float *to, const float *someColumns) {
      Product product{to, someColumns, rows.data(), width, lanes, k};
      auto scales = [&](const Address &address, unsigned count, unsigned firstByte) {
        return scaling->decode(readScaleCells(memory, access, valueOf(warp, address), count),
                               firstByte, shape.scalesAreUe8m0);
      };
      if (scaling)
        product.addScaled(scales(bScales, width, shape.bScaleByte),
                          scales(aScales, lanes, shape.aScaleByte));
      else if (shape.aType.kind == Type::Float)
        product.add();
      else
        product.addIntegers(shape.saturates);
    };
    std::vector<float> upper = isFolded ? sums : std::vector<float>();
    add(sums.data(), columns);
    if (isFolded) {
      add(upper.data(), columns + size_t(width) * k);
      for (size_t first = laneCount / 2; first < sums.size(); first += laneCount)
        std::copy_n(&upper[first], laneCount / 2, &sums[first]);
    }
    result.write(access, width, sums.data());
  }

  unsigned ctas;
  std::string_view kind;
  std::optional<BlockScaling> scaling;
  Address d;
  bool aIsShared;
  Address a, aScales, bScales;
  Register b, descriptor, accumulates;
  std::vector<Register> disabledLanes;
};

/// `sources` says, for each 32 lanes, which 32 rows of the matrix they get.
void copyToTensorMemory(Warp &warp, const SharedMatrix &matrix,
                        const std::array<unsigned, 4> &sources, unsigned columns,
                        TensorMemory &memory, uint32_t address) {
  Access access = warp.access(Mmas);
  std::array<std::array<uint32_t, laneCount>, 8> cells;
  for (unsigned lane = 0; lane < laneCount; ++lane)
    for (unsigned column = 0; column < columns; column += 4) {
      const uint32_t *words =
          matrix.piece(access, sources[lane / warpSize] * warpSize + lane % warpSize, column);
      for (unsigned i = 0; i < 4; ++i)
        cells[column + i][lane] = words[i];
    }
  TensorTile tile(memory, address, laneCount);
  memory.checkNoProduct(access, tile.region(columns));
  tile.write(pipelinedAccess(warp), columns, cells.data());
}

} // namespace

Action decodeTcgen05Mma(Decoder &decoder, unsigned ctas) { return Multiply(decoder, ctas); }

Action decodeTcgen05Copy(Decoder &decoder, unsigned ctas) {
  std::string_view shape = decoder.expectOneOf({"128x256b", "128x128b", "64x128b", "32x128b"});
  unsigned columns = shape == "128x256b" ? 8 : 4;
  std::array<unsigned, 4> sources{0, 1, 2, 3};
  if (shape == "32x128b") {
    decoder.expect("warpx4");
    sources = {};
  } else if (shape == "64x128b") {
    bool alternates = decoder.expectOneOf({"warpx2::02_13", "warpx2::01_23"}) == "warpx2::02_13";
    sources = alternates ? std::array{0U, 1U, 0U, 1U} : std::array{0U, 0U, 1U, 1U};
  }
  Address address = decoder.address();
  decoder.kernel.tracksRegisters = true;
  return [=, descriptor = decoder.source(64)](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      warp.currentLane = lane;
      SharedMatrix matrix(warp, warp.read(descriptor, lane), SharedMatrix::Blackwell, scalar(f32),
                          false);
      for (Cta &cta : groupOf(warp, ctas))
        copyToTensorMemory(warp, matrix.in(cta.rank), sources, columns, cta.tensorMemory,
                           warp.read(address.base, lane) + address.offset);
    }
  };
}

} // namespace tilec::emulator
