#pragma once

#include <stdexcept>

namespace tilec {

/// A failure that the user can mend. The message is one sentence, without an "error:" prefix.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace tilec
