// Reads and makes the arrays of PyTorch, CuPy and NumPy, linking against none of them.
#pragma once

#include "base/signature.h"

#include <nanobind/nanobind.h>

#include <memory_resource>

namespace tilec::python {

namespace nb = nanobind;

struct Exchange;

struct View {
  tilec_argument argument;
  /// As `Device::ordinal` numbers it.
  int ordinal;
  bool isReadOnly = false;
};

/// One Python type of array. It goes through DLPack's table of C functions if the type has one, as
/// PyTorch's has from 2.11, and otherwise through its `Library` in _arrays.py.
class ArrayType {
public:
  /// Raises TypeError, naming the parameter, for anything else than an array.
  static const ArrayType &of(nb::handle array, const Parameter &parameter);
  /// Null for a type that is not one of arrays.
  static const ArrayType *find(nb::handle type);
  /// For a kernel that is given no tensor.
  static const ArrayType &numpy();

  /// The view lasts as long as the array and `memory` do.
  View view(nb::handle array, const Parameter &parameter, std::pmr::memory_resource &memory) const;
  /// The calling thread's current stream on a GPU.
  void *stream(int ordinal) const;
  /// A new array as `argument` describes it.
  nb::object empty(const tilec_argument &argument, int ordinal) const;

  /// Whether its arrays are only their memory, unlike those that PyTorch traces with.
  bool isPlain() const { return plain; }

private:
  /// Throws Error if no kernel takes it.
  DType dtypeOf(nb::handle theirs, const Parameter &parameter) const;

  nb::object type, library, describe, currentStream;
  /// Those of the library's dtype objects that have been seen.
  mutable std::vector<std::pair<nb::object, DType>> knownDTypes;
  const Exchange *exchange = nullptr;
  bool plain = true;
};

} // namespace tilec::python
