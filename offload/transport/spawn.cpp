#include "offload/transport/spawn.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string_view>
#include <vector>

#include "offload/protocol/channel.hpp"
#include "offload/transport/reaper.hpp"

namespace offblas {
namespace {

// Other preloads stay: OpenCL debuggers work that way.
std::string without_offblas(std::string_view preloads) {
  std::string kept;
  for (std::size_t begin = 0; begin < preloads.size();) {
    const std::size_t end = std::min(preloads.find_first_of(": ", begin), preloads.size());
    const std::string_view entry = preloads.substr(begin, end - begin);
    if (!entry.empty() && entry.find("liboffblas") == std::string_view::npos) {
      kept.append(kept.empty() ? "" : ":").append(entry);
    }
    begin = end + 1;
  }
  return kept;
}

}  // namespace

std::vector<std::string> worker_environment() {
  constexpr std::string_view kPreload = "LD_PRELOAD=";
  std::vector<std::string> variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with(kPreload)) {
      variables.push_back(std::string(kPreload) +
                          without_offblas(variable.substr(kPreload.size())));
    } else {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

int spawn_worker(const std::string& executable, std::vector<std::string> variables, int socket,
                 int memory) {
  // The worker takes its drivers from the environment, which a set-user-ID program cannot trust.
  if (getuid() != geteuid() || getgid() != getegid()) return EPERM;
  std::vector<char*> environment;
  environment.reserve(variables.size() + 1);
  for (std::string& variable : variables) environment.push_back(variable.data());
  environment.push_back(nullptr);
  std::string program = executable;
  const std::array<char*, 2> arguments{program.data(), nullptr};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&files, socket, stream);
  }
  posix_spawn_file_actions_adddup2(&files, memory, kChannelDescriptor);
  posix_spawn_file_actions_addclosefrom_np(&files, kChannelDescriptor + 1);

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
    const int error = posix_spawn(&child, program.c_str(), &files, &attributes, arguments.data(),
                                  environment.data());
    // The child forks the real worker and exits at once.
    if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return error;
  };
  const int error = adopts_orphans() ? spawn_under_reaper(spawn) : spawn();
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace offblas
