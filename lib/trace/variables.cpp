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
    fail("this value was computed inside {0}, which has ended; to carry it out, "
         "give a variable a value before the {1} and assign to it inside",
         scopes[variable.scope].str(), scopes[variable.scope].what);

  SmallVector<int> entered;
  for (int inner = scope; inner != variable.scope; inner = scopes[inner].parent)
    entered.push_back(inner);
  for (int inner : llvm::reverse(entered)) {
    Value &value = variable.current.value;
    BlockArgument standIn = scopes[inner].op->getRegion(0).addArgument(value.getType(), loc());
    standIns[standIn] = {inner, scopes[inner].captures.size()};
    scopes[inner].captures.push_back({number, value, standIn});
    value = standIn;
  }
  variable.scope = scope;
  return variable;
}

bool Tracer::isOuter(int number) const {
  const Variable &variable = variables[number];
  return variable.current.value && variable.home != scope && scopes[variable.home].open;
}

void Tracer::assign(int number, const Term &term) {
  Variable &variable = variables[number];
  if (!isOuter(number)) {
    variable = {read(term), scope, scope};
    if (term.kind != Term::Kind::Value)
      variable.literal = term;
    return;
  }

  variable.place = -1;
  variable.literal.reset();
  if (!isa<hl::LoopOp>(scopes[scope].op))
    fail("a combiner cannot assign to a variable from outside it: return its results");
  if (scopes[variable.home].parent < 0)
    fail("a variable from outside the grid loop cannot be assigned inside it: each tile runs on "
         "its own, and they share only tensors");
  Traced old = use(number).current;
  for (int inner = scope; inner != variable.home; inner = scopes[inner].parent)
    for (Capture &capture : scopes[inner].captures) {
      if (capture.variable == number && !capture.assigned)
        capture.assigned = ++assignments;
      if (capture.assigned && capture.pinned)
        fail("this variable was used as a size or stored through inside the loop, so the loop "
             "cannot change it");
    }

  // A literal takes the variable's type only if that can hold it: 0.5 must not become 0.
  Traced value = term.kind == Term::Kind::Value
                     ? read(term)
                     : readAs(term, commonType(term, {Term::Kind::Value, number, site}));
  if (value.element() != old.element() || broadcastAxes(value.axes(), old.axes()) != old.axes())
    fail("a variable that a loop carries keeps its type, {0}, but is assigned {1}; declare it with "
         "the type and shape that it will have, or convert the value with .to()",
         describe(old.value.getType()), describe(value.value.getType()));
  if (!old.axes().empty())
    value = broadcast(value, old.axes());

  // The variable keeps its extents too, so elements that the new value lacks keep their old
  // contents.
  auto covers = [](Value extent, Value before) { return !extent || extent == before; };
  if (!llvm::all_of_zip(value.extents, old.extents, covers))
    value.value =
        make<hl::MaskOp>(value.value, old.value, extentOperands(value.extents, old.axes()));
  variable.current.value = value.value;
}

/// Far deeper than any real kernel, and shallow enough for passes that visit a body twice.
constexpr int maxDepth = 16;

Block *Tracer::openScope(int number, Operation *op, TypeRange arguments) {
  if (scope != 0 && !isa<hl::LoopOp>(scopes[scope].op))
    fail("a combiner can only do arithmetic on its scalars: use hl::where for a choice");
  Scope &opening = scopes[number];
  opening.depth = scopes[scope].depth + 1;
  if (opening.depth > maxDepth)
    fail("loops and conditions are nested more than {0} deep: join some with && or into one "
         "hl::tile of several axes",
         maxDepth);
  opening.parent = std::exchange(scope, number);
  opening.open = true;
  opening.op = op;
  return builder.createBlock(&op->getRegion(0), {}, arguments,
                             SmallVector<Location>(arguments.size(), loc()));
}

void Tracer::closeScope(ValueRange results) {
  Scope &closing = scopes[scope];
  Block *body = &closing.op->getRegion(0).front();
  // The order of first use depends on the host compiler, and so does that in which a function's
  // parameters are made. That of assignments, which are statements, does not.
  llvm::sort(closing.captures, [](auto &a, auto &b) { return a.assigned < b.assigned; });
  unsigned standInCount = closing.captures.size();
  unsigned ownArguments = body->getNumArguments() - standInCount;

  SmallVector<Value> inits, yields(results);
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
  body->eraseArguments(ownArguments, standInCount);
  builder.setInsertionPointAfter(closing.op);
  closing.open = false;
  scope = closing.parent;
  if (carried.empty())
    return;

  auto bare = cast<hl::LoopOp>(closing.op);
  auto loop = hl::LoopOp::create(builder, bare.getLoc(), ValueRange(inits).getTypes(),
                                 closing.counts, inits, bare.getUntuned(), nullptr);
  loop.getRegion().takeBody(bare.getRegion());
  bare.erase();
  for (auto [variable, result] : llvm::zip(carried, loop.getResults()))
    variable->current.value = result;
}

RangeInfo Tracer::range(const Term &term) {
  RangeInfo info = ranges[term.second];
  if (!scopes[info.scope].open)
    fail("this range belongs to {0}, which has ended", scopes[info.scope].str());
  info.begin = use(term.integer).current.value;
  return info;
}

Value Tracer::outside(Value value) {
  auto found = standIns.find(value);
  if (found == standIns.end())
    return value;
  Capture &capture = scopes[found->second.first].captures[found->second.second];
  if (capture.assigned)
    return value;
  capture.pinned = true;
  return outside(capture.outside);
}

std::optional<Expression> Tracer::asSize(Value value, hl::LeafReader readLeaf) {
  return hl::sizeExpression(value, [&](Value leaf) -> std::optional<Expression> {
    if (Value source = outside(leaf); source != leaf)
      return asSize(source, readLeaf);
    return readLeaf ? readLeaf(leaf) : std::nullopt;
  });
}

} // namespace tilec::trace

using tilec::trace::Tracer;

int hl::detail::currentScope() { return Tracer::active ? Tracer::active->scope : 0; }

bool hl::detail::isOuter(const Value &value) {
  return Tracer::active && Tracer::active->isOuter(Term(value).integer);
}

void hl::detail::setLine(Site site) {
  if (Tracer::active)
    Tracer::at(site);
}

void hl::detail::refuseDestruction() {
  if (!std::uncaught_exceptions())
    Tracer::at({}).fail("a variable from outside this loop is destroyed inside it; assign to the "
                        "elements of a container instead of replacing or growing it");
}

hl::Value::Value() : id(Tracer::at({}).declare()) {}

// A container may copy a variable that has no value yet.
hl::Value::Value(const Value &other, detail::Site site) : Value() {
  if (Tracer::at(site).variables[other.id].current.value)
    assign({other, site});
}

hl::Value::~Value() {
  if (detail::isOuter(*this))
    detail::refuseDestruction();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): making it gives the line.
hl::Value &hl::Value::operator=(Value other) & {
  Tracer &t = Tracer::at({});
  t.assign(id, t.variables[other.id].literal.value_or(other));
  return *this;
}

void hl::Value::assign(const detail::Operand &other) { Tracer::at(other.site).assign(id, other); }
