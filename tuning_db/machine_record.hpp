#pragma once

#include <optional>
#include <vector>

#include "tuning_db/device_info.hpp"

namespace offblas {

// What the last worker found on this machine, so that a program can decide without starting one.
// It lies in the cache, and is void after a day, a boot, or a change of drivers or their variables.
struct MachineRecord {
  struct Device {
    DeviceInfo info;
    PerPrecision<bool> has_cached_kernel{};
  };
  std::vector<Device> devices;

  std::vector<DeviceInfo> infos() const;
};

// It reads the environment, so it belongs on a thread of the program's.
class MachineMemory {
 public:
  explicit MachineMemory(const std::string& cache_folder);

  std::optional<MachineRecord> recall() const;
  void remember(const std::vector<DeviceInfo>& devices) const;
  void remember_kernel(const DeviceInfo& device, Precision precision) const;

 private:
  void write(const MachineRecord& record) const;

  std::string path_, stamp_;
};

}  // namespace offblas
