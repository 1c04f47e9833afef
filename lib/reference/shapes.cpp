// The ops that move elements, or combine them.
#include "reference/interpreter.h"

namespace tilec::reference {

Tile Evaluator::reshape(hl::ReshapeOp op) {
  const Tile &source = tile(op.getSource());
  if (op.regroups()) {
    Tile whole = zeros(Shape(op.getSource().getType().getShape()));
    if (!source.data.empty())
      forEachPoint(source.shape, whole.strides(), source.strides(),
                   [&](int64_t to, int64_t from) { whole.data[to] = source.data[from]; });
    return {Shape(op.getType().getShape()), whole.data};
  }
  Shape kept, shape;
  for (auto [size, extent] : llvm::zip(op.getSource().getType().getShape(), source.shape))
    if (size != 1)
      kept.push_back(extent);
  const int64_t *next = kept.begin();
  for (int64_t size : op.getType().getShape())
    shape.push_back(size == 1 ? 1 : *next++);
  return gather(source, shape, computeSuffixProduct(shape));
}

Tile Evaluator::broadcast(hl::BroadcastOp op) {
  const Tile &source = tile(op.getSource());
  Shape shape = source.shape, strides = source.strides();
  for (auto [axis, size] : llvm::enumerate(op.getSource().getType().getShape())) {
    if (size == 1) {
      shape[axis] *= op.getType().getDimSize(axis);
      strides[axis] = 0;
    }
  }
  return gather(source, shape, strides);
}

Tile Evaluator::slice(hl::SliceOp op) {
  size_t axis = op.getAxis();
  Shape shape = tile(op.getSource()).shape;
  shape[axis] = clipped(op.getExtent(), op.getSource().getType().getDimSize(axis))[0];
  Tile source = crop(op.getSource(), shape);
  __int128 begin = integer(op.getBegin()), length = op.getType().getDimSize(axis);
  __int128 first = std::max<__int128>(begin, 0),
           end = std::min<__int128>(begin + length, shape[axis]);
  shape[axis] = length;
  Tile result = zeros(shape);
  shape[axis] = end - first;
  if (first < end && !source.data.empty())
    forEachPoint(
        shape, result.strides(), source.strides(),
        [&](int64_t to, int64_t from) { result.data[to] = source.data[from]; },
        (first - begin) * result.strides()[axis], first * source.strides()[axis]);
  return result;
}

Tile Evaluator::take(hl::TakeOp op) {
  Tile source = crop(op.getSource(), clipped(op.getExtents(), op.getSource().getType().getShape()));
  Tile result = zeros(sharedShape(op, op.getIndices()));
  auto indices =
      llvm::map_to_vector<0>(op.getIndices(), [&](Value v) { return crop(v, result.shape); });
  for (auto [lane, number] : llvm::enumerate(result.data)) {
    uint64_t position = 0;
    bool inside = !source.data.empty();
    for (auto [index, size] : llvm::zip(indices, source.shape)) {
      inside &= index.data[lane].integer >= 0 && index.data[lane].integer < size;
      position = position * size + index.data[lane].integer;
    }
    if (inside)
      number = source.data[position];
  }
  return result;
}

Tile Evaluator::mask(hl::MaskOp op) {
  Tile result = tile(op.getOther());
  Tile taken = crop(op.getValue(), clipped(op.getExtents(), result.shape));
  if (!taken.data.empty())
    forEachPoint(taken.shape, result.strides(), taken.strides(),
                 [&](int64_t to, int64_t from) { result.data[to] = taken.data[from]; });
  return result;
}

Tile Evaluator::reduce(hl::ReduceOp op) {
  size_t axis = op.getAxis();
  Shape shape = tile(op.getSource()).shape;
  shape[axis] = clipped(op.getExtent(), op.getSource().getType().getDimSize(axis))[0];
  Tile source = crop(op.getSource(), shape);
  shape.erase(shape.begin() + axis);
  Tile result = zeros(shape);
  Shape strides = result.strides();
  strides.insert(strides.begin() + axis, 0);

  DType dtype = dtypeOf(op);
  hl::Combiner combiner = op.getCombiner();
  llvm::fill(result.data, identity(combiner, dtype));
  if (perturbation() && combiner == hl::Combiner::Sum && dtypes[dtype].isFloat)
    perturbation()->perturbTerms(dtype, source);
  if (!source.data.empty())
    forEachPoint(source.shape, strides, source.strides(), [&](int64_t to, int64_t from) {
      result.data[to] =
          combine(combiner, dtypes[dtype].isFloat, result.data[to], source.data[from]);
    });
  for (Number &number : result.data)
    number = round(dtype, number);
  return result;
}

void Evaluator::scan(Operation *op, ValueRange sources, size_t axis, Value extent, bool reverse) {
  Shape shape = sharedShape(sources[0], sources);
  int64_t length = shape[axis] = clipped(extent, hl::tileTypeOf(sources[0]).getDimSize(axis))[0];
  if (length == 0 && isa<hl::FoldOp>(op))
    throw Fault{"this reduces no elements, and its combiner has no identity"};
  auto running = llvm::map_to_vector<0>(sources, [&](Value v) { return crop(v, shape); });

  Block &combiner = op->getRegion(0).front();
  Shape strides = computeSuffixProduct(shape);
  int64_t step = reverse ? -strides[axis] : strides[axis];
  auto scanLine = [&](int64_t lane, int64_t) {
    for (int64_t done = 1; done < length; ++done, lane += step) {
      for (auto [i, values] : llvm::enumerate(running)) {
        tiles[combiner.getArgument(i)] = {{}, {values.data[lane]}};
        tiles[combiner.getArgument(running.size() + i)] = {{}, {values.data[lane + step]}};
      }
      for (Operation &nested : combiner.without_terminator())
        run(&nested);
      for (auto [values, result] : llvm::zip(running, combiner.back().getOperands()))
        values.data[lane + step] = tile(result).data[0];
    }
  };
  int64_t last = (length - 1) * strides[axis];
  shape.erase(shape.begin() + axis);
  strides.erase(strides.begin() + axis);
  if (!running[0].data.empty())
    forEachPoint(shape, strides, strides, scanLine, reverse ? last : 0);

  for (auto [result, values] : llvm::zip(op->getResults(), running)) {
    if (isa<hl::FoldOp>(op) && !values.data.empty())
      values.data.erase(values.data.begin(), values.data.begin() + last);
    tiles[result] = isa<hl::FoldOp>(op) ? gather(values, shape, strides) : std::move(values);
  }
}

void Evaluator::sort(hl::SortOp op) {
  size_t axis = op.getAxis();
  int64_t extent = std::max<int64_t>(integer(op.getExtent()), 0);
  Shape shape = sharedShape(op.getSource(), op->getOperands().drop_back());
  if (!op.getPositions())
    shape[axis] = std::min(extent, op.getSource().getType().getDimSize(axis));
  Tile source = crop(op.getSource(), shape);
  Tile positions = op.getPositions() ? crop(op.getPositions(), shape) : Tile();
  int64_t length = shape[axis];
  int64_t count = shape[axis] =
      std::min({length, extent, op.getValues().getType().getDimSize(axis)});
  Tile values = zeros(shape), indices = values;

  bool isReal = dtypes[dtypeOf(op.getSource())].isFloat;
  auto isBelow = [&](Number a, Number b) {
    return isReal ? a.real < b.real || (std::isnan(b.real) && !std::isnan(a.real))
                  : a.integer < b.integer;
  };
  int64_t step = source.strides()[axis];
  auto sortLine = [&](int64_t to, int64_t from) {
    std::vector<std::pair<int64_t, Number>> line;
    for (int64_t i = 0; i < length; ++i, from += step)
      if (int64_t at = op.getPositions() ? positions.data[from].integer : i; at < extent)
        line.emplace_back(at, source.data[from]);
    llvm::sort(line, llvm::less_first());
    llvm::stable_sort(line, [&](const auto &a, const auto &b) {
      return op.getReverse() ? isBelow(b.second, a.second) : isBelow(a.second, b.second);
    });
    for (int64_t i = 0; i < std::min(count, std::ssize(line)); ++i, to += step)
      std::tie(indices.data[to].integer, values.data[to]) = line[i];
  };
  shape[axis] = 1;
  if (!values.data.empty())
    forEachPoint(shape, values.strides(), source.strides(), sortLine);
  tiles[op.getValues()] = std::move(values);
  tiles[op.getIndices()] = std::move(indices);
}

Tile Evaluator::histogram(hl::HistogramOp op) {
  Tile source = crop(op.getSource(), clipped(op.getExtents(), op.getSource().getType().getShape()));
  Tile counts = zeros(Shape(op.getType().getShape()));
  for (Number number : source.data)
    if (number.integer >= 0 && number.integer < std::ssize(counts.data))
      ++counts.data[number.integer].integer;
  return counts;
}

/// An operand's numbers times their scales. `axis` is the contracted one, along which it grows to
/// twice the length if it holds pairs of e2m1.
Tile Evaluator::applyScales(hl::DotOp op, const Tile &operand, size_t axis) const {
  bool holdsPairs = dtypeOf(op.getLhs()) == TILEC_U8;
  int64_t perElement = holdsPairs ? 2 : 1, run = op.getRun();
  Value given = axis == 1 ? op.getScales().front() : op.getScales().back();
  Shape shape = operand.shape, runs = operand.shape;
  shape[axis] *= perElement;
  runs[axis] = llvm::divideCeil(runs[axis], run);
  Tile scales = crop(given, runs), result = zeros(shape);
  DType scaleType = dtypeOf(given);
  for (auto [position, number] : llvm::enumerate(result.data)) {
    std::array<int64_t, 2> at{static_cast<int64_t>(position) / shape[1],
                              static_cast<int64_t>(position) % shape[1]};
    int64_t half = at[axis] % perElement;
    at[axis] /= perElement;
    number = operand.data[at[0] * operand.shape[1] + at[1]];
    if (holdsPairs)
      number = fromBits(TILEC_E2M1, number.integer >> 4 * half & 15);
    at[axis] /= run;
    double scale = narrowed(scaleType, scales.data[at[0] * runs[1] + at[1]]).real;
    if (scale < 0)
      throw Fault{"this has a negative scale, whose sign tensor cores would ignore; if the scales "
                  "are drawn at random, say with hl::sample that they are positive"};
    number.real *= scale;
  }
  return result;
}

template <typename T>
static void addProducts(T Number::*field, const Tile &lhs, const Tile &rhs, Tile &sums) {
  int64_t rows = lhs.shape.end()[-2], depth = lhs.shape.back(), columns = rhs.shape.back();
  // `i` runs through the rows of one matrix after another.
  for (int64_t i = 0; i * columns < std::ssize(sums.data); ++i)
    for (int64_t k = 0, first = i / rows * depth; k < depth; ++k)
      for (int64_t j = 0; j < columns; ++j)
        sums.data[i * columns + j].*field +=
            lhs.data[i * depth + k].*field * rhs.data[(first + k) * columns + j].*field;
}

Tile Evaluator::dot(hl::DotOp op) {
  Shape shape = tile(op.getAcc()).shape;
  size_t last = shape.size() - 1;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (axis != last)
      size = std::min(size, tile(op.getLhs()).shape[axis]);
    if (axis != last - 1)
      size = std::min(size, tile(op.getRhs()).shape[axis]);
  }
  for (auto [axis, scales] : llvm::enumerate(op.getScales()))
    shape[axis] = std::min(shape[axis], tile(scales).shape[axis]);
  int64_t depth = clipped(op.getExtent(), hl::columnsOf(op.getLhs().getType()))[0];
  Shape left = shape, right = shape;
  left[last] = right[last - 1] = depth;
  Tile lhs = crop(op.getLhs(), left), rhs = crop(op.getRhs(), right);
  if (op.isScaled()) {
    lhs = applyScales(op, lhs, 1);
    rhs = applyScales(op, rhs, 0);
    depth = lhs.shape[1];
  }
  Tile result = crop(op.getAcc(), shape);
  evaluation.dotFlops += 2.0 * ShapedType::getNumElements(shape) * depth;
  DType dtype = dtypeOf(op);
  if (dtypes[dtype].isFloat) {
    if (perturbation())
      perturbation()->perturbLhs(op, lhs);
    addProducts(&Number::real, lhs, rhs, result);
    if (perturbation() && dtype == TILEC_F32)
      perturbation()->perturbSums(depth, result);
  } else {
    addProducts(&Number::integer, lhs, rhs, result);
  }
  for (Number &number : result.data)
    number = round(dtype, number);
  return result;
}

} // namespace tilec::reference
