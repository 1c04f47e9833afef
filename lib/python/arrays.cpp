#include "python/arrays.h"

#include "runtime/dlpack.h"
#include "runtime/error.h"

#include <algorithm>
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
  added.exchange = exchangeOf(type);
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

  const auto reject = [&](const std::string &fault) {
    throw Error("argument '" + parameter.name + "' " + fault);
  };
  const auto description = nb::cast<nb::tuple>(describe(array));
  const std::optional<DType> dtype = parseDType(nb::cast<const char *>(description[1]));
  if (!dtype)
    reject(std::string("has dtype ") + nb::cast<const char *>(description[1]) + ", expected " +
           std::string(dtypes[parameter.dtype].name));
  if (parameter.isWritten() && !nb::cast<bool>(description[5]))
    reject("is written, but the array is read-only");
  const auto shape = nb::cast<nb::tuple>(description[2]);
  const auto strides = nb::cast<nb::tuple>(description[3]);
  const size_t rank = shape.size();
  int64_t *numbers = std::pmr::polymorphic_allocator<int64_t>(&memory).allocate(2 * rank + 1);
  for (size_t axis = 0; axis < rank; ++axis) {
    numbers[axis] = nb::cast<int64_t>(shape[axis]);
    const auto bytes = nb::cast<int64_t>(strides[axis]);
    if (numbers[axis] > 1 && bytes % dtypes[*dtype].bytes != 0)
      reject("has a stride of " + std::to_string(bytes) + " bytes, which is not whole elements");
    numbers[rank + axis] = bytes / dtypes[*dtype].bytes;
  }
  return {{PyLong_AsVoidPtr(nb::object(description[0]).ptr()), *dtype, static_cast<int32_t>(rank),
           numbers, numbers + rank},
          nb::cast<int>(description[4])};
}

void *ArrayType::stream(int ordinal) const {
  if (!exchange)
    return PyLong_AsVoidPtr(library.attr("stream")(ordinal).ptr());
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
