#include "bench/warm_up.hpp"

#include <filesystem>
#include <thread>

#include "system/files.hpp"

namespace offblas::bench {
namespace {

std::string named(const char* folder, const std::string& name, const std::string& variable = "") {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (read_file(entry.path() / "comm", 64) == name + "\n" &&
        read_file(entry.path() / "environ", 1 << 20).value_or("").find(variable) !=
            std::string::npos) {
      return entry.path();
    }
  }
  return "";
}

bool is_starting() { return !named("/proc/self/task", "offblas-start").empty(); }

}  // namespace

// The worker is no child of ours, but it has inherited the mark that `isolated` sets.
std::string own_worker() {
  return named("/proc", "offblas-worker", "BENCHMARK_PROCESS=" + std::to_string(getpid()) + ";");
}

void warm_up(const std::function<double()>& call, bool is_lapack) {
  const double longer_than_any_start = is_lapack ? 3 : 1;
  double spent = 0;
  for (int calls = 0; spent < longer_than_any_start && calls < 2000 && !is_starting(); ++calls)
    spent += call();
  while (is_starting()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace offblas::bench
