#include "tuner/child.h"

#include "base/error.h"

#include <csignal>
#include <cstring>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tilec::tuner {

// An empty message would look like the other end closing, so each starts with a spare byte.
static void sendOn(int socket, const std::string &message) {
  std::string framed = "." + message;
  ::send(socket, framed.data(), framed.size(), MSG_NOSIGNAL);
}

static std::optional<std::string> receiveOn(int socket) {
  ssize_t size = recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC);
  if (size <= 0)
    return std::nullopt;
  std::string framed(size, '\0');
  recv(socket, framed.data(), size, 0);
  return framed.substr(1);
}

Child::Child(const std::function<std::string(const std::string &)> &answer) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    throw Error(std::string("cannot start a process: ") + std::strerror(errno));
  process = fork();
  socket = ends[process == 0];
  close(ends[process != 0]);
  if (process < 0)
    throw Error(std::string("cannot start a process: ") + std::strerror(errno));
  // Both sides do this, so that the group exists whichever runs first.
  setpgid(process, process);
  if (process > 0)
    return;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The child must never return or unwind into its parent's code.
  [&]() noexcept {
    while (std::optional<std::string> request = receiveOn(socket))
      sendOn(socket, answer(*request));
  }();
  _exit(0);
}

Child::~Child() {
  kill(-process, SIGKILL);
  waitpid(process, nullptr, 0);
  close(socket);
}

void Child::send(const std::string &request) const { sendOn(socket, request); }

std::optional<std::string> Child::receive(double seconds) const {
  pollfd waiting{socket, POLLIN, 0};
  return poll(&waiting, 1, static_cast<int>(seconds * 1000)) > 0 ? receiveOn(socket) : std::nullopt;
}

} // namespace tilec::tuner
