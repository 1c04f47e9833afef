#pragma once

#include <functional>
#include <optional>
#include <string>

namespace tilec::tuner {

/// A forked copy of this process that answers requests, so that whatever crashes or hangs there
/// costs only that answer. The parent must have no other threads, and must not have used CUDA.
class Child {
public:
  explicit Child(const std::function<std::string(const std::string &)> &answer);
  Child(const Child &) = delete;
  /// Kills it, and anything that it has started.
  ~Child();

  void send(const std::string &request) const;
  /// Nothing if the child has died, or gives no answer in time.
  std::optional<std::string> receive(double seconds) const;

private:
  int process, socket;
};

} // namespace tilec::tuner
