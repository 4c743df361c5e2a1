#include "tuning_db/machine_record.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <cstdlib>

#include "system/driver_folders.hpp"
#include "system/files.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

static_assert(std::is_trivially_copyable_v<DeviceInfo>, "a cache may hold its bytes");

// The recorded list of devices expires after one day.
constexpr int kLifetimeSeconds = 86'400;

// Returns the host name and the environment variables that decide which OpenCL devices a worker
// would see. A hash of the text names the record's file, so each environment has its own record.
std::string device_visibility() {
  utsname system{};
  uname(&system);
  std::string text = system.nodename;
  for (const char* name :
       {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OPENCL_LAYERS",
        "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
        "POCL_DEVICES", "RUSTICL_ENABLE"}) {
    const char* value = std::getenv(name);
    text.append("\n").append(value != nullptr ? value : "");
  }
  const char* library_path = std::getenv("LD_LIBRARY_PATH");
  return text + "\n" + driver_folders(library_path != nullptr ? library_path : "");
}

// Returns a text that changes whenever the recorded devices may be out of date: on a reboot, with
// another version of offblas, when drivers or libraries are installed, and when access to a GPU's
// device node is gained or lost.
std::string system_state() {
  std::string text = read_file("/proc/sys/kernel/random/boot_id", 100).value_or("") +
                     OFFBLAS_VERSION + std::to_string(sizeof(DeviceInfo));
  for (const char* path : {"/etc/OpenCL/vendors", "/etc/ld.so.cache"}) {
    struct stat status {};
    stat(path, &status);
    text += " " + std::to_string(status.st_mtime);
  }
  for (const char* node : {"/dev/nvidiactl", "/dev/nvidia0", "/dev/kfd", "/dev/dri/renderD128",
                           "/dev/mali0", "/dev/dxg"}) {
    text += access(node, R_OK | W_OK) == 0 ? '+' : '-';
  }
  return text;
}

}  // namespace

MachineRecord::MachineRecord(const std::string& cache_folder)
    : path_(cache_folder.empty() ? ""
                                 : cache_folder + "/machines/" + fingerprint(device_visibility())),
      system_state_(system_state()) {}

std::optional<std::vector<DeviceInfo>> MachineRecord::read() const {
  // The file holds a checksum of the system state and the body, followed by the body: the raw bytes
  // of an array of DeviceInfo.
  const std::string content = read_if_recent(path_, kLifetimeSeconds, 1 << 20);
  const std::string body = content.substr(std::min(content.size(), fingerprint("").size()));
  if (!content.starts_with(fingerprint(system_state_ + body))) return std::nullopt;
  std::vector<DeviceInfo> devices(body.size() / sizeof(DeviceInfo));
  body.copy(reinterpret_cast<char*>(devices.data()), devices.size() * sizeof(DeviceInfo));
  return devices;
}

void MachineRecord::write(const std::vector<DeviceInfo>& devices) const {
  if (path_.empty() || read() == devices) return;
  const std::string_view body(reinterpret_cast<const char*>(devices.data()),
                              devices.size() * sizeof(DeviceInfo));
  replace_file(path_, fingerprint(std::string(system_state_).append(body)).append(body), 0600);
}

}  // namespace offblas
