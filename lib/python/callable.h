#pragma once

#include "python/arrays.h"
#include "runtime/bundle.h"

namespace tilec::python {

/// `tilec.Kernel`: a compiled folder's kernel, which runs wherever its arguments are.
class Callable {
public:
  /// Reads the whole folder, which may then be removed.
  Callable(const std::filesystem::path &folder, const std::string &name,
           const std::map<std::string, std::string> &select);

  nb::object call(const nb::args &positional, const nb::kwargs &keywords) const;
  /// A call's arguments in the kernel's order, with None for each output that it lacks.
  nb::list inOrder(const nb::args &positional, const nb::kwargs &keywords) const;
  std::string manifestJson() const { return bundle->getManifest().json(); }
  std::string str() const;

  std::filesystem::path folder;
  std::string name;

private:
  /// Puts each object in the place of its parameter. An output that is not given stays null.
  void match(const nb::args &positional, const nb::kwargs &keywords,
             std::span<nb::object> objects) const;

  std::vector<Parameter> parameters;
  std::vector<size_t> inputs, outputs;
  std::unique_ptr<Bundle> bundle;
};

} // namespace tilec::python
