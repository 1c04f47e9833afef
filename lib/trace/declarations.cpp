// Sizes, options and arguments.
#include "base/error.h"
#include "base/text.h"
#include "dialects/hl/signature.h"
#include "trace/tracer.h"

#include <charconv>

namespace tilec::trace {

using dsl::detail::Name;

static Tracer &atTopLevel(Site site, StringRef what) {
  Tracer &t = Tracer::at(site);
  if (t.scope != 0)
    t.fail("{0} must be outside the kernel's loops", what);
  return t;
}

static void checkName(Tracer &t, StringRef name) {
  if (!hl::isIdentifier(name))
    t.fail("'{0}' cannot be a name: use ASCII letters, digits and _, and no digit first", name);
}

/// What `--set` gives for a size or option.
static std::optional<StringRef> setting(Tracer &t, const std::string &name) {
  checkName(t, name);
  t.settable.push_back(name);
  auto found = t.settings.find(name);
  return found == t.settings.end() ? std::nullopt : std::optional<StringRef>(found->second);
}

static bool hasSize(Tracer &t, StringRef name) {
  return llvm::any_of(t.kernel.getOps<hl::SizeOp>(), [&](auto op) { return op.getName() == name; });
}

/// Reads an option and records it in the kernel. `legal` completes "must be".
template <typename T, typename Parse, typename Spell>
static T option(Name name, T fallback, const std::string &legal, Parse parse, Spell spell) {
  Tracer &t = Tracer::at(name.site);
  if (hasSize(t, name.text) || StringRef(name.text) == "arch")
    t.fail("'{0}' already names a size or the target, so it cannot name an option", name.text);
  std::optional<StringRef> text = setting(t, name.text);
  std::optional<T> value = text ? parse(*text) : fallback;
  if (!value)
    t.fail("--set {0}={1}: the option must be {2}", name.text, *text, legal);

  NamedAttrList options(t.kernel.getOptionsAttr());
  StringAttr spelling = t.builder.getStringAttr(spell(*value));
  if (Attribute before = options.set(name.text, spelling); before && before != spelling)
    t.fail("option '{0}' was declared before with another default", name.text);
  t.kernel.setOptionsAttr(options.getDictionary(t.builder.getContext()));
  return *value;
}

template <typename T>
static std::optional<T> parseNumber(StringRef text) {
  T value;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

template <typename T>
static std::string spellNumber(T value) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

static Tracer &declareArgument(Name name) {
  Tracer &t = atTopLevel(name.site, "an argument");
  checkName(t, name.text);
  for (Operation &op : *t.kernel.getBody())
    if (isa<hl::TensorOp, hl::ScalarOp>(op) && op.getAttrOfType<StringAttr>("name") == name.text)
      t.fail("there is already an argument named '{0}'", name.text);
  return t;
}

static SmallVector<Value> readStrides(Tracer &t, StringRef name, size_t rank, dsl::Storage first,
                                      dsl::Storage second) {
  auto isDense = [](dsl::Storage storage) { return !storage.strided && storage.strides < 0; };
  if (!isDense(first) && !isDense(second))
    t.fail("'{0}' is given its strides twice", name);
  dsl::Storage storage = isDense(first) ? second : first;
  SmallVector<Value> strides;
  if (storage.strides >= 0)
    strides = t.strideLists[storage.strides];
  if (storage.strides >= 0 && strides.size() != rank)
    t.fail("'{0}' has rank {1}, but is given {2} strides", name, rank, strides.size());
  for (size_t axis = 0; storage.strided && axis < rank; ++axis)
    strides.push_back(t.make<hl::StrideOp>((name + ".stride" + Twine(axis)).str()));
  return strides;
}

static dsl::Tensor declareTensor(hl::Role role, Name name, dsl::DType dtype,
                                 std::initializer_list<Term> shape, dsl::Storage storage,
                                 dsl::Storage more = {}) {
  Tracer &t = declareArgument(name);
  bool isScratch = role == hl::Role::Scratch, zeroed = storage.zeroed || more.zeroed;
  if (zeroed && !isScratch && role != hl::Role::Output)
    t.fail("'{0}' comes with the caller's data, so it cannot be zeroed: declare it with hl::output",
           name.text);
  SmallVector<Value> sizes = t.readShape(shape, "a tensor's size", /*mayBeTuned=*/isScratch);
  Value packedLength = dtype == dsl::e2m1 ? t.countInBytes(sizes, name.text) : nullptr;
  SmallVector<Value> strides = readStrides(t, name.text, sizes.size(), storage, more);
  if (isScratch && !strides.empty())
    t.fail("scratch is always dense, so '{0}' takes no strides", name.text);
  auto type = hl::TensorType::get(t.builder.getContext(), t.typeOf(packedLength ? dsl::u8 : dtype),
                                  shape.size());
  auto tensor =
      t.make<hl::TensorOp>(type, role, name.text, sizes, strides, zeroed, false, false, false);
  if (auto given = t.shapes.find(name.text); given != t.shapes.end() && !isScratch) {
    try {
      Sizes sizes = hl::signatureOf(t.kernel).inferSizes({*given});
      for (auto size : t.kernel.getOps<hl::SizeOp>())
        if (auto found = sizes.find(size.getName().str()); found != sizes.end())
          size.setValue(found->second);
    } catch (const Error &error) {
      t.fail("{0}", error.what());
    }
  }
  if (packedLength) {
    t.packedLengths[tensor] = packedLength;
    // Integers are otherwise drawn below 16, which would leave every second element zero.
    auto real = [&](int number) { return t.readAs(Term(number), t.builder.getF32Type()).value; };
    if (role == hl::Role::Input || role == hl::Role::Inout)
      t.make<hl::SampleOp>(tensor, hl::Distribution::Uniform, real(0), real(256), nullptr, 0);
  }
  return t.addTensor(tensor);
}

static void sample(Tracer &t, Value argument, const dsl::Distribution &distribution) {
  if (!isa_and_nonnull<hl::TensorOp, hl::ScalarOp>(argument.getDefiningOp()))
    t.fail("hl::sample needs an argument itself, not a view or a computed value");
  SmallVector<Value> parameters;
  for (const dsl::Value *parameter : {&distribution.first, &distribution.second})
    if (hl::isTile(parameters.emplace_back(t.readAs(*parameter, t.builder.getF32Type()).value)))
      t.fail("a distribution's parameters must be scalars");
  static_assert(static_cast<int>(dsl::Distribution::Kind::Distinct) ==
                static_cast<int>(hl::Distribution::Distinct));
  auto op = t.make<hl::SampleOp>(argument, static_cast<hl::Distribution>(distribution.kind),
                                 parameters[0], parameters[1], nullptr, 0);
  if (!distribution.summed)
    return;
  auto tensor = dyn_cast<hl::TensorType>(argument.getType());
  int rank = tensor ? tensor.getRank() : 0;
  if (distribution.axis < -rank || distribution.axis >= rank || distribution.period < 0)
    t.fail("cannot sum along axis {0} with period {1}: the argument has rank {2}",
           distribution.axis, distribution.period, rank);
  op.setSumAxis((distribution.axis + rank) % rank);
  op.setSumPeriod(distribution.period);
}

} // namespace tilec::trace

using namespace tilec::trace;
namespace ir = tilec::hl;
using llvm::StringRef;

dsl::Value dsl::detail::dim(Name name) {
  Tracer &t = atTopLevel(name.site, "hl::dims");
  if (llvm::is_contained(t.settable, name.text))
    t.fail("there is already a size or option named '{0}'", name.text);
  auto size = t.make<ir::SizeOp>(name.text, nullptr);
  if (std::optional<StringRef> text = setting(t, name.text)) {
    std::optional<int64_t> value = parseNumber<int64_t>(*text);
    if (!value || *value < 0 || *value > tilec::maxSize)
      t.fail("--set {0}={1}: a size must be an integer from 0 to 2^40", name.text, *text);
    size.setValue(*value);
  }
  return t.wrap({size});
}

dsl::DType dsl::option(Name name, DType fallback) {
  auto nameOf = [](const tilec::DTypeInfo &info) { return std::string(info.name); };
  return static_cast<DType>(tilec::trace::option(
      name, static_cast<tilec::DType>(fallback),
      "one of " + tilec::commaSeparated(tilec::dtypes, nameOf), tilec::parseDType,
      [&](tilec::DType dtype) { return nameOf(tilec::dtypes[dtype]); }));
}

bool dsl::detail::boolOption(Name name, bool fallback) {
  auto parse = [](StringRef text) -> std::optional<bool> {
    if (text.equals_insensitive("true") || text == "1")
      return true;
    return text.equals_insensitive("false") || text == "0" ? std::optional(false) : std::nullopt;
  };
  return tilec::trace::option(name, fallback, "true or false", parse,
                              [](bool value) { return value ? "true" : "false"; });
}

int64_t dsl::detail::integerOption(Name name, int64_t fallback, int64_t least, int64_t most) {
  auto parse = [&](StringRef text) {
    std::optional<int64_t> value = parseNumber<int64_t>(text);
    return value >= least && value <= most ? value : std::nullopt;
  };
  return tilec::trace::option(name, fallback,
                              llvm::formatv("an integer from {0} to {1}", least, most), parse,
                              spellNumber<int64_t>);
}

double dsl::detail::realOption(Name name, double fallback, bool isSingle) {
  auto parse = [&](StringRef text) {
    return isSingle && !parseNumber<float>(text) ? std::nullopt : parseNumber<double>(text);
  };
  return tilec::trace::option(name, fallback, isSingle ? "a number in a float's range" : "a number",
                              parse, spellNumber<double>);
}

dsl::Value dsl::blockSize(int64_t least, int64_t most, Site site) {
  Tracer &t = atTopLevel(site, "hl::blockSize");
  if (least < 1 || most < least || most > ir::maxTileElements)
    t.fail("hl::blockSize needs 1 <= least <= most <= {0}, not {1} and {2}", ir::maxTileElements,
           least, most);
  auto block =
      t.make<ir::BlockOp>(t.blocks.size(), t.constant(most), t.builder.getI64IntegerAttr(least));
  return t.wrap({t.blocks.emplace_back(block)});
}

dsl::Value dsl::tunable(Name name, std::initializer_list<int64_t> choices) {
  Tracer &t = atTopLevel(name.site, "hl::tunable");
  checkName(t, name.text);
  if (choices.size() == 0)
    t.fail("the tunable '{0}' needs at least one choice", name.text);
  for (auto other : t.kernel.getOps<ir::TunableOp>())
    if (other.getName() == name.text)
      t.fail("there is already a tunable named '{0}'", name.text);
  return t.wrap({t.make<ir::TunableOp>(name.text, choices, /*traced=*/nullptr)});
}

dsl::Storage dsl::strides(std::initializer_list<Term> strides, Site site) {
  Tracer &t = atTopLevel(site, "hl::strides");
  t.strideLists.push_back(t.readShape(strides, "a stride"));
  return {.strides = static_cast<int>(t.strideLists.size() - 1)};
}

dsl::Tensor dsl::input(Name name, DType dtype, std::initializer_list<Term> shape, Storage storage) {
  return declareTensor(ir::Role::Input, name, dtype, shape, storage);
}

dsl::Tensor dsl::output(Name name, DType dtype, std::initializer_list<Term> shape, Storage storage,
                        Storage more) {
  return declareTensor(ir::Role::Output, name, dtype, shape, storage, more);
}

dsl::Tensor dsl::inout(Name name, DType dtype, std::initializer_list<Term> shape, Storage storage) {
  return declareTensor(ir::Role::Inout, name, dtype, shape, storage);
}

dsl::Tensor dsl::scratch(Name name, DType dtype, std::initializer_list<Term> shape,
                         Storage storage) {
  return declareTensor(ir::Role::Scratch, name, dtype, shape, storage);
}

dsl::Value dsl::scalar(Name name, DType dtype) {
  Tracer &t = declareArgument(name);
  if (dtype == e2m1)
    t.fail("a scalar argument cannot be e2m1: pass an f32, and convert it with .to(hl::e2m1)");
  return t.wrap({t.make<ir::ScalarOp>(t.typeOf(dtype), name.text)});
}

void dsl::require(const Term &condition, const char *message) {
  Tracer &t = atTopLevel(condition.site, "hl::require");
  // A C++ condition, such as one on options, leaves nothing for a launch to check. If it is false,
  // the rest of the kernel may well make no sense.
  if (condition.kind == Term::Kind::Bool) {
    if (!condition.integer)
      t.fail("{0}", message);
    return;
  }
  mlir::Value holds = t.readAs(condition, t.builder.getI1Type()).value;
  if (!t.asSize(holds))
    t.fail("hl::require is checked before the launch, so its condition can use only hl::dims");
  t.make<ir::RequireOp>(holds, message);
}

void dsl::sample(const Tensor &tensor, const Distribution &distribution) {
  Tracer &t = atTopLevel(distribution.site, "hl::sample");
  tilec::trace::sample(t, t.tensor(tensor.number()), distribution);
}

void dsl::sample(const Value &scalar, const Distribution &distribution) {
  Tracer &t = atTopLevel(distribution.site, "hl::sample");
  tilec::trace::sample(t, t.read(scalar).value, distribution);
}
