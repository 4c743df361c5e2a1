#include "offload/transport/worker_launch.hpp"

#include <fmt/ranges.h>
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

// Prefixes of the environment variables that select or configure OpenCL drivers and devices, or say
// where drivers keep their files. Processes share a worker only if they agree on these variables.
constexpr std::array kDriverVariables{
    "OCL_",     "OPENCL_", "CUDA_", "NVIDIA_",   "ROCR_", "HSA_",  "HIP_",    "GPU_",
    "AMD_",     "ZE_",     "NEO",   "IGC_",      "POCL_", "MESA_", "DRI_",    "MALI_",
    "RUSTICL_", "CLVK_",   "LD_",   "OCLGRIND_", "HOME=", "CL_",   "TMPDIR=", "XDG_CACHE_HOME="};

// The environment variables that identify a job of a batch scheduler or an MPI launcher. A job's
// end kills all its processes, so a worker is shared only within one job.
constexpr std::array kJobVariables{
    "SLURM_JOB_ID=",      "SLURM_STEP_ID=", "PBS_JOBID=",  "LSB_JOBID=",
    "SGE_JOB_SPOOL_DIR=", "FLUX_JOB_ID=",   "OAR_JOB_ID=", "_CONDOR_JOB_AD=",
    "PMIX_NAMESPACE=",    "PALS_APID=",     "PMI_SIZE=",   "OMPI_COMM_WORLD_SIZE="};

// The user id that Linux shows for every user who has no mapping in a user namespace. Different
// users cannot be told apart under this id.
constexpr uid_t kOverflowUser = 65534;

bool starts_with_any(std::string_view variable, std::span<const char* const> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return variable.starts_with(prefix); });
}

// Splits a list such as LD_PRELOAD, whose entries are separated by colons or spaces.
std::vector<std::string> split_path_list(std::string list) {
  std::ranges::replace(list, ' ', ':');
  return split(list, ':');
}

// Removes liboffblas from the value of LD_PRELOAD. Other preloaded libraries stay, because OpenCL
// debuggers are loaded that way.
std::string without_offblas(const std::string& preloads) {
  std::vector<std::string> libraries = split_path_list(preloads);
  std::erase_if(libraries, [](const std::string& library) {
    return library.empty() || library.find("liboffblas") != std::string::npos;
  });
  return fmt::format("{}", fmt::join(libraries, ":"));
}

// Whether the value of a NAME=value variable lists a relative path that exists. A shared worker
// does not run in the program's working directory, so it would not find that path.
bool names_a_relative_path(const std::string& variable) {
  return std::ranges::any_of(split_path_list(variable.substr(variable.find('=') + 1)),
                             [](const std::string& entry) {
                               return !entry.starts_with('/') && access(entry.c_str(), F_OK) == 0;
                             });
}

// The text that an environment variable contributes to the hash in a shared worker's socket
// address. Of LD_LIBRARY_PATH only the folders that matter to drivers count. The worker itself
// still receives the whole variable.
std::string address_part(const std::string& variable) {
  constexpr std::string_view kLibraryPath = "LD_LIBRARY_PATH=";
  if (!variable.starts_with(kLibraryPath)) return '\0' + variable;
  const std::string folders = driver_folders(variable.substr(kLibraryPath.size()));
  return folders.empty() ? "" : '\0' + std::string(kLibraryPath) + folders;
}

// Identifies a file or namespace as "device:inode". Returns an empty string if the path cannot be
// examined.
std::string device_and_inode(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino) : "";
}

// Describes, as text, the worker's executable and all that a worker would inherit from this process
// apart from environment variables: control groups, namespaces, root directory, groups and other
// lasting attributes. Returns nothing if any of that cannot be determined.
std::optional<std::string> inherited_state() {
  struct stat worker {};
  const auto control_groups = read_file("/proc/self/cgroup", 1 << 16);
  // A kernel without control groups has no /proc/self/cgroup, so a missing file is no reason for
  // doubt.
  const bool is_known = control_groups || errno == ENOENT;
  const std::optional<std::string> attributes = unresettable_attributes();
  if (!attributes || !is_known || device_and_inode("/proc/self/ns/pid").empty() ||
      geteuid() == kOverflowUser || stat(locate_installation().worker.c_str(), &worker) != 0)
    return std::nullopt;
  std::string text = fmt::format("{} {} {} {}.{} {} {} {} {}", kProtocol, worker.st_ino,
                                 worker.st_size, worker.st_mtim.tv_sec, worker.st_mtim.tv_nsec,
                                 describe_control_groups(control_groups.value_or("")),
                                 device_and_inode("/"), getegid(), *attributes);
  for (const char* kind : {"cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts"})
    text += " " + device_and_inode(std::string("/proc/self/ns/") + kind);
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
  // A reproducible run gets a private worker. With a shared one, other programs' use of the device
  // would influence which calls run on the device and which on the host.
  if (!settings.shares_worker || settings.reproducible) return launch;
  std::optional<std::string> key = inherited_state();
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
  // The worker outlives its last client, except inside a batch job or under a reaper (the helper
  // process that adopts the worker; see reaper.hpp). A reaper shares the program's address space,
  // and would keep that memory allocated after the program has ended.
  launch.options.lingers = !is_in_job && !adopts_orphans();
  return launch;
}

std::string address_prefix() { return fmt::format("offblas/{}/", geteuid()); }

std::string address_prefix(const Settings& settings) {
  return address_prefix() + fingerprint(settings.database.user + '\0' + settings.cache_folder) +
         "/";
}

}  // namespace offblas
