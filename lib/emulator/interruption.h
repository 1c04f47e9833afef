#pragma once

#include <functional>

namespace tilec::emulator {

/// During its scope, a launch on this thread asks `interrupted` many times a second, and throws
/// Fault once it says true. It reaches the emulator through layers that a GPU's launches share.
class Interruption {
public:
  explicit Interruption(std::function<bool()> interrupted)
      : interrupted(std::move(interrupted)), outer(innermost) {
    innermost = this;
  }
  Interruption(const Interruption &) = delete;
  ~Interruption() { innermost = outer; }

  static bool isRequested() { return innermost && innermost->interrupted(); }

private:
  static inline thread_local const Interruption *innermost = nullptr;

  std::function<bool()> interrupted;
  const Interruption *outer;
};

} // namespace tilec::emulator
