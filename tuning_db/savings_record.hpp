#pragma once

#include <string>

#include "problem/precision.hpp"

namespace offblas {

// A cache file that adds up the time which recent programs would have saved if a shared worker
// process had been running. Many short programs can thus together justify the cost of starting a
// worker. The file is not locked: simultaneous updates may lose a term, which only delays the
// start.
class SavingsRecord {
 public:
  SavingsRecord(const std::string& cache_folder, const std::string& worker_address);

  // Adds `savings` to the recorded sum, and returns the new sum. The sum restarts from zero if the
  // last update is more than `idle_seconds` old, because an idle worker would have exited by then.
  Seconds add(Seconds savings, int idle_seconds) const;
  void clear() const;

 private:
  // `path_` is empty if there is no cache folder. The file holds `worker_tag_`, a hash of the
  // worker's socket address, followed by the sum in microseconds.
  std::string path_, worker_tag_;
};

}  // namespace offblas
