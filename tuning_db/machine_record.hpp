#pragma once

#include <optional>
#include <vector>

#include "tuning_db/device_info.hpp"

namespace offblas {

// The devices that the last worker found, so that a program can decide without starting one. It
// lies in the cache, and is void after a day, a boot, or a change of drivers or their variables.
class MachineRecord {
 public:
  // This reads the environment, so it belongs on a thread of the program's.
  explicit MachineRecord(const std::string& cache_folder);

  std::optional<std::vector<DeviceInfo>> read() const;
  void write(const std::vector<DeviceInfo>& devices) const;

 private:
  std::string path_, stamp_;
};

// Where the worker keeps a precision's binaries; empty if there is no cache.
std::string binaries_folder(const std::string& cache_folder, Precision precision,
                            bool of_panels = false);

// Any binary is taken for the right one. After a change of driver, one start is then slower than
// predicted.
PerPrecision<bool> cached_precisions(const std::string& cache_folder, bool of_panels = false);

}  // namespace offblas
