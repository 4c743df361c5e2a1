#include "offload/worker/compiler_process.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "offload/worker/device.hpp"
#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {

void compile_in_child(const WorkerOptions& options, const command::Prepare& variant) {
  const Descriptor request(memfd_create("offblas", MFD_CLOEXEC));
  if (pwrite(request.get(), &variant, sizeof variant, 0) != sizeof variant) return;
  std::vector<std::string> arguments = options.words();
  arguments.insert(arguments.begin(), {"offblas-worker", std::string(kCompileArgument)});
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, request.get(), STDIN_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, "/proc/self/exe", &files, nullptr,
                                pointers_to(arguments).data(), environ);
  posix_spawn_file_actions_destroy(&files);
  // If the child hangs, the client ends the worker at the build's deadline, and the child with it.
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
}

void compile_for_parent(const WorkerOptions& options) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "offblas-compile");
  // Clients detect the worker's exit by its sockets closing, which this process must not prevent.
  close_from(STDERR_FILENO + 1);
  command::Prepare variant{};
  if (pread(STDIN_FILENO, &variant, sizeof variant, 0) != sizeof variant) return;
  Board unread{};
  Device(discover_devices().at(options.device), options, unread).build_into_cache(variant);
}

}  // namespace offblas
