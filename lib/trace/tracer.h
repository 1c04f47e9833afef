// The state behind the handles of tilec/hl.h. There is one tracer, in a process of its own.
#pragma once

#include "dialects/hl/dialect.h"
#include "runtime/expression.h"
#include "tilec/hl.h"

#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/TypeUtilities.h>

#include <deque>
#include <map>

namespace dsl = ::hl;

namespace tilec::trace {

using dsl::detail::Site;
using dsl::detail::Term;
using hl::Axis;

/// A scalar or tile, with the extent of each axis. A null extent is the whole axis.
struct Traced {
  Type element() const { return getElementTypeOrSelf(value); }
  SmallVector<Axis> axes() const { return hl::axesOf(value.getType()); }

  Value value;
  SmallVector<Value> extents = {};
};

/// One axis of a loop or a slice.
struct RangeInfo {
  Axis axis;
  Value begin, extent;
  /// Null for a slice.
  Value id;
  int scope;
};

struct SpanInfo {
  Value begin, end;
  int scope;
};

/// A box of a tensor that was subscripted, and may yet be assigned to.
struct Place {
  Value tensor;
  SmallVector<Value> offsets;
  SmallVector<int64_t> dims;
  /// The box's axes, with and without those that `newaxis` added.
  SmallVector<Axis> axes, boxAxes;
  /// One for each of `boxAxes`.
  SmallVector<Value> extents;
};

/// A C++ object of type hl::Value.
struct Variable {
  Traced current;
  /// The scope that it was declared in, and the innermost one that `current` is usable from.
  int home, scope;
};

/// A variable from outside a loop that is used in it. The body is traced only once, so a use must
/// see a stand-in: a later assignment would make the variable's value differ from trip to trip.
struct Capture {
  int variable;
  Value outside;
  BlockArgument standIn;
  /// Something relied on the value being a constant or a size, so it may not be carried.
  bool pinned = false;
  /// Its place among the kernel's assignments to captures, from 1; 0 if it is only read.
  int assigned = 0;
};

/// The kernel's top level, or the body of a run-time loop.
struct Scope {
  int parent = -1;
  bool open = false;
  Site site;
  SmallVector<Value> counts;
  /// Emits each axis's range from its tile number.
  SmallVector<std::function<RangeInfo(Value)>> axes;
  hl::LoopOp loop;
  /// The first of its axes' ranges, once it has been entered.
  int firstRange = -1;
  std::vector<Capture> captures;
};

/// Hands an error to the driver, and ends the process. A default site means that there is no line.
[[noreturn]] void failAt(Site site, const std::string &message);

class Tracer {
public:
  /// Fails at the first use of the language outside a kernel.
  static Tracer &at(Site site);
  /// Null outside a kernel.
  static inline Tracer *active = nullptr;

  Tracer(MLIRContext &context, StringRef name, Site site);

  /// Reports a user's error at the current line, and ends the process.
  template <typename... Args>
  [[noreturn]] void fail(const char *format, Args &&...args) {
    failAt(site, llvm::formatv(format, std::forward<Args>(args)...).str());
  }

  Location loc();
  /// Creates an op at the current line.
  template <typename Op, typename... Args>
  Op make(Args &&...args) {
    countOp();
    return Op::create(builder, loc(), std::forward<Args>(args)...);
  }
  Value constant(int64_t value) { return make<arith::ConstantIntOp>(value, 64); }
  Type typeOf(dsl::DType dtype);
  /// "f32" or "bf16[64, tuned block 0]".
  std::string describe(Type type);
  std::string describe(ArrayRef<Axis> axes);

  // variables.cpp
  int declare();
  dsl::detail::Handle declare(Traced value);
  dsl::Value wrap(Traced value) { return dsl::Value(declare(std::move(value))); }
  void assign(int variable, const Term &term);
  void release(int variable);
  /// A literal becomes i64, f32 or bool.
  Traced read(const Term &term);
  /// Ends the innermost scope, carrying the variables that were assigned in it.
  void closeScope();
  const RangeInfo &range(int number);
  /// `value` as arithmetic on sizes, if it is that. Pins the variables that it was read from.
  std::optional<Expression> asSize(Value value);

  // tensors.cpp
  Value tensor(int number);
  dsl::Tensor addTensor(Value tensor);
  SmallVector<Value> readShape(std::initializer_list<Term> shape);

  // pointwise.cpp
  /// `term` with the given element type.
  Traced readAs(const Term &term, Type element);
  Traced convert(Traced value, Type element);
  /// The type that arithmetic on `a` and `b` gives.
  Type commonType(const Term &a, const Term &b);
  /// An i64 scalar. `what` names it in errors.
  Value readIndex(const Term &term, StringRef what);
  /// The value of a size that must be fixed.
  int64_t fixedValue(Value size, StringRef what);

  // tiles.cpp
  /// An axis of fixed size.
  Axis fixedAxis(Value size, StringRef what);
  RankedTensorType tileType(ArrayRef<Axis> axes, Type element);
  /// The operand for an extent that may be null.
  Value extentOperand(Value extent, Axis axis);
  Value shorter(Value a, Value b);
  /// NumPy's rule, or nothing if the axes do not combine.
  std::optional<SmallVector<Axis>> broadcastAxes(ArrayRef<Axis> a, ArrayRef<Axis> b);
  /// Gives a tile even for no axes.
  Traced broadcast(const Traced &value, ArrayRef<Axis> axes);
  /// Adds or removes unit axes. No axes gives a scalar.
  Traced reshape(Traced value, ArrayRef<Axis> axes);

  OpBuilder builder;
  hl::KernelOp kernel;
  Site site;

  std::map<std::string, std::string> settings;
  std::map<std::string, std::vector<int64_t>> shapes;
  /// The names that `hl::dims` and `hl::option` have declared.
  std::vector<std::string> settable;

  std::deque<Variable> variables;
  std::deque<RangeInfo> ranges;
  std::deque<Scope> scopes;
  int scope = 0;
  /// Each tensor or view, and the scope that made it.
  std::vector<std::pair<Value, int>> tensors;
  std::vector<Place> places;
  std::vector<SpanInfo> spans;
  /// The size of each tuned block.
  SmallVector<Value> blocks;

private:
  void countOp();
  Variable &use(int variable);

  int64_t ops = 0;
  int assignments = 0;
  DenseMap<Value, std::pair<int, size_t>> standIns;
};

/// Gives the kernel's ops an order that does not depend on the order in which the host compiler
/// evaluated operands, drops the unused ones and numbers the loads.
void normalizeOrder(hl::KernelOp kernel);

} // namespace tilec::trace
