#include "offload/worker/driver_probe.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "offload/worker/discovery.hpp"
#include "system/files.hpp"

namespace offblas {

Drivers probe_drivers() {
  using namespace std::chrono_literals;
  // A driver may call exit(0) on loading, so success has a status of its own.
  constexpr int kSurvived = 42;
  const std::vector<std::string> files = driver_files();
  std::vector<pid_t> children;
  for (const std::string& file : files) {
    if (children.emplace_back(fork()) != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_from(STDERR_FILENO + 1);  // Clients learn of the worker's end from its sockets.
    devices_of({file});
    _exit(kSurvived);
  }
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  Drivers drivers;
  for (std::size_t i = 0; i < files.size(); ++i) {
    int status = 0;
    while (children[i] > 0 && waitpid(children[i], &status, WNOHANG) == 0) {
      if (std::chrono::steady_clock::now() > deadline) {
        kill(children[i], SIGKILL);
        break;
      }
      std::this_thread::sleep_for(5ms);
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == kSurvived) {
      drivers.sound.push_back(files[i]);
    } else {
      drivers.lost.append(drivers.lost.empty() ? "" : ", ").append(files[i]);
    }
  }
  return drivers;
}

}  // namespace offblas
