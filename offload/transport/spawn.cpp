#include "offload/transport/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "offload/protocol/worker_options.hpp"
#include "offload/transport/reaper.hpp"
#include "system/files.hpp"

namespace offblas {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

int spawn_orphan(const std::string& executable, std::vector<std::string> words,
                 std::vector<std::string> variables, int output, int socket) {
  // The worker takes its drivers from the environment, which a set-user-ID program cannot trust.
  if (getuid() != geteuid() || getgid() != getegid()) return EPERM;
  words.insert(words.begin(), executable);
  const std::vector<char*> arguments = pointers_to(words), environment = pointers_to(variables);

  // Copies, since these may have the very numbers that they are to be given. The child closes the
  // program's other descriptors itself.
  const auto copy_of = [](int number) {
    return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, kSocketDescriptor + 1));
  };
  const Descriptor own_output = copy_of(output), own_socket = copy_of(socket);
  if ((output >= 0 && !own_output) || (socket >= 0 && !own_socket)) return EMFILE;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&files, own_output ? own_output.get() : STDIN_FILENO, stream);
  if (own_socket) posix_spawn_file_actions_adddup2(&files, own_socket.get(), kSocketDescriptor);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // A process group of its own keeps Ctrl-C and Ctrl-Z away. A new session would also give it a
  // separate share of the scheduler's time, apart from the copy threads that it works with.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  const std::function<int()> spawn = [&] {
    pid_t child = 0;
    const int error = posix_spawn(&child, executable.c_str(), &files, &attributes, arguments.data(),
                                  environment.data());
    if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return error;
  };
  const int error = adopts_orphans() ? spawn_under_reaper(spawn) : spawn();
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace offblas
