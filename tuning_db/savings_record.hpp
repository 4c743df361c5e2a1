#pragma once

#include <string>

#include "problem/precision.hpp"

namespace offblas {

// What a shared worker would have saved the programs that ran without one. It lies in the cache.
// Processes that add at the same moment may lose a term, which only delays a start.
class SavingsRecord {
 public:
  SavingsRecord(const std::string& cache_folder, const std::string& worker_address);

  // Returns the new sum. It begins anew after a pause in which the worker would have ended.
  Seconds add(Seconds savings, int idle_seconds) const;
  void clear() const;

 private:
  std::string path_, heading_;
};

}  // namespace offblas
