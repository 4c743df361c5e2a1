#include "offload/transport/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "offload/protocol/worker_options.hpp"
#include "offload/transport/reaper.hpp"
#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {

int spawn_orphan(const std::string& executable, std::vector<std::string> arguments,
                 const std::vector<std::string>& variables, int output, int socket) {
  // Refuse to run in a set-user-ID or set-group-ID program. The worker loads the OpenCL drivers
  // that environment variables name, and such a program cannot trust those variables.
  if (getuid() != geteuid() || getgid() != getegid()) return EPERM;
  arguments.insert(arguments.begin(), executable);
  const std::vector<char*> argv = pointers_to(arguments), envp = pointers_to(variables);

  // Duplicate `output` and `socket` to higher numbers, since they may now have the very descriptor
  // numbers that are about to be assigned in the child. The child closes the program's other
  // descriptors itself.
  const auto copy_of = [](int number) {
    return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, kSocketDescriptor + 1));
  };
  const Descriptor output_copy = copy_of(output), socket_copy = copy_of(socket);
  if ((output >= 0 && !output_copy) || (socket >= 0 && !socket_copy)) return EMFILE;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&files, output_copy ? output_copy.get() : STDIN_FILENO,
                                     stream);
  if (socket_copy) posix_spawn_file_actions_adddup2(&files, socket_copy.get(), kSocketDescriptor);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // The child gets its own process group, so that Ctrl-C and Ctrl-Z in the terminal do not reach
  // it. It stays in the program's session: a new session would get a separate share of the
  // scheduler's time, apart from the copy threads that the worker cooperates with.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  const std::function<int()> spawn = [&] {
    pid_t child = 0;
    const int error =
        posix_spawn(&child, executable.c_str(), &files, &attributes, argv.data(), envp.data());
    if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return error;
  };
  const int error = adopts_orphans() ? spawn_under_reaper(spawn) : spawn();
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace offblas
