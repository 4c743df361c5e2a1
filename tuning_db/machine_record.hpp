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

}  // namespace offblas
