#include "python/callable.h"

#include "base/error.h"
#include "base/text.h"
#include "emulator/interruption.h"
#include "python/signals.h"
#include "reference/number.h"
#include "runtime/dlpack.h"

#include <algorithm>

namespace tilec::python {

using Kind = Parameter::Kind;

[[noreturn]] static void misuse(const std::string &message) {
  throw nb::type_error(message.c_str());
}

/// Leaves a Python error if the object is no integer, or is out of range.
static uint64_t asUnsigned(nb::handle object) {
  const nb::object integer = nb::steal(PyNumber_Index(object.ptr()));
  return integer ? PyLong_AsUnsignedLongLong(integer.ptr()) : 0;
}

void storeScalar(nb::handle object, const Parameter &parameter, std::byte *address) {
  const DType dtype = parameter.dtype;
  reference::Number number{};
  if (dtypes[dtype].isFloat)
    number.real = PyFloat_AsDouble(object.ptr());
  else if (dtype == TILEC_U64)
    number.integer = asUnsigned(object);
  else
    number.integer =
        dtype == TILEC_BOOL ? PyObject_IsTrue(object.ptr()) : PyLong_AsLongLong(object.ptr());
  const bool fits =
      !PyErr_Occurred() &&
      (dtypes[dtype].isFloat || reference::narrowed(dtype, number).integer == number.integer);
  if (!fits) {
    PyErr_Clear();
    throw Error("argument '" + parameter.name + "' is " + nb::repr(object).c_str() +
                ", which is not a value of " + std::string(dtypes[dtype].name));
  }
  reference::storeNumber(dtype, address, number);
}

nb::object decoded(const std::string &text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

/// A folder needs only the files of the devices that it is used on.
static void readFiles(const std::filesystem::path &folder, const Manifest &manifest,
                      const Variant &variant, std::map<std::string, std::string> &files) {
  for (const char *extension : {"cubin", "ptx"})
    if (const std::string file = manifest.fileStem(variant) + "." + extension;
        std::filesystem::exists(folder / file))
      files[file] = readCode(folder / file, variant, readFile);
}

Callable::Callable(const std::filesystem::path &folder, const std::string &name,
                   const std::map<std::string, std::string> &select)
    : folder(folder) {
  Manifest manifest = Manifest::find(folder, name);
  this->name = manifest.kernel;
  manifest.variants = selectVariants(manifest, select);
  parameters = manifest.variants[0].signature.parameters;
  for (size_t i = 0; i < parameters.size(); ++i)
    (parameters[i].kind == Kind::Output ? outputs : inputs).push_back(i);

  std::map<std::string, std::string> files;
  for (const Variant &variant : manifest.variants) {
    // A Python number has no dtype by which to pick a variant.
    if (!std::ranges::equal(parameters, variant.signature.parameters, [](auto &a, auto &b) {
          return a.kind == b.kind && (a.kind != Kind::Scalar || a.dtype == b.dtype);
        }))
      throw Error("the variants of " + this->name +
                  " differ in their scalars; pick those of one option with `select`");
    readFiles(folder, manifest, variant, files);
  }
  bundles.push_back(std::make_unique<Bundle>(std::move(manifest), folder, std::move(files)));
}

void Callable::defer(std::vector<DeferredVariant> variants, nb::callable log) {
  deferred = std::move(variants);
  logRemark = std::move(log);
  Manifest manifest = bundles.back()->getManifest();
  for (const DeferredVariant &each : deferred)
    manifest.variants.push_back(each.placeholder);
  bundles.back() =
      std::make_unique<Bundle>(std::move(manifest), folder, bundles.back()->getFiles());
}

void Callable::compile(const std::string &variant) {
  const DeferredVariant &wanted = *std::ranges::find(
      deferred, variant, [](const DeferredVariant &each) { return each.placeholder.name; });
  const Compiled compiled = withoutGil([&] { return compileDeferred(wanted, signalRaised); });

  // Another thread may have added this variant, or others, in the meantime.
  Manifest manifest = bundles.back()->getManifest();
  auto place = std::ranges::find(manifest.variants, variant, &Variant::name);
  if (place == manifest.variants.end())
    return;
  *place = Manifest::find(compiled.folder, name).variants.at(0);
  place->conditions = wanted.placeholder.conditions;
  std::map<std::string, std::string> files = bundles.back()->getFiles();
  readFiles(compiled.folder, manifest, *place, files);
  bundles.push_back(std::make_unique<Bundle>(std::move(manifest), folder, std::move(files)));

  for (const std::string &remark : compiled.remarks)
    logRemark("%s", decoded(remark));
}

std::string Callable::str() const {
  const auto names = [&](const std::vector<size_t> &indices) {
    return commaSeparated(indices, [&](size_t index) { return parameters[index].name; });
  };
  return name + "(" + names(inputs) + ")" + (outputs.empty() ? "" : " -> " + names(outputs));
}

void Callable::match(const nb::args &positional, const nb::kwargs &keywords,
                     std::span<nb::object> objects) const {
  const bool givesAll = positional.size() == parameters.size();
  if (!givesAll && positional.size() > inputs.size())
    misuse(str() + " takes " + std::to_string(inputs.size()) + " arguments, or " +
           std::to_string(parameters.size()) + " with its outputs, not " +
           std::to_string(positional.size()));
  for (size_t i = 0; i < positional.size(); ++i)
    objects[givesAll ? i : inputs[i]] = positional[i];

  const auto give = [&](size_t index, nb::handle object) {
    if (objects[index])
      misuse(str() + " got '" + parameters[index].name + "' twice");
    objects[index] = nb::borrow(object);
  };
  for (const auto [key, object] : keywords) {
    const std::string_view word = nb::cast<const char *>(key);
    if (const auto found = std::ranges::find(parameters, word, &Parameter::name);
        found != parameters.end()) {
      give(found - parameters.begin(), object);
    } else if (word != "out") {
      misuse(str() + " has no parameter '" + std::string(word) + "'");
    } else if (!object.is_none()) {
      const bool isSeveral = nb::isinstance<nb::tuple>(object) || nb::isinstance<nb::list>(object);
      const nb::tuple given = isSeveral ? nb::tuple(object) : nb::make_tuple(object);
      if (given.size() != outputs.size())
        misuse(str() + " needs " + std::to_string(outputs.size()) + " arrays in `out`, not " +
               std::to_string(given.size()));
      for (size_t i = 0; i < outputs.size(); ++i)
        give(outputs[i], given[i]);
    }
  }
  for (const size_t index : inputs)
    if (!objects[index])
      misuse(str() + " needs '" + parameters[index].name + "'");
  for (const size_t index : outputs)
    if (objects[index].is_none())
      objects[index].reset();
}

nb::list Callable::inOrder(const nb::args &positional, const nb::kwargs &keywords) const {
  std::vector<nb::object> objects(parameters.size());
  match(positional, keywords, objects);
  nb::list ordered;
  for (const nb::object &object : objects)
    ordered.append(object ? object : nb::none());
  return ordered;
}

const Kernel &Callable::kernelOn(int ordinal) const {
  return bundles.back()
      ->on(ordinal, [&] { return ordinal < 0 ? openEmulator() : openGpu(ordinal); })
      .kernel;
}

/// Runs `action` again after compiling each deferred variant that it turns out to need.
template <typename Action>
void Callable::withVariants(Action action) {
  for (;;) {
    try {
      return action();
    } catch (const VariantNeeded &needed) {
      compile(needed.name);
    }
  }
}

void Callable::launch(std::span<const tilec_argument> arguments, const ArrayType &type, int ordinal,
                      Arena &arena) {
  withVariants([&] {
    const Kernel &kernel = kernelOn(ordinal);
    // The libraries' allocators hand memory out again only to later work on the same stream, so it
    // may be freed as soon as the launch is queued.
    nb::object workspace;
    std::span<std::byte> scratch;
    if (kernel.hasScratch()) {
      const auto bytes = static_cast<int64_t>(kernel.workspaceBytes(arguments));
      const Parameter described{"workspace", Kind::Output, TILEC_U8, {}};
      workspace = type.empty({nullptr, TILEC_U8, 1, &bytes, nullptr}, ordinal);
      scratch =
          bytesOf(ArrayType::of(workspace, described).view(workspace, described, arena).argument);
    }

    void *stream = ordinal < 0 ? nullptr : type.stream(ordinal);
    withoutGil([&] {
      const emulator::Interruption onSignal(signalRaised);
      kernel.launch(arguments, stream, scratch);
    });
  });
}

nb::object Callable::call(const nb::args &positional, const nb::kwargs &keywords) {
  Arena arena;
  std::pmr::vector<nb::object> objects(parameters.size(), &arena);
  match(positional, keywords, objects);

  // The first tensor says where the kernel runs, on whose stream, and whose arrays it returns.
  const ArrayType *type = nullptr;
  const Parameter *first = nullptr;
  int ordinal = -1;
  std::pmr::vector<tilec_argument> arguments(parameters.size(), &arena);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter &parameter = parameters[i];
    if (!objects[i]) {
      arguments[i].rank = Binder::absent;
    } else if (parameter.kind == Kind::Scalar) {
      arguments[i] = {arena.allocate(sizeof(int64_t)), parameter.dtype, 0, nullptr, nullptr};
      storeScalar(objects[i], parameter, static_cast<std::byte *>(arguments[i].data));
    } else {
      const ArrayType &own = ArrayType::of(objects[i], parameter);
      const View view = own.view(objects[i], parameter, arena);
      arguments[i] = view.argument;
      if (!type)
        std::tie(type, first, ordinal) = std::tuple(&own, &parameter, view.ordinal);
      if (view.ordinal != ordinal)
        throw Error("argument '" + parameter.name + "' is on " + describeOrdinal(view.ordinal) +
                    ", but '" + first->name + "' is on " + describeOrdinal(ordinal));
    }
  }
  if (!type)
    type = &ArrayType::numpy();

  if (std::ranges::count(arguments, Binder::absent, &tilec_argument::rank)) {
    withVariants([&] { kernelOn(ordinal).describeOutputs(arguments, arena); });
    for (const size_t index : outputs)
      if (!objects[index]) {
        objects[index] = type->empty(arguments[index], ordinal);
        const Parameter &output = parameters[index];
        arguments[index] =
            ArrayType::of(objects[index], output).view(objects[index], output, arena).argument;
      }
  }

  launch(arguments, *type, ordinal, arena);

  if (outputs.size() <= 1)
    return outputs.empty() ? nb::none() : objects[outputs[0]];
  nb::list results;
  for (const size_t index : outputs)
    results.append(objects[index]);
  return nb::tuple(results);
}

} // namespace tilec::python
