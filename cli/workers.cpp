#include "cli/workers.hpp"

#include <fmt/format.h>

#include <csignal>

#include "cli/commands.hpp"
#include "offload/transport/worker_launch.hpp"
#include "system/clock.hpp"
#include "system/machine.hpp"

namespace offblas::cli {
namespace {

// Signals them all, and leaves those that have not ended in time.
void signal_and_wait(std::vector<pid_t>& processes, int signal, Seconds patience) {
  for (const pid_t process : processes) kill(process, signal);
  for (const Seconds end = now() + patience; !processes.empty() && now() < end; usleep(5000))
    std::erase_if(processes, has_ended);
}

}  // namespace

std::vector<ListedWorker> shared_workers(const Settings& settings) {
  const char* home = secure_getenv("OFFBLAS_HOME");
  const bool has_home = home != nullptr && *home != '\0';
  std::vector<ListedWorker> workers;
  for (const std::string& address :
       addresses_with(has_home ? address_prefix(settings) : address_prefix())) {
    if (const auto worker = ask_worker(address, 1000); worker && worker->process > 1)
      workers.push_back({*worker, address});
  }
  return workers;
}

int stop_workers() {
  std::vector<pid_t> processes;
  for (const ListedWorker& worker : shared_workers(settings_from_environment()))
    processes.push_back(worker.process);
  const std::size_t count = processes.size();
  // A worker first lets the calls that have begun finish.
  signal_and_wait(processes, SIGTERM, 3);
  signal_and_wait(processes, SIGKILL, 5);
  if (!processes.empty())
    throw std::runtime_error(fmt::format("the worker {} is stuck in its driver", processes[0]));
  if (count == 0) {
    fmt::print("No shared worker is running.\n");
  } else {
    fmt::print("Stopped {} shared worker{}.\n", count, count == 1 ? "" : "s");
  }
  return 0;
}

}  // namespace offblas::cli
