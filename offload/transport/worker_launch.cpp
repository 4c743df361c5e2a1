#include "offload/transport/worker_launch.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "offload/protocol/inheritance.hpp"
#include "offload/transport/reaper.hpp"
#include "system/control_groups.hpp"
#include "system/driver_folders.hpp"
#include "system/files.hpp"
#include "system/machine.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

// These select or configure drivers and devices, or say where drivers keep their files.
constexpr std::array kDriverVariables{
    "OCL_",     "OPENCL_", "CUDA_", "NVIDIA_",   "ROCR_", "HSA_",  "HIP_",    "GPU_",
    "AMD_",     "ZE_",     "NEO",   "IGC_",      "POCL_", "MESA_", "DRI_",    "MALI_",
    "RUSTICL_", "CLVK_",   "LD_",   "OCLGRIND_", "HOME=", "CL_",   "TMPDIR=", "XDG_CACHE_HOME="};

// These name a job of a batch scheduler or an MPI launcher, whose end takes its processes down.
constexpr std::array kJobVariables{
    "SLURM_JOB_ID=",      "SLURM_STEP_ID=", "PBS_JOBID=",  "LSB_JOBID=",
    "SGE_JOB_SPOOL_DIR=", "FLUX_JOB_ID=",   "OAR_JOB_ID=", "_CONDOR_JOB_AD=",
    "PMIX_NAMESPACE=",    "PALS_APID=",     "PMI_SIZE=",   "OMPI_COMM_WORLD_SIZE="};

// The kernel shows every user that a namespace does not map as this one.
constexpr uid_t kOverflowUser = 65534;

bool starts_with_any(std::string_view variable, std::span<const char* const> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return variable.starts_with(prefix); });
}

std::vector<std::string> entries_of(std::string list) {
  std::ranges::replace(list, ' ', ':');
  return split(list, ':');
}

// Other preloads stay: OpenCL debuggers work that way.
std::string without_offblas(const std::string& preloads) {
  std::string kept;
  for (const std::string& entry : entries_of(preloads)) {
    if (!entry.empty() && entry.find("liboffblas") == std::string::npos)
      kept.append(kept.empty() ? "" : ":").append(entry);
  }
  return kept;
}

// A shared worker leaves the program's folder.
bool names_a_relative_path(const std::string& variable) {
  return std::ranges::any_of(entries_of(variable.substr(variable.find('=') + 1)),
                             [](const std::string& entry) {
                               return !entry.starts_with('/') && access(entry.c_str(), F_OK) == 0;
                             });
}

// What a variable adds to the worker's address. The worker itself still gets all of the variable.
std::string address_part(const std::string& variable) {
  constexpr std::string_view kLibraryPath = "LD_LIBRARY_PATH=";
  if (!variable.starts_with(kLibraryPath)) return '\0' + variable;
  const std::string folders = driver_folders(variable.substr(kLibraryPath.size()));
  return folders.empty() ? "" : '\0' + std::string(kLibraryPath) + folders;
}

std::string identity_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino) : "";
}

// All that a worker would inherit, apart from variables. Nothing if that cannot be told.
std::optional<std::string> inheritance() {
  struct stat worker {};
  const auto control_groups = read_file("/proc/self/cgroup", 1 << 16);
  // A kernel without control groups has no such file.
  const bool is_known = control_groups || errno == ENOENT;
  const std::optional<std::string> attributes = lasting_attributes();
  if (!attributes || !is_known || identity_of("/proc/self/ns/pid").empty() ||
      geteuid() == kOverflowUser || stat(locate_installation().worker.c_str(), &worker) != 0)
    return std::nullopt;
  std::string text = fmt::format("{} {} {} {}.{} {} {} {} {}", kProtocol, worker.st_ino,
                                 worker.st_size, worker.st_mtim.tv_sec, worker.st_mtim.tv_nsec,
                                 describe_control_groups(control_groups.value_or("")),
                                 identity_of("/"), getegid(), *attributes);
  for (const char* kind : {"cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts"})
    text += " " + identity_of(std::string("/proc/self/ns/") + kind);
  std::vector<gid_t> groups(std::max(0, getgroups(0, nullptr)));
  if (getgroups(static_cast<int>(groups.size()), groups.data()) < 0) return std::nullopt;
  for (const gid_t group : groups) text += fmt::format(" {}", group);
  return text;
}

}  // namespace

WorkerLaunch private_launch(const Settings& settings) {
  constexpr std::string_view kPreload = "LD_PRELOAD=";
  WorkerLaunch launch{{settings.cache_folder}, {}};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!variable.starts_with(kPreload)) {
      launch.environment.push_back(variable);
    } else if (const std::string kept = without_offblas(variable.substr(kPreload.size()));
               !kept.empty()) {
      launch.environment.push_back(std::string(kPreload) + kept);
    }
  }
  return launch;
}

WorkerLaunch shared_launch(const Settings& settings, std::size_t device) {
  WorkerLaunch launch = private_launch(settings);
  // What other programs do with the device would decide where a reproducible run's calls go.
  if (!settings.shares_worker || settings.reproducible) return launch;
  std::optional<std::string> key = inheritance();
  if (!key) return launch;
  bool is_in_job = settings.ranks.on_node > 1;
  std::ranges::stable_sort(launch.environment, {}, [](std::string_view variable) {
    return variable.substr(0, variable.find('='));
  });
  for (const std::string& variable : launch.environment) {
    const bool names_job = starts_with_any(variable, kJobVariables);
    if (!names_job && !starts_with_any(variable, kDriverVariables)) continue;
    if (!names_job && names_a_relative_path(variable)) return launch;
    is_in_job |= names_job;
    key->append(address_part(variable));
  }
  launch.options.group = address_prefix(settings) + fingerprint(*key);
  launch.options.device = device;
  // The reaper would keep the memory of a program that has ended.
  launch.options.lingers = !is_in_job && !adopts_orphans();
  return launch;
}

std::string address_prefix() { return fmt::format("offblas/{}/", geteuid()); }

std::string address_prefix(const Settings& settings) {
  return address_prefix() + fingerprint(settings.database.user + '\0' + settings.cache_folder) +
         "/";
}

}  // namespace offblas
