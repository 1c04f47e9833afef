#include "python/arrays.h"

#include "base/error.h"
#include "runtime/dlpack.h"

#include <algorithm>
#include <bit>
#include <deque>

namespace tilec::python {

/// DLPackExchangeAPI of major version 1, which is newer than Debian's DLPack header. Its functions
/// give 0, or else leave a Python exception.
struct Exchange {
  uint32_t major, minor;
  const Exchange *older;
  void *unused[3];
  int (*view)(void *array, DLTensor *tensor);
  int (*currentStream)(DLDeviceType type, int32_t ordinal, void **stream);
};

[[noreturn]] static void reject(const Parameter &parameter, const std::string &fault) {
  throw Error("argument '" + parameter.name + "' " + fault);
}

static const Exchange *exchangeOf(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api"))
    return nullptr;
  const auto *exchange =
      static_cast<const Exchange *>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (exchange && exchange->major != 1)
    exchange = exchange->older;
  return exchange && exchange->view ? exchange : nullptr;
}

const ArrayType *ArrayType::find(nb::handle type) {
  // Never destroyed, since the interpreter may be gone by then. The GIL guards it.
  static auto &known = *new std::deque<ArrayType>;
  for (const ArrayType &each : known)
    if (each.type.is(type))
      return &each;
  ArrayType added;
  added.library = nb::module_::import_("tilec._arrays").attr("library_of")(type);
  if (added.library.is_none())
    return nullptr;
  added.type = nb::borrow(type);
  added.describe = added.library.attr("describe");
  added.currentStream = added.library.attr("stream");
  added.exchange = exchangeOf(type);
  added.plain = nb::cast<bool>(added.library.attr("is_plain")(type));
  return &known.emplace_back(std::move(added));
}

const ArrayType &ArrayType::of(nb::handle array, const Parameter &parameter) {
  if (const ArrayType *found = find(array.type()))
    return *found;
  throw nb::type_error(("argument '" + parameter.name + "' is a " + nb::inst_name(array).c_str() +
                        ", expected an array of PyTorch, CuPy or NumPy")
                           .c_str());
}

const ArrayType &ArrayType::numpy() { return *find(nb::module_::import_("numpy").attr("ndarray")); }

View ArrayType::view(nb::handle array, const Parameter &parameter,
                     std::pmr::memory_resource &memory) const {
  if (exchange) {
    DLTensor tensor;
    if (exchange->view(array.ptr(), &tensor) != 0)
      throw nb::python_error();
    return {fromDlpack(tensor, parameter), ordinalOf(tensor, parameter)};
  }

  const auto description = nb::borrow<nb::tuple>(describe(array));
  const auto item = [](nb::handle tuple, size_t index) {
    return PyTuple_GetItem(tuple.ptr(), index);
  };
  const auto number = [&](nb::handle tuple, size_t index) {
    return nb::cast<int64_t>(nb::handle(item(tuple, index)));
  };
  const DType dtype = dtypeOf(item(description, 1), parameter);
  const bool isReadOnly = description.size() > 5 && item(description, 5) == Py_True;
  if (parameter.isWritten() && isReadOnly)
    reject(parameter, "is written, but the array is read-only");
  const nb::handle shape = item(description, 2), layout = item(description, 3);
  const bool isDense = layout.is(Py_True);
  const nb::object strides = layout.is(Py_False) ? array.attr("strides") : nb::borrow(layout);
  const size_t rank = nb::len(shape);
  // An element's size is a power of two, and a division would take as long as the rest.
  const int shift = std::countr_zero<unsigned>(dtypes[dtype].bytes);
  int64_t *numbers = std::pmr::polymorphic_allocator<int64_t>(&memory).allocate(2 * rank + 1);
  for (size_t axis = 0; axis < rank; ++axis) {
    numbers[axis] = number(shape, axis);
    if (isDense)
      continue;
    const int64_t bytes = number(strides, axis);
    numbers[rank + axis] = bytes >> shift;
    if (numbers[axis] > 1 && bytes >> shift << shift != bytes)
      reject(parameter,
             "has a stride of " + std::to_string(bytes) + " bytes, which is not whole elements");
  }
  return {{PyLong_AsVoidPtr(item(description, 0)), dtype, static_cast<int32_t>(rank), numbers,
           isDense ? nullptr : numbers + rank},
          static_cast<int>(number(description, 4)),
          isReadOnly};
}

DType ArrayType::dtypeOf(nb::handle theirs, const Parameter &parameter) const {
  for (const auto &[object, dtype] : knownDTypes)
    if (object.is(theirs))
      return dtype;
  const nb::str name(library.attr("name_of")(theirs));
  const std::optional<DType> dtype = parseDType(name.c_str());
  if (!dtype)
    reject(parameter, std::string("has dtype ") + name.c_str() + ", expected " +
                          std::string(dtypes[parameter.dtype].name));
  // An unpickled array has a dtype object of its own, so there is no end to them.
  std::erase_if(knownDTypes, [&](const auto &known) { return known.second == dtype; });
  return knownDTypes.emplace_back(nb::borrow(theirs), *dtype).second;
}

void *ArrayType::stream(int ordinal) const {
  if (!exchange)
    return PyLong_AsVoidPtr(currentStream(ordinal).ptr());
  void *stream = nullptr;
  if (exchange->currentStream(kDLCUDA, ordinal, &stream) != 0)
    throw nb::python_error();
  return stream;
}

nb::object ArrayType::empty(const tilec_argument &argument, int ordinal) const {
  nb::list shape, strides;
  for (int axis = 0; axis < argument.rank; ++axis) {
    shape.append(argument.shape[axis]);
    if (argument.strides)
      strides.append(argument.strides[axis]);
  }
  const char *dtype = dtypes[argument.dtype].name.data();
  if (!argument.strides)
    return library.attr("empty")(shape, dtype, ordinal);
  if (std::ranges::any_of(std::span(argument.strides, argument.rank),
                          [](int64_t stride) { return stride < 0; }))
    throw Error("an output with a negative stride cannot be allocated; pass it in");
  nb::list elements;
  elements.append(bytesOf(argument).size() / dtypes[argument.dtype].bytes);
  return library.attr("restride")(library.attr("empty")(elements, dtype, ordinal), shape, strides);
}

} // namespace tilec::python
