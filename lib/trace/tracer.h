// The state behind the handles of tilec/hl.h. There is one tracer, in a process of its own.
#pragma once

#include "base/expression.h"
#include "dialects/hl/signature.h"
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

/// What a range keeps wherever it is moved to.
struct Lanes {
  Axis axis;
  Value extent;
  /// Null for a slice.
  Value id;
  int scope;
};

/// One axis of a loop or a slice.
struct RangeInfo : Lanes {
  Value begin;
};

/// The elements of a tensor or tile that a subscript names, and that may yet be assigned to.
struct Place {
  /// Null for a tile.
  Value tensor;
  /// The variable that holds the tile.
  int variable = -1;
  /// As on `hl.gather`.
  SmallVector<Value> offsets, indices;
  SmallVector<int64_t> dims, indexed;
  /// The subscript's axes, with and without those that `newaxis` added.
  SmallVector<Axis> axes, boxAxes;
  /// One for each of `boxAxes`.
  SmallVector<Value> extents;
  /// The dimensions that `all` took.
  SmallVector<int64_t> whole;
  /// For a tensor of e2m1, all of the above count bytes, and this is its last axis in elements.
  std::optional<Lanes> unpacked = {};
};

/// A C++ object of type hl::Value.
struct Variable {
  Traced current;
  /// The scope that it was declared in, and the innermost one that `current` is usable from.
  int home, scope;
  /// What it was made from, until it is assigned to: a subscript, or a literal.
  int place = -1;
  std::optional<Term> literal = {};
};

/// A variable from outside a loop that is used in it. The body is traced only once, so a use must
/// see a stand-in: a later assignment would make the variable's value differ from iteration to
/// iteration.
struct Capture {
  int variable;
  Value outside;
  BlockArgument standIn;
  /// Something relied on the value being a constant, a size or a subscript, so it may not be
  /// carried.
  bool pinned = false;
  /// Its place among the kernel's assignments to captures, from 1; 0 if it is only read.
  int assigned = 0;
};

/// The kernel's top level, or the body of a run-time loop, condition or combiner.
struct Scope {
  /// "the loop at line 12".
  std::string str() const { return llvm::formatv("the {0} at line {1}", what, site.line()); }

  int parent = -1, depth = 0;
  bool open = false, repeats = true;
  const char *what = "loop";
  Site site;
  SmallVector<Value> counts;
  /// Emits each axis's range from its tile number.
  SmallVector<std::function<RangeInfo(Value)>> axes;
  StringAttr name;
  /// An `hl.loop`, `hl.scan` or `hl.fold`.
  Operation *op = nullptr;
  /// The first of its axes' ranges, once it has been entered.
  int firstRange = -1;
  std::vector<Capture> captures;
  /// For a combiner: the shape of its results, and the extents that they have in `op`.
  SmallVector<Axis> resultAxes;
  SmallVector<Value> resultExtents;
};

inline bool isFloat(Type element) { return isa<FloatType>(element); }
inline bool isBool(Type element) { return element.isInteger(1); }

/// Whether converting `literal` to `element` leaves its value as it is.
bool represents(Type element, const Term &literal);

/// Hands an error to the driver, and ends the process. A default site means that there is no line.
[[noreturn]] void failAt(Site site, const std::string &message);

class Tracer {
public:
  /// Fails at the first use of the language outside a kernel.
  static Tracer &at(Site site);
  /// Null outside a kernel.
  static inline Tracer *active = nullptr;

  Tracer(MLIRContext &context, StringRef name, Site site);

  /// While one lives, the line stays as it is. It lets the tracer use the language itself.
  struct SameLine {
    explicit SameLine(Site site) : t(at(site)) { ++t.sameLine; }
    ~SameLine() { --t.sameLine; }
    Tracer &t;
  };

  /// Reports a user's error at the current line, and ends the process.
  template <typename... Args>
  [[noreturn]] void fail(const char *format, Args &&...args) {
    failAt(site, explainBlocks(llvm::formatv(format, std::forward<Args>(args)...)));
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

  /// An axis of something that has `rank` of them, counted from the first. `verb` starts the error.
  int axisNumber(int axis, int rank, StringRef verb, StringRef of);

  // variables.cpp
  int declare();
  dsl::detail::Handle declare(Traced value);
  dsl::Value wrap(Traced value) { return dsl::Value(declare(std::move(value))); }
  void assign(int variable, const Term &term);
  /// Whether the variable got its value outside the innermost scope, so that assigning carries it.
  bool isOuter(int variable) const;
  /// Starts tracing into a new block of `op`, which takes `arguments`.
  Block *openScope(int number, Operation *op, TypeRange arguments);
  /// Ends the innermost scope. A loop yields the variables that were assigned in it, and a combiner
  /// its `results`.
  void closeScope(ValueRange results = {});
  RangeInfo range(const Term &term);
  /// `value` as arithmetic on sizes, if it is that. Pins the variables that it was read from.
  /// `readLeaf` admits other values besides sizes.
  std::optional<Expression> asSize(Value value, hl::LeafReader readLeaf = nullptr);
  /// What a stand-in stands for, unless its variable has been assigned. Pins that variable.
  Value outside(Value value);

  // tensors.cpp
  Value tensor(int number);
  dsl::Tensor addTensor(Value tensor);
  SmallVector<Value> readShape(std::initializer_list<Term> shape, StringRef what,
                               bool mayBeTuned = false);
  void store(const Place &place, const Term &value, const Term &mask);

  // subscripts.cpp
  /// `whole` gives the axis and extent that `all` takes from a dimension.
  Place locate(StringRef subject, size_t rank, ArrayRef<dsl::detail::Subscript> subscripts,
               function_ref<std::pair<Axis, Value>(size_t)> whole);
  /// `value` broadcast to the place's box. `what` names it in errors.
  Traced fit(Traced value, const Place &place, StringRef what);
  /// A variable that holds `value`, and is the subscript `place`.
  dsl::Value wrap(Traced value, Place place);

  // dtypes.cpp
  /// A literal becomes i64, f32 or bool.
  Traced read(const Term &term);
  /// `term` with the given element type.
  Traced readAs(const Term &term, Type element);
  Traced convert(Traced value, Type element);
  /// The dtype that two operands are both converted to, by the tables in docs/language.md.
  Type commonType(Type a, Type b);
  Type commonType(const Term &a, const Term &b);
  /// The type in which a dtype that is only stored is computed; any other is its own.
  Type promoted(Type element);
  /// The type in which functions such as `exp` are computed, and floats are added up.
  Type realType(Type element) { return element.isF64() ? element : builder.getF32Type(); }

  // bits.cpp
  /// The same bits as another element type that takes as many bytes.
  Traced reinterpret(Traced value, Type element);
  /// Each element's bits as several narrower elements along a new last axis, and the reverse.
  Traced splitBits(const Traced &value, Type element);
  Traced joinBits(const Traced &parts, Type element);

  // packed.cpp
  /// Takes the last of a shape of e2m1 to bytes, and requires it to be even. Gives what it was.
  Value countInBytes(SmallVector<Value> &sizes, StringRef name);
  /// Half of an index or a length in a row of e2m1. `what` names it if it is not known to be even.
  Value halve(Value number, StringRef what);
  /// What subscripting a tensor of e2m1 with these reaches, as subscripts of its bytes, and its
  /// last axis in elements.
  std::pair<SmallVector<dsl::detail::Subscript>, Lanes>
  subscriptBytes(Value tensor, ArrayRef<dsl::detail::Subscript> subscripts);
  /// The e2m1 in a tile of bytes, whose last axis becomes `lanes`, and the reverse.
  Traced unpack(const Traced &bytes, const Lanes &lanes);
  Traced pack(const Traced &numbers);

  // pointwise.cpp
  /// A bool. `what` names it in errors.
  Traced readCondition(const Term &term, StringRef what);
  /// Broadcasts the operands to one shape, and gives the extents that they share.
  SmallVector<Value> align(MutableArrayRef<Traced> operands);
  /// An i64 scalar. `what` names it in errors.
  Value readIndex(const Term &term, StringRef what);
  /// The value of a size that must be fixed. `advice` ends the error if it is not.
  int64_t fixedValue(Value size, StringRef what, StringRef advice = "");

  // tiles.cpp
  /// An axis whose size is fixed, or an `hl::blockSize`.
  Axis axisOf(Value size, StringRef what, StringRef advice = "");
  /// A tile's shape, and the extents of the ranges in it.
  std::pair<SmallVector<Axis>, SmallVector<Value>> readAxes(ArrayRef<dsl::detail::Extent> shape);
  Traced permute(const Traced &tile, ArrayRef<int64_t> order);
  RankedTensorType tileType(ArrayRef<Axis> axes, Type element);
  /// The operand for an extent that may be null.
  Value extentOperand(Value extent, Axis axis);
  SmallVector<Value> extentOperands(ArrayRef<Value> extents, ArrayRef<Axis> axes);
  Value shorter(Value a, Value b);
  /// NumPy's rule, or nothing if the axes do not combine.
  std::optional<SmallVector<Axis>> broadcastAxes(ArrayRef<Axis> a, ArrayRef<Axis> b);
  /// Gives a tile even for no axes.
  Traced broadcast(const Traced &value, ArrayRef<Axis> axes);
  /// Adds or removes unit axes. No axes gives a scalar.
  Traced reshape(Traced value, ArrayRef<Axis> axes);

  /// Each element's position along one of `axes`, plus `begin`.
  Value coordinates(ArrayRef<Axis> axes, size_t axis, Value begin);
  /// The tile with zeros in the elements that were not valid, which now all are.
  Traced zeroPadded(const Traced &tile);
  /// `hl.slice`, giving an axis that is whole.
  Traced slice(Traced tile, size_t axis, Value begin, Axis length);
  /// `hl.take`, giving a tile of the indices' shape that is whole.
  Value take(const Traced &tile, ArrayRef<Axis> axes, ValueRange indices);

  OpBuilder builder;
  hl::KernelOp kernel;
  Site site;

  std::map<std::string, std::string> settings;
  std::map<std::string, std::vector<int64_t>> shapes;
  /// What to take tunables for if their values are needed, in place of their first choices.
  std::map<std::string, int64_t> tunables;
  /// The names that `hl::dims` and `hl::option` have declared.
  std::vector<std::string> settable;

  std::deque<Variable> variables;
  /// Those that loops and slices made. One that was moved since shares the elements of its origin.
  std::deque<RangeInfo> ranges;
  std::deque<Scope> scopes;
  int scope = 0;
  /// Each tensor or view.
  std::vector<Value> tensors;
  /// For each of those that holds e2m1, and so is bytes in the IR, its last size in elements.
  DenseMap<Value, Value> packedLengths;
  std::deque<Place> places;
  std::vector<SmallVector<Value>> strideLists;
  /// The size of each tuned block.
  SmallVector<Value> blocks;

private:
  void countOp();
  /// Adds where each tuned block that `message` mentions comes from.
  std::string explainBlocks(const std::string &message);
  Variable &use(int variable);
  /// Null unless the number is known to be even.
  Value exactHalf(Value number);

  int64_t ops = 0;
  int assignments = 0, sameLine = 0;
  DenseMap<Value, std::pair<int, size_t>> standIns;
  /// The sizes that tensors of e2m1 require to be even.
  std::vector<Expression> evenSizes;
  /// The bytes that a tile of e2m1 with that last extent was loaded as, and need not be packed
  /// into.
  DenseMap<std::pair<Value, Value>, Traced> loadedAs;
};

/// Gives the kernel's ops an order that does not depend on the order in which the host compiler
/// evaluated operands, drops the unused ones and numbers the loads.
void normalizeOrder(hl::KernelOp kernel);

} // namespace tilec::trace
