// Lets Ctrl-C stop long work that runs without the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <unistd.h>

namespace tilec::python {

/// Runs Python's pending signal handlers, and tells whether one raised an exception. Only the main
/// thread has any, so the others are spared the wait for the GIL.
inline bool signalRaised() {
  if (gettid() != getpid())
    return false;
  const nanobind::gil_scoped_acquire held;
  return PyErr_CheckSignals() != 0;
}

/// Runs `work` without the GIL. If that gave up because of `signalRaised`, it throws the handler's
/// exception in place of the work's own.
template <typename Work>
auto withoutGil(Work work) {
  try {
    const nanobind::gil_scoped_release released;
    return work();
  } catch (const std::exception &) {
    if (PyErr_Occurred())
      throw nanobind::python_error();
    throw;
  }
}

} // namespace tilec::python
