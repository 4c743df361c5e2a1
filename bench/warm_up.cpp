#include "bench/warm_up.hpp"

#include <filesystem>
#include <thread>

#include "system/files.hpp"

namespace offblas::bench {
namespace {

// Searches `folder`, which is /proc or a process's task folder, for a process or thread called
// `name` whose environment contains `env_text`. Returns its path, or an empty string.
std::string find_in_proc(const char* folder, const std::string& name,
                         const std::string& env_text = "") {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (read_file(entry.path() / "comm", 64) == name + "\n" &&
        read_file(entry.path() / "environ", 1 << 20).value_or("").find(env_text) !=
            std::string::npos) {
      return entry.path();
    }
  }
  return "";
}

// Whether offblas's background thread that starts the device is running in this process.
bool is_starting() { return !find_in_proc("/proc/self/task", "offblas-start").empty(); }

}  // namespace

// The worker is not a child of this process, so it is recognised by the environment variable
// BENCHMARK_PROCESS, which `isolated` sets to this process's id and the worker inherits.
std::string own_worker() {
  return find_in_proc("/proc", "offblas-worker",
                      "BENCHMARK_PROCESS=" + std::to_string(getpid()) + ";");
}

void warm_up(const std::function<double()>& call, bool is_lapack) {
  // In seconds. Once the calls have taken this long, offblas would have begun a start if it ever
  // will.
  const double longer_than_any_start = is_lapack ? 3 : 1;
  double spent = 0;
  for (int calls = 0; spent < longer_than_any_start && calls < 2000 && !is_starting(); ++calls)
    spent += call();
  while (is_starting()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace offblas::bench
