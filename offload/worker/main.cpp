// The entry point of offblas-worker, the helper process that makes all OpenCL calls, so that a
// driver crash cannot end the user's program. The library starts the worker when it needs one.

#include <fcntl.h>

#include "offload/protocol/inheritance.hpp"
#include "offload/protocol/socket.hpp"
#include "offload/worker/compiler_process.hpp"
#include "offload/worker/listener.hpp"

namespace offblas {
namespace {

// Forks and lets the parent exit, so that the user's program is not left with a child process that
// it did not create. Returns the worker's socket, in the child. For a shared worker the parent
// first waits until the child is listening, because the program connects as soon as the parent has
// exited.
Descriptor detach_and_open_socket(const WorkerOptions& options) {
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
  // Close the file descriptors inherited from the user's program, except a private worker's socket.
  close_from(options.is_shared() ? kSocketDescriptor : kSocketDescriptor + 1);
  if (options.is_shared()) reset_inherited_attributes();
  Descriptor socket = detach_and_open_socket(options);
  if (!socket) return;  // Another worker, started at the same time, has taken the address.
  fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
  // Make the worker the first choice of Linux's out-of-memory killer. Losing the worker is
  // harmless, because each client can finish its call on the host.
  write_whole(Descriptor(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)).get(), "1000");
  if (options.is_shared()) static_cast<void>(chdir("/") != 0);
  static auto* const worker = new Worker(options);
  listen_for_clients(*worker, std::move(socket));
}

}  // namespace
}  // namespace offblas

int main(int argc, char** argv) {
  using offblas::WorkerOptions;
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (!words.empty() && words[0] == offblas::kCompileArgument) {
      offblas::compile_for_parent(WorkerOptions::from(std::span(words).subspan(1)));
    } else {
      offblas::run(WorkerOptions::from(words));
    }
    _exit(0);
  } catch (const std::exception& error) {
    offblas::end_with(error);
  }
}
