#pragma once

#include <optional>
#include <vector>

#include "tuning_db/device_info.hpp"

namespace offblas {

// A cache file that lists the OpenCL devices which the last worker process found, so that a program
// can decide where to run a call without starting a worker. The record expires after a day, on a
// reboot, and when the installed drivers or their environment variables change.
class MachineRecord {
 public:
  // The constructor reads environment variables, so call it on one of the program's own threads: on
  // a background thread it could race with the program's setenv.
  explicit MachineRecord(const std::string& cache_folder);

  // Returns the recorded devices, or nothing if the record is missing, expired or damaged.
  std::optional<std::vector<DeviceInfo>> read() const;
  // Records the devices, unless a valid record already lists them. A failure to write is ignored.
  void write(const std::vector<DeviceInfo>& devices) const;

 private:
  // `path_` is empty if there is no cache folder. `system_state_` describes the boot and the
  // installed drivers. It is part of the file's checksum, so any change of it invalidates the
  // record.
  std::string path_, system_state_;
};

}  // namespace offblas
