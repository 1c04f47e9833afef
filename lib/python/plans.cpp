#include "python/plans.h"

#include "base/error.h"
#include "base/strides.h"

#include <nanobind/stl/vector.h>

#include <bit>

namespace tilec::python {
namespace {

/// A server sees a new length in most prefills, so there is no end to the layouts.
constexpr size_t mostPlans = 4096;

/// One of a call's values, which are its arguments and then what each of the plan's calls gave.
struct Value {
  nb::object object;
  const ArrayType *type = nullptr;
  View view{};

  /// Does nothing but the first time, and tells whether the object is a plain array.
  bool look(Arena &arena) {
    static const Parameter unnamed{"", Parameter::Kind::Input, TILEC_U8, {}};
    if (type)
      return true;
    type = ArrayType::find(object.type());
    if (!type || !type->isPlain())
      return false;
    view = type->view(object, unnamed, arena);
    return true;
  }
};

/// A kernel's argument: a scalar's bits, or else a view of a value.
struct Operand {
  int64_t bits = 0;
  size_t source = 0;
  int64_t offset = 0;
  std::vector<int64_t> shape, strides;
};

/// Appends to `key` what a plan may depend on. Fails for anything but a plain array, a number or
/// None, and for an array that no kernel takes.
bool describe(Value &value, std::pmr::vector<int64_t> &key, Arena &arena) {
  const nb::handle object = value.object;
  // None and the bools are singletons, and so differ from the types of the rest.
  if (object.is_none() || PyBool_Check(object.ptr())) {
    key.push_back(std::bit_cast<intptr_t>(object.ptr()));
    return true;
  }
  key.push_back(std::bit_cast<intptr_t>(object.type().ptr()));
  try {
    if (PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr())) {
      key.push_back(std::bit_cast<int64_t>(nb::cast<double>(object)));
      return true;
    }
    if (!value.look(arena))
      return false;
  } catch (const std::exception &) {
    return false;
  }
  const tilec_argument &array = value.view.argument;
  key.insert(key.end(), {array.dtype, array.rank, value.view.ordinal,
                         std::bit_cast<intptr_t>(array.data) % 16});
  for (int axis = 0; axis < array.rank; ++axis)
    key.insert(key.end(), {array.shape[axis], strideOf(array, axis)});
  return true;
}

struct Launch {
  nb::object owner;
  Callable *kernel;
  std::vector<Operand> operands;

  explicit Launch(nb::handle pair) : owner(pair[0]), kernel(nb::cast<Callable *>(owner)) {
    for (const Parameter &parameter : kernel->getParameters()) {
      const nb::object given = pair[1][operands.size()];
      Operand &operand = operands.emplace_back();
      if (parameter.kind == Parameter::Kind::Scalar) {
        storeScalar(given, parameter, reinterpret_cast<std::byte *>(&operand.bits));
        continue;
      }
      operand.source = nb::cast<size_t>(given[0]);
      operand.offset = nb::cast<int64_t>(given[1]);
      operand.shape = nb::cast<std::vector<int64_t>>(given[2]);
      operand.strides = nb::cast<std::vector<int64_t>>(given[3]);
    }
  }

  /// The planner has checked that all arrays are on one device.
  void run(std::span<Value> values, Arena &arena) const {
    std::pmr::vector<tilec_argument> arguments(operands.size(), &arena);
    const Value *last = nullptr;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Operand &operand = operands[i];
      const Parameter &parameter = kernel->getParameters()[i];
      if (parameter.kind == Parameter::Kind::Scalar) {
        arguments[i] = {const_cast<int64_t *>(&operand.bits), parameter.dtype, 0, nullptr, nullptr};
        continue;
      }
      Value &value = values[operand.source];
      if (!value.look(arena))
        throw Error("the array that was made for '" + parameter.name + "' has no memory");
      if (value.view.isReadOnly && parameter.isWritten())
        throw Error("argument '" + parameter.name + "' is written, but the array is read-only");
      arguments[i] = {static_cast<std::byte *>(value.view.argument.data) + operand.offset,
                      value.view.argument.dtype, static_cast<int32_t>(operand.shape.size()),
                      operand.shape.data(), operand.strides.data()};
      last = &value;
    }
    if (last)
      kernel->launch(arguments, *last->type, last->view.ordinal, arena);
  }
};

} // namespace

struct Plans::Plan {
  /// Each is a function and the value that it takes.
  std::vector<std::pair<nb::object, size_t>> calls;
  std::vector<Launch> launches;
  /// The values that are the op's results, with -1 for None.
  std::vector<int64_t> results;

  explicit Plan(nb::handle steps) : results(nb::cast<std::vector<int64_t>>(steps[2])) {
    for (const nb::handle call : steps[0])
      calls.emplace_back(call[0], nb::cast<size_t>(call[1]));
    for (const nb::handle launch : steps[1])
      launches.emplace_back(launch);
  }
};

nb::object Plans::run(const nb::tuple &arguments) {
  Arena arena;
  std::pmr::vector<Value> values(&arena);
  std::pmr::vector<int64_t> words(&arena);
  values.reserve(arguments.size() + 8);
  words.reserve(192);
  for (const nb::handle argument : arguments)
    if (!describe(values.emplace_back(nb::borrow(argument)), words, arena))
      return nb::not_implemented();

  const std::string_view key(reinterpret_cast<const char *>(words.data()),
                             words.size() * sizeof(int64_t));
  // Another thread may clear the map while this one is without the GIL.
  std::shared_ptr<const Plan> plan;
  if (const auto found = plans.find(key); found != plans.end()) {
    plan = found->second;
  } else {
    plan = std::make_shared<const Plan>(planner(*arguments));
    if (plans.size() >= mostPlans)
      plans.clear();
    plans.emplace(key, plan);
  }

  for (const auto &[function, source] : plan->calls) {
    nb::object made = function(values[source].object);
    values.emplace_back(std::move(made));
  }
  for (const Launch &launch : plan->launches)
    launch.run(values, arena);

  nb::object results = nb::steal(PyTuple_New(std::ssize(plan->results)));
  for (Py_ssize_t i = 0; const int64_t source : plan->results)
    PyTuple_SetItem(results.ptr(), i++,
                    nb::object(source < 0 ? nb::none() : values[source].object).release().ptr());
  return results;
}

} // namespace tilec::python
