// C++ variables as SSA values, and their passage through loops.
#include "dialects/hl/signature.h"
#include "trace/tracer.h"

namespace tilec::trace {

int Tracer::declare() {
  variables.push_back({{}, scope, scope});
  return variables.size() - 1;
}

dsl::detail::Handle Tracer::declare(Traced value) {
  int variable = declare();
  variables[variable].current = std::move(value);
  return {variable};
}

/// The variable, with a stand-in for each loop that has been entered since it got its value.
Variable &Tracer::use(int number) {
  Variable &variable = variables[number];
  if (!variable.current.value)
    fail("this variable has not been given a value");
  if (!scopes[variable.scope].open)
    fail("this value was computed inside the loop at line {0}, which has ended; to carry it out, "
         "give a variable a value before the loop and assign to it inside",
         scopes[variable.scope].site.line());

  SmallVector<int> entered;
  for (int inner = scope; inner != variable.scope; inner = scopes[inner].parent)
    entered.push_back(inner);
  for (int inner : llvm::reverse(entered)) {
    Value &value = variable.current.value;
    BlockArgument standIn = scopes[inner].loop.getBody()->addArgument(value.getType(), loc());
    standIns[standIn] = {inner, scopes[inner].captures.size()};
    scopes[inner].captures.push_back({number, value, standIn});
    value = standIn;
  }
  variable.scope = scope;
  return variable;
}

Traced Tracer::read(const Term &term) {
  switch (term.kind) {
  case Term::Kind::Value:
    return use(term.integer).current;
  case Term::Kind::Integer:
    return readAs(term, builder.getI64Type());
  case Term::Kind::Real:
    return readAs(term, builder.getF32Type());
  default:
    return readAs(term, builder.getI1Type());
  }
}

void Tracer::assign(int number, const Term &term) {
  Variable &variable = variables[number];
  if (variable.home == scope || !variable.current.value || !scopes[variable.scope].open) {
    variable = {read(term), scope, scope};
    return;
  }

  if (scopes[variable.home].parent < 0)
    fail("a variable from outside the grid loop cannot be assigned inside it: each tile runs on "
         "its own, and they share only tensors");
  Traced old = use(number).current;
  for (int inner = scope; inner != variable.home; inner = scopes[inner].parent)
    for (Capture &capture : scopes[inner].captures) {
      if (capture.variable == number && !capture.assigned)
        capture.assigned = ++assignments;
      if (capture.assigned && capture.pinned)
        fail("this variable was used as a size inside the loop, so the loop cannot change it");
    }

  // A literal takes the variable's type only if that can hold it: 0.5 must not become 0.
  Traced value = term.kind == Term::Kind::Value
                     ? read(term)
                     : readAs(term, commonType(term, {Term::Kind::Value, number, site}));
  if (value.element() != old.element() || broadcastAxes(value.axes(), old.axes()) != old.axes())
    fail("a variable that a loop carries keeps its type, {0}, but is assigned {1}",
         describe(old.value.getType()), describe(value.value.getType()));
  if (!old.axes().empty())
    value = broadcast(value, old.axes());

  // The variable keeps its extents too, so lanes that the new value lacks keep their old contents.
  auto covers = [](Value extent, Value before) { return !extent || extent == before; };
  if (!llvm::all_of_zip(value.extents, old.extents, covers)) {
    SmallVector<Value> extents;
    for (auto [extent, axis] : llvm::zip(value.extents, old.axes()))
      extents.push_back(extentOperand(extent, axis));
    value.value = make<hl::MaskOp>(value.value, old.value, extents);
  }
  variable.current.value = value.value;
}

void Tracer::release(int number) {
  Variable &variable = variables[number];
  if (variable.current.value && variable.home != scope && scopes[variable.home].open)
    fail("a variable from outside this loop is destroyed inside it; assign to the elements of a "
         "container instead of replacing or growing it");
}

void Tracer::closeScope() {
  Scope &closing = scopes[scope];
  Block *body = closing.loop.getBody();
  // The order of first use depends on the host compiler, and so does that in which a function's
  // parameters are made. That of assignments, which are statements, does not.
  llvm::sort(closing.captures, [](auto &a, auto &b) { return a.assigned < b.assigned; });
  unsigned standInCount = closing.captures.size();

  SmallVector<Value> inits, yields;
  SmallVector<Variable *> carried;
  for (Capture &capture : closing.captures) {
    Variable &variable = variables[capture.variable];
    Value replacement = capture.outside;
    if (capture.assigned) {
      replacement = body->addArgument(capture.outside.getType(), capture.standIn.getLoc());
      inits.push_back(capture.outside);
      yields.push_back(variable.current.value);
      carried.push_back(&variable);
    }
    variable.current.value = capture.outside;
    variable.scope = closing.parent;
    capture.outside = replacement;
  }
  make<hl::YieldOp>(yields);
  for (Capture &capture : closing.captures) {
    capture.standIn.replaceAllUsesWith(capture.outside);
    standIns.erase(capture.standIn);
  }
  body->eraseArguments(closing.counts.size(), standInCount);

  builder.setInsertionPointAfter(closing.loop);
  auto loop = hl::LoopOp::create(builder, closing.loop.getLoc(), ValueRange(inits).getTypes(),
                                 closing.counts, inits);
  loop.getRegion().takeBody(closing.loop.getRegion());
  closing.loop.erase();
  for (auto [variable, result] : llvm::zip(carried, loop.getResults()))
    variable->current.value = result;
  closing.open = false;
  scope = closing.parent;
}

const RangeInfo &Tracer::range(int number) {
  const RangeInfo &info = ranges[number];
  if (!scopes[info.scope].open)
    fail("this range belongs to the loop at line {0}, which has ended",
         scopes[info.scope].site.line());
  return info;
}

std::optional<Expression> Tracer::asSize(Value value) {
  return hl::sizeExpression(value, [&](Value leaf) -> std::optional<Expression> {
    auto found = standIns.find(leaf);
    if (found == standIns.end())
      return std::nullopt;
    Capture &capture = scopes[found->second.first].captures[found->second.second];
    if (capture.assigned)
      return std::nullopt;
    capture.pinned = true;
    return asSize(capture.outside);
  });
}

} // namespace tilec::trace

using tilec::trace::Tracer;

hl::Value::Value() : id(Tracer::at({}).declare()) {}

// A container may copy a variable that has no value yet.
hl::Value::Value(const Value &other, detail::Site site) : Value() {
  if (Tracer::at({}).variables[other.id].current.value)
    assign({other, site});
}

hl::Value::~Value() {
  if (Tracer::active)
    Tracer::active->release(id);
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it only gives the variable its own value.
hl::Value &hl::Value::operator=(const Value &other) & {
  assign({other, {}});
  return *this;
}

void hl::Value::assign(const detail::Operand &other) { Tracer::at(other.site).assign(id, other); }
