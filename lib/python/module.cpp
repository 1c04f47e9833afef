// tilec._core. Its types and documentation are in tilec/_core.pyi and tilec/__init__.py.
#include "base/error.h"
#include "config/table.h"
#include "python/callable.h"
#include "python/plans.h"
#include "python/signals.h"
#include "tilec/compiler.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using Path = std::filesystem::path;
using Settings = std::map<std::string, std::string>;
using tilec::python::Callable, tilec::python::decoded, tilec::python::Plans;

template <typename Exception>
static nb::object addException(nb::module_ &module, const char *name, nb::handle base) {
  nb::exception<Exception> type(module, name, base);
  // The translator that is registered last is tried first.
  nb::register_exception_translator(
      [](const std::exception_ptr &thrown, void *type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Exception &error) {
          PyErr_SetObject(static_cast<PyObject *>(type), decoded(error.what()).ptr());
        }
      },
      type.ptr());
  return type;
}

NB_MODULE(_core, module) {
  // Kernels are kept in caches that last until exit.
  nb::set_leak_warnings(false);
  module.attr("version") = TILEC_VERSION;

  const nb::object error = addException<tilec::Error>(module, "Error", PyExc_Exception);
  addException<tilec::CompileError>(module, "CompileError", error);

  // NOLINTNEXTLINE(bugprone-unused-raii): making it registers the type.
  nb::class_<tilec::DeferredVariant>(module, "DeferredVariant");
  nb::class_<Callable>(module, "Kernel", nb::is_weak_referenceable())
      .def(nb::init<const Path &, const std::string &, const Settings &>())
      .def("__call__", &Callable::call)
      .def("__repr__", [](const Callable &self) { return "<tilec.Kernel " + self.str() + ">"; })
      .def("_defer", &Callable::defer)
      .def("_match", &Callable::inOrder)
      .def_prop_ro("_manifest", &Callable::manifestJson)
      .def_ro("name", &Callable::name)
      .def_ro("folder", &Callable::folder);

  nb::class_<Plans>(module, "Plans")
      .def(nb::init<nb::callable>())
      .def("run", &Plans::run)
      .def("clear", &Plans::clear);

  module.def("compile",
             [](const Path &file, const std::string &kernel, const std::vector<std::string> &archs,
                const Settings &settings, const std::string &config, bool lazy) {
               const tilec::CompileOptions options{kernel, archs, settings,
                                                   config, {},    tilec::python::signalRaised};
               tilec::PartlyCompiled compiled = tilec::python::withoutGil([&] {
                 return lazy ? tilec::compileFirst(file, options)
                             : tilec::PartlyCompiled{tilec::compile(file, options), {}};
               });
               nb::list remarks;
               for (const std::string &remark : compiled.remarks)
                 remarks.append(decoded(remark));
               return std::tuple(compiled.folder, remarks, compiled.deferred);
             });

  module.def("arch", [](int ordinal) {
    return (ordinal < 0 ? tilec::openEmulator() : tilec::openGpu(ordinal))->arch();
  });

  nb::class_<tilec::ConfigTable>(module, "ConfigTable")
      .def_static("beside", &tilec::ConfigTable::beside)
      .def("conditions",
           [](const tilec::ConfigTable &table, const std::string &kernel, const std::string &arch,
              const Settings &settings) {
             const auto rows = table.find(kernel, arch, settings);
             return rows.empty() ? Settings() : rows.front()->settings;
           })
      .def("config", [](const tilec::ConfigTable &table, const std::string &kernel,
                        const std::string &arch, const Settings &settings) {
        const auto rows = table.find(kernel, arch, settings);
        return rows.empty() ? "{}" : rows.front()->config;
      });
}
