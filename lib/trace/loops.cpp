// Ranges, the loops that give them, and run-time conditions.
#include "dialects/hl/signature.h"
#include "trace/tracer.h"

namespace tilec::trace {

/// A handle on the range of that number, as it was made.
static dsl::Range wrapRange(Tracer &t, int number) {
  return {t.declare({t.ranges[number].begin}), {number}};
}

/// Helion's `hl.tile(begin, end)` has its end where this has its block.
static Axis readBlock(Tracer &t, const Term &bound, const Term &term) {
  constexpr const char *advice =
      "; to loop from a start to an end, use hl::tile(hl::span(begin, end))";
  Value block = t.readIndex(term, "a block size");
  std::optional<Expression> size = t.asSize(block);
  if (bound.kind == Term::Kind::Integer && size && !hl::missingSizes(*size, {}).empty() &&
      (bound.integer <= 1 || bound.integer < t.fixedValue(block, "a block size", advice)))
    t.fail("this is a loop of length {0} in blocks of {1}{2}", bound.integer, size->str(), advice);
  return t.axisOf(block, "a block size", advice);
}

static void addAxis(Tracer &t, Scope &loop, const Term &bound, const Term &blockTerm) {
  Value start, length;
  if (bound.kind == Term::Kind::Span) {
    auto readEnd = [&](int64_t variable) {
      return t.readIndex({Term::Kind::Value, variable, t.site}, "an end of a span");
    };
    start = readEnd(bound.integer);
    length = t.make<arith::SubIOp>(readEnd(bound.second), start);
  } else {
    length = t.readIndex(bound, "a loop's length");
  }
  if (t.scope == 0 && !t.asSize(length, hl::readForGrid))
    t.fail("an outermost loop is a grid launch, so its length must be arithmetic on hl::dims and "
           "on i32 and i64 scalar arguments, done in i64");
  length = t.make<arith::MaxSIOp>(length, t.constant(0));

  Axis axis = Axis::tuned(t.blocks.size());
  Value block;
  if (blockTerm.kind == Term::Kind::Tuned) {
    block = t.blocks.emplace_back(t.make<hl::BlockOp>(axis.block, length, nullptr));
  } else {
    axis = readBlock(t, bound, blockTerm);
    block = t.extentOperand(nullptr, axis);
  }

  loop.counts.push_back(t.make<arith::CeilDivSIOp>(length, block));
  loop.axes.emplace_back([=, &t](Value id) {
    Value done = t.make<arith::MulIOp>(id, block);
    Value begin = start ? t.make<arith::AddIOp>(done, start) : done;
    Value extent;
    if (!axis.isUnit())
      extent = t.make<arith::MinSIOp>(t.make<arith::SubIOp>(length, done), block);
    return RangeInfo{{axis, extent, id, t.scope}, begin};
  });
}

static Value readScalarCondition(Tracer &t, const Term &term, const char *what) {
  if (t.scope == 0)
    t.fail("{0} must be inside an hl::tile or hl::grid loop", what);
  Value condition = t.readCondition(term, std::string("the condition of ") + what).value;
  if (hl::isTile(condition))
    t.fail("the condition of {0} must be a scalar, not {1}: reduce it, or use hl::where", what,
           t.describe(condition.getType()));
  return condition;
}

static void openUntunedLoop(Tracer &t, const char *what, Value count) {
  Scope &scope = t.scopes.emplace_back();
  scope.what = what;
  scope.site = t.site;
  scope.counts = {count};
  auto loop = t.make<hl::LoopOp>(TypeRange(), count, ValueRange(), /*untuned=*/true, nullptr);
  t.openScope(t.scopes.size() - 1, loop, count.getType());
}

} // namespace tilec::trace

using namespace tilec::trace;
namespace arith = mlir::arith;

dsl::detail::LoopBase::LoopBase(const Bound *bounds, const Block *blocks, int count,
                                const Block &block, const char *name) {
  Tracer &t = Tracer::at(bounds->site);
  id = t.scopes.size();
  Scope &loop = t.scopes.emplace_back();
  loop.site = t.site;
  loop.parent = t.scope;
  if (name) {
    loop.name = t.builder.getStringAttr(name);
    if (t.scope != 0 || llvm::count_if(t.scopes, [&](auto &s) { return s.name == loop.name; }) > 1)
      t.fail("only an outermost loop can have a name, and no two the same, so '{0}' cannot", name);
  }
  for (int axis = 0; axis < count; ++axis)
    addAxis(t, loop, bounds[axis], blocks ? blocks[axis] : block);
}

void dsl::detail::LoopBase::enter() {
  Scope &loop = Tracer::active->scopes[id];
  Tracer &t = Tracer::at(loop.site);
  if (loop.firstRange >= 0 || loop.parent != t.scope)
    t.fail("a loop runs once, where it is made: call hl::tile in the for statement itself");
  auto op = t.make<tilec::hl::LoopOp>(mlir::TypeRange(), loop.counts, mlir::ValueRange(),
                                      /*untuned=*/false, loop.name);
  mlir::Block *body = t.openScope(id, op, mlir::ValueRange(loop.counts).getTypes());
  loop.firstRange = t.ranges.size();
  for (auto [emitRange, number] : llvm::zip(loop.axes, body->getArguments()))
    t.ranges.push_back(emitRange(number));
}

void dsl::detail::LoopBase::leave() { Tracer::at(Tracer::active->scopes[id].site).closeScope(); }

dsl::detail::LoopBase::~LoopBase() {
  const Scope &loop = Tracer::active->scopes[id];
  if (loop.open && !std::uncaught_exceptions())
    failAt(loop.site, "break and return cannot leave this loop: its body is traced once, and then "
                      "runs for every tile; use hl::when to skip work, or hl::whileLoop");
}

dsl::Range dsl::detail::LoopBase::range(int axis) const {
  return wrapRange(*Tracer::active, Tracer::active->scopes[id].firstRange + axis);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): making it gives the line.
dsl::Range &dsl::Range::operator=(Range other) {
  Tracer &t = Tracer::at({});
  if (detail::isOuter(start)) {
    const Lanes &old = t.ranges[lanes], &given = t.ranges[other.lanes];
    if (old.axis != given.axis || old.extent != given.extent || (old.id && old.id != given.id))
      t.fail("a range that a loop carries keeps its elements, {0}, and only moves, but is assigned "
             "those of another range, {1}; carry an index instead, and give it to hl::slice",
             t.describe(old.axis), t.describe(given.axis));
  } else {
    lanes = other.lanes;
  }
  start = other.start;
  return *this;
}

dsl::Value dsl::Range::begin(Site site) const {
  Tracer &t = Tracer::at(site);
  return t.wrap({t.range(detail::Extent(*this)).begin});
}

dsl::Value dsl::Range::end(Site site) const {
  Tracer &t = Tracer::at(site);
  RangeInfo range = t.range(detail::Extent(*this));
  return t.wrap({t.make<arith::AddIOp>(range.begin, t.extentOperand(range.extent, range.axis))});
}

dsl::Value dsl::Range::index(Site site) const {
  Tracer &t = Tracer::at(site);
  RangeInfo range = t.range(detail::Extent(*this));
  return t.wrap({t.make<tilec::hl::IndexOp>(t.tileType(range.axis, t.builder.getI64Type()),
                                            range.begin, t.extentOperand(range.extent, range.axis)),
                 {range.extent}});
}

dsl::Value dsl::Range::id(Site site) const {
  Tracer &t = Tracer::at(site);
  mlir::Value number = t.range(detail::Extent(*this)).id;
  if (!number)
    t.fail("a slice has no id(): only the ranges of a loop are numbered");
  return t.wrap({number});
}

dsl::Range dsl::Range::moved(detail::Op direction, const Term &by) const {
  Tracer::SameLine line(by.site);
  Tracer &t = line.t;
  Value first = begin(), distance = t.wrap({t.readIndex(by, "what moves a range")});
  return {t.declare(t.read(detail::apply(direction, first, distance))), {lanes}};
}

dsl::Range dsl::slice(const Term &begin, const Term &length) {
  Tracer &t = Tracer::at(begin.site);
  Axis axis = t.axisOf(t.readIndex(length, "a slice's length"), "a slice's length");
  t.ranges.push_back({{axis, nullptr, nullptr, t.scope}, t.readIndex(begin, "a slice's start")});
  return wrapRange(t, t.ranges.size() - 1);
}

dsl::Span dsl::span(const Term &begin, const Term &end) {
  Tracer &t = Tracer::at(begin.site);
  return {t.wrap({t.readIndex(begin, "a span's start")}),
          t.wrap({t.readIndex(end, "a span's end")})};
}

void dsl::detail::enterWhen(const Term &condition) {
  Tracer &t = Tracer::at(condition.site);
  mlir::Value holds = readScalarCondition(t, condition, "hl::when");
  openUntunedLoop(t, "hl::when", t.make<arith::ExtUIOp>(t.builder.getI64Type(), holds));
  t.scopes[t.scope].repeats = false;
}

void dsl::detail::enterWhile(const Term &condition) {
  Tracer &t = Tracer::at(condition.site);
  readScalarCondition(t, condition, "hl::whileLoop");
  openUntunedLoop(t, "loop", t.constant(INT64_MAX));
  t.make<tilec::hl::ContinueIfOp>(t.read(condition).value);
}

void dsl::detail::leaveScope() {
  Tracer::at(Tracer::active->scopes[Tracer::active->scope].site).closeScope();
}
