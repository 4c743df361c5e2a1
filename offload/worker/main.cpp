// offblas-worker: the only process that calls OpenCL. The library starts it.

#include <fcntl.h>

#include "offload/protocol/inheritance.hpp"
#include "offload/protocol/socket.hpp"
#include "offload/worker/listener.hpp"

namespace offblas {
namespace {

// The program must not find a child that it did not make, so the worker orphans itself. The parent
// stays until the socket is there, because the program connects as soon as it has ended.
Descriptor leave_parent(const WorkerOptions& options) {
  auto [parents_end, childs_end] = connected_pair();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) {
    childs_end = Descriptor();
    if (options.is_shared()) is_readable_within(parents_end.get(), 1000);
    _exit(0);
  }
  return options.is_shared() ? listen_at(options.address()) : Descriptor(kSocketDescriptor);
}

void run(const WorkerOptions& options) {
  close_from(options.is_shared() ? kSocketDescriptor : kSocketDescriptor + 1);  // The program's.
  if (options.is_shared()) reset_inherited_attributes();
  Descriptor socket = leave_parent(options);
  if (!socket) return;  // Another worker has won the race for the address.
  fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
  // When memory runs out, the worker is the one to lose: the host can finish its work.
  write_whole(Descriptor(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)).get(), "1000");
  if (options.is_shared()) static_cast<void>(chdir("/") != 0);
  static auto* const worker = new Worker(options);
  listen_for_clients(*worker, std::move(socket));
}

}  // namespace
}  // namespace offblas

int main(int argc, char** argv) {
  try {
    offblas::run(offblas::WorkerOptions::from(std::vector<std::string>(argv + 1, argv + argc)));
    _exit(0);
  } catch (const std::exception& error) {
    offblas::end_with(error);
  }
}
