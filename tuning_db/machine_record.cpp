#include "tuning_db/machine_record.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <ctime>

#include "settings/files.hpp"

namespace offblas {
namespace {

using Device = MachineRecord::Device;
static_assert(std::is_trivially_copyable_v<Device>, "a cache may hold its bytes");

constexpr std::time_t kLifetimeSeconds = 86'400;

// What decides which devices a worker would see.
std::string viewpoint() {
  utsname system{};
  uname(&system);
  std::string text = system.nodename;
  for (const char* name :
       {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OPENCL_LAYERS",
        "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
        "ZE_AFFINITY_MASK", "POCL_DEVICES", "RUSTICL_ENABLE"}) {
    const char* value = std::getenv(name);
    text.append("\n").append(value != nullptr ? value : "");
  }
  return text;
}

std::string system_state() {
  std::string text = read_file("/proc/sys/kernel/random/boot_id", 100).value_or("") +
                     OFFBLAS_VERSION + std::to_string(sizeof(Device));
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

std::vector<DeviceInfo> MachineRecord::infos() const {
  std::vector<DeviceInfo> list;
  list.reserve(devices.size());
  for (const Device& device : devices) list.push_back(device.info);
  return list;
}

MachineMemory::MachineMemory(const std::string& cache_folder)
    : path_(cache_folder.empty() ? "" : cache_folder + "/machines/" + fingerprint(viewpoint())),
      stamp_(system_state()) {}

std::optional<MachineRecord> MachineMemory::recall() const {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      std::abs(std::time(nullptr) - status.st_mtime) > kLifetimeSeconds) {
    return std::nullopt;
  }
  const std::string content = read_file(path_, 1 << 20).value_or("");
  const std::string body = content.substr(std::min(content.size(), fingerprint("").size()));
  if (!content.starts_with(fingerprint(stamp_ + body))) return std::nullopt;
  MachineRecord record{std::vector<Device>(body.size() / sizeof(Device))};
  body.copy(reinterpret_cast<char*>(record.devices.data()), record.devices.size() * sizeof(Device));
  return record;
}

void MachineMemory::write(const MachineRecord& record) const {
  const std::string_view body(reinterpret_cast<const char*>(record.devices.data()),
                              record.devices.size() * sizeof(Device));
  if (!path_.empty())
    replace_file(path_, fingerprint(std::string(stamp_).append(body)).append(body), 0600);
}

void MachineMemory::remember(const std::vector<DeviceInfo>& devices) const {
  const std::optional<MachineRecord> before = recall();
  if (before && before->infos() == devices) return;
  MachineRecord record;
  for (const DeviceInfo& info : devices) record.devices.push_back({info});
  write(record);
}

void MachineMemory::remember_kernel(const DeviceInfo& device, Precision precision) const {
  MachineRecord record = recall().value_or(MachineRecord{});
  bool is_news = false;
  for (Device& each : record.devices) {
    if (each.info == device)
      is_news |= !std::exchange(each.has_cached_kernel[index_of(precision)], true);
  }
  if (is_news) write(record);
}

}  // namespace offblas
