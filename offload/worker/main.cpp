// offblas-worker: the only process that calls OpenCL. The library starts it.

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "offload/protocol/mapping.hpp"
#include "offload/worker/opencl.hpp"
#include "offload/worker/server.hpp"
#include "system/files.hpp"
#include "system/log.hpp"

namespace offblas {
namespace {

// The program must not find a child that it did not make, so the worker orphans itself.
void leave_parent() {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) _exit(0);
}

// On a thread of its own, so that the worker ends with its client even when the driver hangs. The
// process is watched too, since a fork of the client may have kept the socket.
void exit_when_client_goes(int client) {
  std::array<pollfd, 2> signs{{{STDIN_FILENO, POLLRDHUP, 0}, {client, POLLIN, 0}}};
  while (poll(signs.data(), signs.size(), -1) <= 0) {
  }
  _exit(0);
}

void run() {
  struct stat memory {};
  if (fstat(kChannelDescriptor, &memory) != 0 || memory.st_size != kSharedBytes) {
    throw std::runtime_error("offblas-worker is started by liboffblas.so, not by hand");
  }
  // The parent may be a helper, but the socket is the client's own.
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  const auto client = static_cast<int>(syscall(SYS_pidfd_open, peer.pid, 0));
  leave_parent();
  write_whole(STDOUT_FILENO, {&kGreeting, 1});
  // When memory runs out, the worker is the one to lose: the host can finish its work.
  write_whole(Descriptor(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)).get(), "1000");
  fcntl(kChannelDescriptor, F_SETFD, FD_CLOEXEC);
  const Mapping mapping(kChannelDescriptor, 0, sizeof(Channel));
  auto& channel = *reinterpret_cast<Channel*>(mapping.data());
  if (channel.protocol.str() != Channel::kProtocol) {
    throw std::runtime_error("offblas-worker and liboffblas.so come from different builds");
  }
  std::thread(exit_when_client_goes, client).detach();
  serve(channel);
}

}  // namespace
}  // namespace offblas

int main() {
  // _exit, because drivers' exit handlers can hang.
  try {
    offblas::run();
    _exit(0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", offblas::describe(error).c_str());
    _exit(1);
  }
}
