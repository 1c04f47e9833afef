#pragma once

#include "runtime/error.h"

namespace tilec {

/// A user's error whose message is complete: "file:line: error: ...", with the source line.
class SourceError : public Error {
public:
  using Error::Error;
};

/// A bug in tilec.
class InternalError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace tilec
