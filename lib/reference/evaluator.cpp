#include "reference/evaluator.h"

#include "dialects/hl/access.h"
#include "reference/memory.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tilec::reference {

namespace {

class Evaluator {
public:
  Evaluator(std::span<const tilec_argument> arguments, const Sizes &sizes, Mode mode)
      : arguments(arguments), sizes(sizes), mode(mode) {}

  /// Runs `action`, and turns a fault into an error at the op that was being evaluated.
  LogicalResult guarded(function_ref<void()> action);
  void run(Operation *op);
  /// Evaluates just what a scalar needs.
  Number demand(Value value);

  Evaluation evaluation;
  std::map<Operation *, Memory> memories;

private:
  const Tile &tile(Value value) const { return tiles.find(value)->second; }
  int64_t integer(Value value) const { return tile(value).data[0].integer; }
  Shape integers(ValueRange values) const;
  /// The extents as a shape, each within its axis's size.
  Shape clipped(ValueRange extents, ArrayRef<int64_t> sizes) const;
  Tile zeros(const Shape &shape) const;
  /// The tile whose lane at each point is the source's under `strides`.
  Tile gather(const Tile &source, const Shape &shape, ArrayRef<int64_t> strides) const;
  Tile crop(Value value, const Shape &shape) const;
  Box boxOf(hl::Access access) const;

  Tile compute(Operation *op);
  Tile pointwise(Operation *op);
  Tile reshape(hl::ReshapeOp op);
  Tile broadcast(hl::BroadcastOp op);
  Tile mask(hl::MaskOp op);
  Tile reduce(hl::ReduceOp op);
  Tile dot(hl::DotOp op);
  void loop(hl::LoopOp op);

  std::span<const tilec_argument> arguments;
  const Sizes &sizes;
  Mode mode;
  DenseMap<Value, Tile> tiles;
  Operation *current = nullptr;
  int64_t instance = 0;
};

} // namespace

static Tile scalar(Number value) { return {{}, {value}}; }

Shape Evaluator::integers(ValueRange values) const {
  return llvm::map_to_vector(values, [&](Value value) { return integer(value); });
}

Shape Evaluator::clipped(ValueRange extents, ArrayRef<int64_t> limits) const {
  Shape shape = integers(extents);
  for (auto [extent, limit] : llvm::zip(shape, limits))
    extent = std::clamp<int64_t>(extent, 0, limit);
  return shape;
}

Tile Evaluator::zeros(const Shape &shape) const {
  Tile result{shape, {}};
  if (mode == Mode::Compute || shape.empty())
    result.data.resize(ShapedType::getNumElements(shape));
  return result;
}

Tile Evaluator::gather(const Tile &source, const Shape &shape, ArrayRef<int64_t> strides) const {
  Tile result = zeros(shape);
  if (!result.data.empty() && !source.data.empty())
    forEachPoint(shape, result.strides(), strides,
                 [&](int64_t to, int64_t from) { result.data[to] = source.data[from]; });
  return result;
}

Tile Evaluator::crop(Value value, const Shape &shape) const {
  const Tile &source = tile(value);
  if (!source.shape.empty() && !llvm::all_of_zip(shape, source.shape, std::less_equal()))
    throw Fault{"this op's extents reach lanes that its operand does not have"};
  if (source.shape == shape)
    return source;
  return gather(source, shape, source.shape.empty() ? Shape(shape.size()) : source.strides());
}

Box Evaluator::boxOf(hl::Access access) const {
  return {integers(hl::sizesOf(access.getTensor())), integers(access.getOffsets()),
          access.getDims(), clipped(access.getExtents(), access.getTileType().getShape())};
}

Tile Evaluator::pointwise(Operation *op) {
  LaneFunction function = op->getNumResults() == 1 ? laneFunction(op) : nullptr;
  if (!function)
    throw Fault{"the reference evaluator does not know " + op->getName().getStringRef().str()};
  Value result = op->getResult(0);
  Shape shape(hl::isTile(result) ? hl::tileTypeOf(result).getShape() : ArrayRef<int64_t>());
  for (Value operand : op->getOperands())
    for (auto [size, extent] : llvm::zip(shape, tile(operand).shape))
      size = std::min(size, extent);

  auto operands =
      llvm::map_to_vector<3>(op->getOperands(), [&](Value v) { return crop(v, shape); });
  Tile computed = zeros(shape);
  DType dtype = dtypeOf(result);
  Number lanes[3];
  for (auto [lane, number] : llvm::enumerate(computed.data)) {
    for (size_t i = 0; i < operands.size(); ++i)
      lanes[i] = operands[i].data[lane];
    number = narrowed(dtype, function(lanes));
  }
  return computed;
}

Tile Evaluator::reshape(hl::ReshapeOp op) {
  const Tile &source = tile(op.getSource());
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
  if (!source.data.empty())
    forEachPoint(source.shape, strides, source.strides(), [&](int64_t to, int64_t from) {
      result.data[to] =
          combine(combiner, dtypes[dtype].isFloat, result.data[to], source.data[from]);
    });
  for (Number &number : result.data)
    number = narrowed(dtype, number);
  return result;
}

Tile Evaluator::dot(hl::DotOp op) {
  int64_t rows = std::min(tile(op.getLhs()).shape[0], tile(op.getAcc()).shape[0]);
  int64_t columns = std::min(tile(op.getRhs()).shape[1], tile(op.getAcc()).shape[1]);
  int64_t depth = clipped(op.getExtent(), op.getLhs().getType().getDimSize(1))[0];
  Tile lhs = crop(op.getLhs(), {rows, depth}), rhs = crop(op.getRhs(), {depth, columns});
  Tile result = crop(op.getAcc(), {rows, columns});
  evaluation.dotFlops += 2.0 * rows * columns * depth;
  for (int64_t i = 0; i < rows && !result.data.empty(); ++i)
    for (int64_t k = 0; k < depth; ++k)
      for (int64_t j = 0; j < columns; ++j)
        result.data[i * columns + j].real +=
            lhs.data[i * depth + k].real * rhs.data[k * columns + j].real;
  for (Number &number : result.data)
    number = narrowed(TILEC_F32, number);
  return result;
}

Tile Evaluator::compute(Operation *op) {
  return llvm::TypeSwitch<Operation *, Tile>(op)
      .Case([&](hl::SizeOp size) { return scalar({.integer = sizes.at(size.getName().str())}); })
      .Case([&](hl::ScalarOp argument) {
        if (arguments.empty())
          throw Fault{"a distribution's parameters can use only sizes and literals"};
        const void *data = std::exchange(arguments, arguments.subspan(1)).front().data;
        return scalar(loadNumber(dtypeOf(argument), static_cast<const std::byte *>(data)));
      })
      .Case([&](hl::LoadOp load) {
        Box box = boxOf(load);
        Tile result = zeros(box.extents);
        if (!result.data.empty())
          memories.at(hl::argumentOf(load.getTensor())).load(box, result, instance);
        return result;
      })
      .Case([&](hl::IndexOp index) {
        Tile result = zeros(clipped(index.getExtent(), index.getType().getShape()));
        for (auto [lane, number] : llvm::enumerate(result.data))
          number.integer = integer(index.getBegin()) + lane;
        return result;
      })
      .Case([&](hl::TransposeOp transpose) {
        const Tile &source = tile(transpose.getSource());
        return gather(source, applyPermutation(source.shape, transpose.getOrder()),
                      applyPermutation(source.strides(), transpose.getOrder()));
      })
      .Case([&](hl::SplatOp splat) {
        return crop(splat.getValue(), Shape(splat.getType().getShape()));
      })
      .Case([&](hl::ItemOp item) { return tile(item.getSource()); })
      .Case([&](hl::ReshapeOp typed) { return reshape(typed); })
      .Case([&](hl::BroadcastOp typed) { return broadcast(typed); })
      .Case([&](hl::MaskOp typed) { return mask(typed); })
      .Case([&](hl::ReduceOp typed) { return reduce(typed); })
      .Case([&](hl::DotOp typed) { return dot(typed); })
      .Default([&](Operation *) { return pointwise(op); });
}

void Evaluator::loop(hl::LoopOp op) {
  auto assign = [&](ValueRange to, ValueRange from) {
    auto values = llvm::map_to_vector<0>(from, [&](Value value) { return tile(value); });
    for (auto [name, value] : llvm::zip(to, values))
      tiles[name] = std::move(value);
  };
  if (op.isGrid())
    for (auto &[tensor, memory] : memories)
      memory.startLaunch(instance + 1);

  assign(op.getCarried(), op.getInits());
  Shape counts = integers(op.getCounts()), ids(counts.size());
  for (bool more = *llvm::min_element(counts) > 0; more;) {
    instance += op.isGrid();
    for (auto [argument, id] : llvm::zip(op.getIds(), ids))
      tiles[argument] = scalar({.integer = id});
    for (Operation &nested : op.getBody()->without_terminator())
      run(&nested);
    assign(op.getCarried(), op.getBody()->getTerminator()->getOperands());

    more = false;
    for (size_t axis = ids.size(); axis-- > 0 && !more;) {
      ids[axis] = (ids[axis] + 1) % counts[axis];
      more = ids[axis] != 0;
    }
  }
  assign(op.getResults(), op.getCarried());
}

void Evaluator::run(Operation *op) {
  current = op;
  if (auto tensor = dyn_cast<hl::TensorOp>(op)) {
    auto *data =
        static_cast<std::byte *>(std::exchange(arguments, arguments.subspan(1)).front().data);
    int64_t elements = ShapedType::getNumElements(integers(tensor.getSizes()));
    memories.try_emplace(op, tensor, data, mode == Mode::Compute ? elements : 0);
  } else if (auto store = dyn_cast<hl::StoreOp>(op)) {
    Box box = boxOf(store);
    if (mode == Mode::Compute)
      memories.at(hl::argumentOf(store.getTensor()))
          .store(box, crop(store.getValue(), box.extents), instance);
  } else if (auto nested = dyn_cast<hl::LoopOp>(op)) {
    loop(nested);
  } else if (!isa<hl::ViewOp, hl::RequireOp, hl::SampleOp>(op)) {
    Tile result = compute(op);
    tiles[op->getResult(0)] = std::move(result);
  }
}

Number Evaluator::demand(Value value) {
  if (!tiles.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      demand(operand);
    run(value.getDefiningOp());
  }
  return tile(value).data.empty() ? Number() : tile(value).data[0];
}

LogicalResult Evaluator::guarded(function_ref<void()> action) {
  try {
    action();
    return success();
  } catch (const Fault &fault) {
    return emitError(current->getLoc(), fault.message);
  }
}

FailureOr<Evaluation> evaluate(hl::KernelOp kernel, std::span<const tilec_argument> arguments,
                               const Sizes &sizes, Mode mode) {
  Evaluator evaluator(arguments, sizes, mode);
  if (failed(evaluator.guarded([&] {
        for (Operation &op : *kernel.getBody())
          evaluator.run(&op);
      })))
    return failure();
  for (auto tensor : kernel.getOps<hl::TensorOp>())
    if (tensor.getRole() == hl::Role::Output)
      evaluator.evaluation.unwritten[tensor.getName().str()] =
          evaluator.memories.at(tensor).unwritten();
  return evaluator.evaluation;
}

FailureOr<std::map<std::string, Sample>> samplesOf(hl::KernelOp kernel, const Sizes &sizes) {
  Evaluator evaluator({}, sizes, Mode::Compute);
  std::map<std::string, Sample> samples;
  if (failed(evaluator.guarded([&] {
        for (auto op : kernel.getOps<hl::SampleOp>())
          samples[op.getArgument().getDefiningOp()->getAttrOfType<StringAttr>("name").str()] = {
              op.getDistribution() == hl::Distribution::Uniform,
              evaluator.demand(op.getFirst()).real, evaluator.demand(op.getSecond()).real,
              op.getSumAxis(), static_cast<int64_t>(op.getSumPeriod())};
      })))
    return failure();
  return samples;
}

} // namespace tilec::reference
