#include "base/text.h"
#include "dialects/hl/access.h"
#include "reference/interpreter.h"
#include "reference/reruns.h"
#include "reference/sampling.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/Format.h>

namespace tilec::reference {

/// Reached in a few seconds by a loop that never ends.
constexpr int64_t maxWhileTrips = 1 << 20;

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
  if (computes || shape.empty())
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
    throw Fault{"this op's extents reach elements that its operand does not have"};
  if (source.shape == shape)
    return source;
  return gather(source, shape, source.shape.empty() ? Shape(shape.size()) : source.strides());
}

Shape Evaluator::sharedShape(Value like, ValueRange values) const {
  Shape shape(hl::isTile(like) ? hl::tileTypeOf(like).getShape() : ArrayRef<int64_t>());
  for (Value value : values)
    for (auto [size, extent] : llvm::zip(shape, tile(value).shape))
      size = std::min(size, extent);
  return shape;
}

Tile Evaluator::pointwise(Operation *op) {
  LaneFunction function = op->getNumResults() == 1 ? laneFunction(op) : nullptr;
  if (!function)
    throw Fault{"the reference evaluator does not know " + op->getName().getStringRef().str()};
  Value result = op->getResult(0);
  Shape shape = sharedShape(result, op->getOperands());
  auto operands =
      llvm::map_to_vector<3>(op->getOperands(), [&](Value v) { return crop(v, shape); });
  Tile computed = zeros(shape);
  DType dtype = dtypeOf(result);
  Number lanes[3];
  bool perturbs = perturbation() && perturbation()->affects(result);
  for (auto [lane, number] : llvm::enumerate(computed.data)) {
    for (size_t i = 0; i < operands.size(); ++i)
      lanes[i] = operands[i].data[lane];
    Number exact = function(lanes);
    number = perturbs ? round(dtype, exact) : narrowed(dtype, exact);
  }
  return computed;
}

void Evaluator::inlinePtx(hl::InlinePtxOp op) {
  Shape shape = sharedShape(op.getResult(0), op.getInputs());
  auto inputs = llvm::map_to_vector<0>(op.getInputs(), [&](Value v) { return crop(v, shape); });
  SmallVector<Tile, 0> results(op.getNumResults(), zeros(shape));
  std::shared_ptr<const InlinePtx> &program = programs[op];
  if (!program)
    program = std::make_shared<InlinePtx>(op);
  program->run(inputs, results);
  for (auto [result, computed] : llvm::zip(op.getResults(), results)) {
    if (perturbation())
      perturbation()->perturbResult(op, dtypeOf(result), computed);
    tiles[result] = std::move(computed);
  }
}

void Evaluator::print(hl::PrintOp op) {
  Shape shape = clipped(op.getExtents(), hl::tileTypeOf(op.getValues()[0]).getShape());
  auto values = llvm::map_to_vector<0>(op.getValues(), [&](Value v) { return crop(v, shape); });
  for (size_t lane = 0; computes && !variation && lane < values[0].data.size(); ++lane) {
    llvm::outs() << op.getLabel();
    if (!shape.empty())
      llvm::outs() << bracketed(delinearize(lane, computeSuffixProduct(shape)));
    llvm::outs() << ":";
    for (auto [value, numbers] : llvm::zip(op.getValues(), values))
      if (DType dtype = dtypeOf(value); dtypes[dtype].isFloat)
        llvm::outs() << llvm::format(dtype == TILEC_F32 ? " %.9g" : " %.17g",
                                     numbers.data[lane].real);
      else if (dtypes[dtype].isUnsigned)
        llvm::outs() << " " << bitsOf(dtype, numbers.data[lane]);
      else
        llvm::outs() << " " << numbers.data[lane].integer;
    llvm::outs() << "\n";
  }
}

void Evaluator::expect(hl::ExpectOp op) {
  // A rerun's rounding errors and made-up data are not the kernel's fault.
  if (!computes || variation)
    return;
  Tile holds =
      crop(op.getCondition(), clipped(op.getExtents(), op.getCondition().getType().getShape()));
  if (llvm::all_of(holds.data, [](Number element) { return element.integer; }))
    return;
  auto spell = [&](Value number) { return std::to_string(integer(number)); };
  throw Fault{
      hl::ExpectOp::describeFailure(op.getMessage(), llvm::map_to_vector(op.getTile(), spell))};
}

Tile Evaluator::compute(Operation *op) {
  return llvm::TypeSwitch<Operation *, Tile>(op)
      .Case([&](hl::SizeOp size) { return scalar({.integer = sizes.at(size.getName().str())}); })
      .Case<hl::BlockOp, hl::TunableOp>([](auto) -> Tile {
        throw Fault{"a distribution's parameters cannot depend on the config"};
      })
      .Case([&](hl::ScalarOp argument) {
        if (arguments.empty())
          throw Fault{"a distribution's parameters can use only sizes and literals"};
        const void *data = std::exchange(arguments, arguments.subspan(1)).front().data;
        return scalar(loadNumber(dtypeOf(argument), static_cast<const std::byte *>(data)));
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
      .Case([&](hl::SliceOp typed) { return slice(typed); })
      .Case([&](hl::TakeOp typed) { return take(typed); })
      .Case([&](hl::MaskOp typed) { return mask(typed); })
      .Case([&](hl::ReduceOp typed) { return reduce(typed); })
      .Case([&](hl::HistogramOp typed) { return histogram(typed); })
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
    order.startLaunch(hl::hasOrderedAtomics(op));

  assign(op.getCarried(), op.getInits());
  Shape counts = integers(op.getCounts()), ids(counts.size());
  auto conditions = op.getOps<hl::ContinueIfOp>();
  for (bool more = *llvm::min_element(counts) > 0; more;) {
    if (!conditions.empty()) {
      // A condition may depend on tiles, which counting does not compute.
      if (!integer((*conditions.begin()).getCondition()) || (!computes && ids[0]))
        break;
      current = op;
      if (ids[0] == maxWhileTrips)
        throw Fault{"this loop is still running after " + std::to_string(maxWhileTrips) +
                    " iterations; it cannot wait for another tile of the grid, which may not have "
                    "started; use hl::wait"};
    }
    if (samples && std::chrono::steady_clock::now() > deadline)
      throw Unknown();
    if (op.isGrid())
      order.startTile();
    if (op.isGrid() && progress) {
      auto grids = op->getBlock()->getOps<hl::LoopOp>();
      double before = std::distance(grids.begin(), llvm::find(grids, op));
      progress((before + static_cast<double>(order.tile()) / tilesOf(op)) /
               llvm::range_size(grids));
    }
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

int64_t Evaluator::tilesOf(hl::LoopOp grid) const {
  uint64_t count = 1;
  for (int64_t along : integers(grid.getCounts()))
    count = llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(along, 0));
  return std::min<uint64_t>(count, INT64_MAX);
}

bool Evaluator::runTile(hl::LoopOp grid, int64_t tile, std::optional<Perturbation> perturbation,
                        std::chrono::steady_clock::time_point end) {
  variation->perturbation = std::move(perturbation);
  deadline = end;
  stores.clear();
  order.startLaunch(/*hasOrderedAtomics=*/false);
  order.startTile();
  Shape ids = delinearize(tile, computeSuffixProduct(integers(grid.getCounts())));
  for (auto [argument, id] : llvm::zip(grid.getIds(), ids))
    tiles[argument] = scalar({.integer = id});
  // A tile that stops early might have gone on to store there again.
  llvm::scope_exit forget([&] {
    for (auto [memory, element] : stores)
      memory->forget(element);
  });
  try {
    for (Operation &nested : grid.getBody()->without_terminator())
      run(&nested);
  } catch (const Unknown &) {
    return false;
  }
  forget.release();
  return true;
}

void Evaluator::declare(hl::TensorOp tensor) {
  const tilec_argument *argument = nullptr;
  if (tensor.getRole() != hl::Role::Scratch)
    argument = std::exchange(arguments, arguments.subspan(1)).data();
  Memory &memory =
      memories.try_emplace(tensor, tensor, integers(tensor.getSizes()), argument).first->second;
  if (!computes || tensor.getRole() == hl::Role::Input)
    return;
  if (tensor.getZeroed())
    memory.fill({});
  if (samples)
    memory.keepKnowledge();
  else if (!variation)
    memory.keepHistory(order);
  else if (variation->refilled == tensor)
    memory.fill(variation->filling);
}

void Evaluator::runKernel(hl::KernelOp kernel) {
  for (Operation &op : *kernel.getBody())
    run(&op);
}

void Evaluator::run(Operation *op) {
  current = op;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](hl::TensorOp typed) { declare(typed); })
      .Case([&](hl::Access typed) { access(typed); })
      .Case([&](hl::LoopOp typed) { loop(typed); })
      .Case([&](hl::InlinePtxOp typed) { inlinePtx(typed); })
      .Case([&](hl::PrintOp typed) { print(typed); })
      .Case([&](hl::ExpectOp typed) { expect(typed); })
      .Case([&](hl::SortOp typed) { sort(typed); })
      .Case([&](hl::ScanOp s) {
        scan(op, s.getSources(), s.getAxis(), s.getExtent(), s.getReverse());
      })
      .Case([&](hl::FoldOp f) { scan(op, f.getSources(), f.getAxis(), f.getExtent(), false); })
      .Case<hl::ViewOp, hl::NarrowOp, hl::StrideOp, hl::RequireOp, hl::SampleOp, hl::ContinueIfOp>(
          [](auto) {})
      .Default([&](Operation *) {
        Tile result = compute(op);
        evaluation.elements += ShapedType::getNumElements(result.shape);
        tiles[op->getResult(0)] = std::move(result);
      });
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
                               const Sizes &sizes, Mode mode, const Progress &progress) {
  if (mode == Mode::Sample)
    return evaluateSample(kernel, arguments, sizes);
  Evaluator evaluator(arguments, sizes, mode);
  evaluator.progress = progress;
  if (failed(mode == Mode::Check ? runWithReruns(kernel, evaluator, arguments, sizes)
                                 : evaluator.guarded([&] { evaluator.runKernel(kernel); })))
    return failure();
  for (auto tensor : kernel.getOps<hl::TensorOp>())
    if (tensor.getRole() == hl::Role::Output)
      evaluator.evaluation.unwritten[tensor.getName().str()] =
          evaluator.memories.at(tensor).unwritten();
  return std::move(evaluator.evaluation);
}

FailureOr<std::map<std::string, Sample>> samplesOf(hl::KernelOp kernel, const Sizes &sizes) {
  Evaluator evaluator({}, sizes, Mode::Compute);
  std::map<std::string, Sample> samples;
  if (failed(evaluator.guarded([&] {
        for (auto op : kernel.getOps<hl::SampleOp>())
          samples[op.getArgument().getDefiningOp()->getAttrOfType<StringAttr>("name").str()] = {
              op.getDistribution() != hl::Distribution::Normal,
              evaluator.demand(op.getFirst()).real,
              evaluator.demand(op.getSecond()).real,
              op.getSumAxis(),
              static_cast<int64_t>(op.getSumPeriod()),
              op.getDistribution() == hl::Distribution::Offsets,
              op.getDistribution() == hl::Distribution::Distinct};
      })))
    return failure();
  return samples;
}

} // namespace tilec::reference
