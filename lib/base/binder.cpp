#include "base/binder.h"

#include "base/text.h"

#include <algorithm>

namespace tilec {
namespace {

template <typename Fault>
bool reject(std::string *why, const Parameter &parameter, Fault fault) {
  return refuse(why, [&] { return "argument '" + parameter.name + "' " + fault(); });
}

template <typename Expected>
bool rejectShape(std::string *why, const Parameter &parameter, const tilec_argument &argument,
                 Expected expected) {
  return reject(why, parameter, [&] {
    return "has shape " + bracketed(shapeOf(argument)) + ", expected " + expected();
  });
}

template <typename Expected>
bool rejectStride(std::string *why, const Parameter &parameter, const tilec_argument &argument,
                  int axis, Expected expected) {
  return reject(why, parameter, [&] {
    return "has stride " + std::to_string(strideOf(argument, axis)) + " in dimension " +
           std::to_string(axis) + ", expected " + expected();
  });
}

std::string nameOf(DType dtype) {
  const auto code = static_cast<uint32_t>(dtype);
  return code < dtypes.size() ? std::string(dtypes[code].name) : std::to_string(code);
}

/// The usual case, told quickly. An axis that takes no step may also have another stride.
bool hasDenseStrides(const tilec_argument &argument) {
  uint64_t dense = 1;
  for (int axis = argument.rank - 1; argument.strides && axis >= 0; dense *= argument.shape[axis--])
    if (argument.strides[axis] != static_cast<int64_t>(dense))
      return false;
  return true;
}

/// `bytesOf`, several times faster for a tensor that is known to be dense.
std::span<std::byte> denseBytesOf(const tilec_argument &argument) {
  int64_t size = dtypes[argument.dtype].bytes;
  for (const int64_t extent : shapeOf(argument))
    if (__builtin_mul_overflow(size, extent, &size))
      return bytesOf(argument);
  return {size ? static_cast<std::byte *>(argument.data) : nullptr, static_cast<size_t>(size)};
}

bool checkDescription(const Parameter &parameter, const tilec_argument &argument,
                      std::string *why) {
  if (argument.dtype != parameter.dtype)
    return reject(why, parameter, [&] {
      return "has dtype " + nameOf(argument.dtype) + ", expected " + nameOf(parameter.dtype);
    });
  if (argument.rank != std::ssize(parameter.shape))
    return reject(why, parameter, [&] {
      return "has rank " + std::to_string(argument.rank) + ", expected rank " +
             std::to_string(parameter.shape.size()) + ": " + parameter.shapeStr();
    });
  return argument.rank == 0 || argument.shape ||
         reject(why, parameter, [] { return "has a null shape"; });
}

/// Whether `condition` says that `divisor` divides `size`.
bool makesDivisible(const Expression &condition, const Expression &size, int64_t divisor) {
  if (condition.name == "&")
    return std::ranges::any_of(condition.operands, [&](const Expression &part) {
      return makesDivisible(part, size, divisor);
    });
  if (condition.name != "==" || condition.operands.size() != 2 ||
      condition.operands[1] != Expression::constant(0))
    return false;
  const Expression &remainder = condition.operands[0];
  return remainder.name == "%" && remainder.operands.size() == 2 && remainder.operands[0] == size &&
         remainder.operands[1].kind == Expression::Kind::Constant &&
         remainder.operands[1].value % divisor == 0;
}

} // namespace

Binder::Binder(const Signature &signature) : signature(signature), slots(signature.valueNames()) {
  for (const Size &size : signature.sizes)
    fixed.push_back(size.value.value_or(Values::unknown));
  for (const Parameter &parameter : signature.parameters) {
    tensors.push_back({formulas(parameter.shape, slots), formulas(parameter.strides, slots),
                       sourcesIn(parameter.shape), sourcesIn(parameter.strides), fixed.size()});
    for (size_t axis = 0; axis < parameter.shape.size(); ++axis) {
      if (!std::ranges::count(tensors.back().fromShape, axis, &Source::axis))
        tensors.back().derivedAxes.push_back(axis);
      if (const std::optional<Scaled> scaled = asScaled(parameter.shape[axis], axis))
        tensors.back().fromScaled.push_back(*scaled);
    }
    if (parameter.strided)
      fixed.resize(fixed.size() + parameter.shape.size(), Values::unknown);
  }
  fixed.resize(slots.size(), Values::unknown);
  for (const Requirement &requirement : signature.requirements)
    requirements.emplace_back(requirement.condition, slots);
}

std::vector<Binder::Source> Binder::sourcesIn(const std::vector<Expression> &entries) const {
  using Kind = Expression::Kind;
  std::vector<Source> sources;
  for (size_t axis = 0; axis < entries.size(); ++axis) {
    const auto add = [&](const Expression &size, __int128 offset) {
      const auto found = std::ranges::find(signature.sizes, size.name, &Size::name);
      if (size.kind == Kind::Size && found != signature.sizes.end() && offset >= -maxSize &&
          offset <= maxSize)
        sources.push_back({axis, static_cast<size_t>(found - signature.sizes.begin()),
                           static_cast<int64_t>(offset)});
    };
    const Expression &entry = entries[axis];
    add(entry, 0);
    if (entry.operands.size() != 2 || (entry.name != "+" && entry.name != "-"))
      continue;
    const Expression &left = entry.operands[0], &right = entry.operands[1];
    if (right.kind == Kind::Constant)
      add(left, __int128{right.value} * (entry.name == "+" ? 1 : -1));
    else if (left.kind == Kind::Constant && entry.name == "+")
      add(right, left.value);
  }
  return sources;
}

std::optional<Binder::Scaled> Binder::asScaled(const Expression &entry, size_t axis) const {
  using Kind = Expression::Kind;
  const bool divides = entry.name == "/" || entry.name == "floordiv" || entry.name == "cdiv";
  if (entry.operands.size() != 2 || !(divides || entry.name == "*"))
    return std::nullopt;
  const bool isSwapped = !divides && entry.operands[0].kind == Kind::Constant;
  const Expression &size = entry.operands[isSwapped], &factor = entry.operands[!isSwapped];
  const auto found = std::ranges::find(signature.sizes, size.name, &Size::name);
  if (size.kind != Kind::Size || found == signature.sizes.end() || factor.kind != Kind::Constant ||
      factor.value < 1)
    return std::nullopt;
  // With a remainder, several sizes would fit one shape.
  if (divides && std::ranges::none_of(signature.requirements, [&](const Requirement &each) {
        return makesDivisible(each.condition, size, factor.value);
      }))
    return std::nullopt;
  return Scaled{axis, static_cast<size_t>(found - signature.sizes.begin()), factor.value, divides};
}

bool Binder::reveals(size_t slot) const {
  return std::ranges::any_of(tensors, [&](const Tensor &tensor) {
    return std::ranges::count(tensor.fromScaled, slot, &Scaled::slot) ||
           std::ranges::count(tensor.fromShape, slot, &Source::slot) ||
           std::ranges::count(tensor.fromStrides, slot, &Source::slot);
  });
}

Values Binder::start(std::pmr::memory_resource *memory) const {
  return {slots, {fixed.begin(), fixed.end(), memory}};
}

std::string Binder::origin(size_t slot, std::span<const tilec_argument> arguments) const {
  for (size_t i = 0; fixed[slot] == Values::unknown && i < tensors.size(); ++i)
    if (arguments[i].rank != absent &&
        std::ranges::count(tensors[i].fromShape, slot, &Source::slot))
      return "as in '" + signature.parameters[i].name + "'";
  return "as compiled";
}

/// For a size that is not known yet, or that the entry contradicts.
bool Binder::revealEntry(size_t index, const Source &source,
                         std::span<const tilec_argument> arguments, Values &values,
                         std::string *why) const {
  const __int128 value = __int128{arguments[index].shape[source.axis]} - source.offset;
  int64_t &known = values.numbers[source.slot];
  if (known == Values::unknown && value >= 0 && value <= maxSize) {
    known = static_cast<int64_t>(value);
    return true;
  }
  const Parameter &parameter = signature.parameters[index];
  return rejectShape(why, parameter, arguments[index], [&] {
    return parameter.shapeStr() + " with " + slots[source.slot] +
           (known == Values::unknown
                ? " between 0 and " + std::to_string(maxSize)
                : " = " + std::to_string(known) + ", " + origin(source.slot, arguments));
  });
}

bool Binder::reveal(std::span<const tilec_argument> arguments, Values &values,
                    std::string *why) const {
  bool hasStrideSources = false;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Parameter &parameter = signature.parameters[i];
    const tilec_argument &argument = arguments[i];
    if (argument.rank == absent)
      continue;
    hasStrideSources |= !tensors[i].fromStrides.empty();
    if (argument.rank != std::ssize(parameter.shape))
      return rejectShape(why, parameter, argument, [&] {
        return "rank " + std::to_string(parameter.shape.size()) + ": " + parameter.shapeStr();
      });
    if (std::ranges::any_of(shapeOf(argument), [](int64_t extent) { return extent < 0; }))
      return rejectShape(why, parameter, argument, [] { return "no negative extent"; });
    for (const Source &source : tensors[i].fromShape)
      if (const int64_t known = values.numbers[source.slot];
          (known == Values::unknown || known + source.offset != argument.shape[source.axis]) &&
          !revealEntry(i, source, arguments, values, why))
        return false;
  }

  // These axes are among the derived ones, so a value that does not fit is refused with the shape.
  for (size_t i = 0; i < tensors.size(); ++i)
    for (const Scaled &source : tensors[i].fromScaled)
      if (int64_t &known = values.numbers[source.slot];
          known == Values::unknown && arguments[i].rank != absent) {
        const __int128 extent = arguments[i].shape[source.axis];
        known = static_cast<int64_t>(std::min<__int128>(
            source.divides ? extent * source.factor : extent / source.factor, maxSize));
      }

  // The stride of an axis that takes no step means nothing, so it is heard last.
  for (int round = 0; hasStrideSources && round < 2; ++round)
    for (size_t i = 0; i < tensors.size(); ++i)
      for (const Source &source : tensors[i].fromStrides) {
        const tilec_argument &argument = arguments[i];
        if (int64_t &known = values.numbers[source.slot];
            argument.rank != absent && known == Values::unknown &&
            (round == 1 || (argument.shape[source.axis] > 1 && !isEmpty(argument))))
          known = static_cast<int64_t>(std::clamp<__int128>(
              __int128{strideOf(argument, source.axis)} - source.offset, 0, maxSize));
      }
  return true;
}

bool Binder::bindSizes(std::span<const tilec_argument> arguments, Values &values,
                       std::string *why) const {
  if (!reveal(arguments, values, why))
    return false;
  for (size_t slot = 0; slot < signature.sizes.size(); ++slot)
    if (values.numbers[slot] == Values::unknown)
      return refuse(why, [&] {
        return "no argument's shape reveals the size " + slots[slot] + "; " +
               (reveals(slot) ? "pass the outputs, or " : "") + "fix it with --set " + slots[slot] +
               "=...";
      });
  // Before the shapes: "H must be a multiple of G" says more than a mismatch with H / G.
  for (size_t i = 0; i < requirements.size(); ++i)
    if (!requirements[i](values))
      return refuse(why, [&] { return signature.requirements[i].complaint(values.sizes()); });
  return true;
}

bool Binder::checkShape(size_t index, const tilec_argument &argument, const Values &values,
                        std::string *why) const {
  const auto evaluate = [&](const Formula &entry) { return entry(values); };
  const auto matches = [&](size_t axis) {
    return argument.shape[axis] == evaluate(tensors[index].shape[axis]);
  };
  if (std::ranges::all_of(tensors[index].derivedAxes, matches))
    return true;
  return rejectShape(why, signature.parameters[index], argument, [&] {
    std::vector<int64_t> expected;
    std::ranges::transform(tensors[index].shape, std::back_inserter(expected), evaluate);
    const std::string symbolic = signature.parameters[index].shapeStr();
    return symbolic == bracketed(expected) ? symbolic : symbolic + " = " + bracketed(expected);
  });
}

bool Binder::bindStrides(size_t index, const tilec_argument &argument, Values &values,
                         std::string *why) const {
  const Parameter &parameter = signature.parameters[index];
  const bool empty = isEmpty(argument);
  uint64_t dense = 1;
  for (int axis = argument.rank - 1; axis >= 0; dense *= argument.shape[axis--]) {
    const bool steps = !empty && argument.shape[axis] > 1;
    const int64_t stride = strideOf(argument, axis);
    if (parameter.strided) {
      if (steps && (stride < -maxSize || stride > maxSize))
        return rejectStride(why, parameter, argument, axis,
                            [] { return "one within " + std::to_string(maxSize) + " of zero"; });
      // Where any stride would do, it gets one that suits both vectors and TMA in any dtype.
      const int64_t suitable = axis == argument.rank - 1 ? 1 : 16;
      values.numbers[tensors[index].firstStrideSlot + axis] = steps ? stride : suitable;
    } else if (!parameter.strides.empty()) {
      if (const int64_t declared = tensors[index].strides[axis](values);
          steps && stride != declared)
        return rejectStride(why, parameter, argument, axis, [&] {
          return std::to_string(declared) + ": its strides are declared as " +
                 bracketedExpressions(parameter.strides);
        });
    } else if (steps && stride != static_cast<int64_t>(dense)) {
      return rejectStride(why, parameter, argument, axis, [&] {
        return std::to_string(dense) + ": it must be dense and row-major";
      });
    }
  }
  return true;
}

bool Binder::bind(std::span<const tilec_argument> arguments, Values &values,
                  std::string *why) const {
  const std::vector<Parameter> &parameters = signature.parameters;
  if (arguments.size() != parameters.size())
    return refuse(why, [&] {
      return "got " + std::to_string(arguments.size()) + " arguments, expected " +
             std::to_string(parameters.size()) + ": " +
             commaSeparated(parameters, [](const Parameter &each) { return each.name; });
    });
  for (size_t i = 0; i < arguments.size(); ++i)
    if (!checkDescription(parameters[i], arguments[i], why))
      return false;
  if (!bindSizes(arguments, values, why))
    return false;
  for (size_t i = 0; i < arguments.size(); ++i)
    if ((!tensors[i].derivedAxes.empty() && !checkShape(i, arguments[i], values, why)) ||
        (!(parameters[i].isDense() && hasDenseStrides(arguments[i])) &&
         !bindStrides(i, arguments[i], values, why)))
      return false;
  return true;
}

bool Binder::complete(std::span<tilec_argument> arguments, std::pmr::memory_resource &memory,
                      std::string *why) const {
  Values values = start(&memory);
  if (!bindSizes(arguments, values, why))
    return false;
  const auto evaluate = [&](const std::vector<Formula> &entries) -> const int64_t * {
    if (entries.empty())
      return nullptr;
    int64_t *numbers = std::pmr::polymorphic_allocator<int64_t>(&memory).allocate(entries.size());
    std::ranges::transform(entries, numbers, [&](const Formula &entry) { return entry(values); });
    return numbers;
  };
  for (size_t i = 0; i < arguments.size(); ++i)
    if (arguments[i].rank == absent)
      arguments[i] = {nullptr, signature.parameters[i].dtype,
                      static_cast<int32_t>(tensors[i].shape.size()), evaluate(tensors[i].shape),
                      evaluate(tensors[i].strides)};
  return bind(arguments, values, why);
}

bool Binder::place(std::span<const tilec_argument> arguments, int alignment,
                   std::span<std::span<std::byte>> memory, std::string *why) const {
  const std::vector<Parameter> &parameters = signature.parameters;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter &parameter = parameters[i];
    const tilec_argument &argument = arguments[i];
    if (!argument.data && !isEmpty(argument))
      return reject(why, parameter, [] { return "has null data"; });
    memory[i] = parameter.kind == Parameter::Kind::Scalar ? std::span<std::byte>()
                : parameter.isDense()                     ? denseBytesOf(argument)
                                                          : bytesOf(argument);
    if (memory[i].empty())
      continue;
    const int needed = std::max(alignment, dtypes[parameter.dtype].bytes);
    if (const uintptr_t excess = reinterpret_cast<uintptr_t>(argument.data) & (needed - 1))
      return reject(why, parameter, [&] {
        return "is aligned to " + std::to_string(excess & -excess) + " bytes, expected " +
               std::to_string(needed);
      });
    if (parameter.isWritten() && !parameter.isDense() && mayOverlapItself(argument))
      return reject(why, parameter, [&] {
        return "is written, so its strides " +
               bracketed(std::span(argument.strides, argument.rank)) +
               " may not let its elements overlap";
      });
  }
  for (size_t i = 0; i < arguments.size(); ++i)
    for (size_t other = 0; parameters[i].isWritten() && other < arguments.size(); ++other)
      if (other != i && intersect(memory[i], memory[other]) &&
          mayOverlap(arguments[i], arguments[other]))
        return reject(why, parameters[i], [&] {
          return "is written, so it may not overlap '" + parameters[other].name + "'";
        });
  return true;
}

} // namespace tilec
