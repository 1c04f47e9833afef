#pragma once

#include "base/error.h"

#include <system_error>

namespace tilec {

/// A user's error whose message is complete: "file:line: error: ...", with the source line.
class SourceError : public Error {
public:
  using Error::Error;
};

/// The machine failed, not the kernel or its config: a full disk, say, or a killed tool.
class EnvironmentError : public Error {
public:
  using Error::Error;
  /// The standard library says only "try again" when it cannot start a thread.
  explicit EnvironmentError(const std::system_error &error)
      : Error(error.code() == std::errc::resource_unavailable_try_again
                  ? "cannot start a thread: out of memory, or at the limit on processes"
                  : error.what()) {}
};

/// A bug in tilec.
class InternalError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace tilec
