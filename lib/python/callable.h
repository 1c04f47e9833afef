#pragma once

#include "driver/lazy.h"
#include "python/arrays.h"
#include "runtime/bundle.h"
#include "runtime/loaded_variant.h"

namespace tilec::python {

/// A message may quote a path or a line of source, which can be any bytes.
nb::object decoded(const std::string &text);
/// Converts a Python number to the parameter's dtype, or throws Error.
void storeScalar(nb::handle object, const Parameter &parameter, std::byte *address);

/// `tilec.Kernel`: a compiled folder's kernel, which runs wherever its arguments are.
class Callable {
public:
  /// Reads the whole folder, which may then be removed.
  Callable(const std::filesystem::path &folder, const std::string &name,
           const std::map<std::string, std::string> &select);
  Callable(const Callable &) = delete;

  /// Adds variants that are to be compiled when a call first needs them. `log` is a method of a
  /// logger, and gets their remarks.
  void defer(std::vector<DeferredVariant> variants, nb::callable log);

  nb::object call(const nb::args &positional, const nb::kwargs &keywords);
  /// A call's arguments in the kernel's order, with None for each output that it lacks.
  nb::list inOrder(const nb::args &positional, const nb::kwargs &keywords) const;
  /// Takes all the arguments, and makes the workspace as an array of `type`.
  void launch(std::span<const tilec_argument> arguments, const ArrayType &type, int ordinal,
              Arena &arena);
  const std::vector<Parameter> &getParameters() const { return parameters; }
  std::string manifestJson() const { return bundles.back()->getManifest().json(); }
  std::string str() const;

  std::filesystem::path folder;
  std::string name;

private:
  const Kernel &kernelOn(int ordinal) const;
  template <typename Action>
  void withVariants(Action action);
  void compile(const std::string &variant);
  /// Puts each object in the place of its parameter. An output that is not given stays null.
  void match(const nb::args &positional, const nb::kwargs &keywords,
             std::span<nb::object> objects) const;

  std::vector<Parameter> parameters;
  std::vector<size_t> inputs, outputs;
  std::vector<DeferredVariant> deferred;
  nb::callable logRemark;
  /// The last has all that has been compiled. Other threads and CUDA graphs may still use the rest.
  std::vector<std::unique_ptr<Bundle>> bundles;
};

} // namespace tilec::python
