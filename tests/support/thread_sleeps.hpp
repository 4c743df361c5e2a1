#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace offblas::test {

// How often the threads of this process have gone to sleep, other than the calling thread and
// offblas's own. That leaves the threads of the host BLAS.
inline long sleeps_of_host_threads() {
  long sleeps = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() == std::to_string(gettid())) continue;
    // The file begins with the thread's name.
    std::ifstream status(task.path() / "status");
    for (std::string word; status >> word && !word.starts_with("offblas-");) {
      if (long count = 0; word == "voluntary_ctxt_switches:" && status >> count) sleeps += count;
    }
  }
  return sleeps;
}

}  // namespace offblas::test
