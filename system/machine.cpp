#include "system/machine.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>

#include "system/files.hpp"
#include "system/memory_map.hpp"
#include "system/text.hpp"

namespace offblas {
namespace {

// The content of a file of up to 64 KiB, as in /proc or /sys. Empty if it cannot be read.
std::string read_small_file(const std::string& path) {
  return read_file(path, 1 << 16).value_or("");
}

// The CPU quota of the cgroup whose folder is `group`, rounded up to whole cores, or nullopt if it
// has none. cgroup v2 keeps the quota and its period in cpu.max, and v1 in two separate files.
std::optional<int> cpu_quota_of(const std::string& group) {
  std::string text = read_small_file(group + "/cpu.max");
  if (text.empty()) {
    text = read_small_file(group + "/cpu.cfs_quota_us") +
           read_small_file(group + "/cpu.cfs_period_us");
  }
  char* rest = nullptr;
  const long quota = std::strtol(text.c_str(), &rest, 10);
  const long period = std::strtol(rest, nullptr, 10);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<long>((quota - 1) / period + 1, CPU_SETSIZE));
}

// The path of the executable or shared library that holds this code. /proc/self/maps is asked
// first, because its paths are absolute and free of symbolic links. The fallback, dladdr, may give
// a relative path, which goes stale when the program changes its working directory.
std::string own_binary_path() {
  const auto* address = reinterpret_cast<const void*>(&own_binary_path);
  if (std::string path = file_mapped_at(address); !path.empty()) return path;
  Dl_info object{};
  return dladdr(address, &object) != 0 ? object.dli_fname : "";
}

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

}  // namespace

std::optional<int> cgroup_core_quota(const std::string& cgroup_root,
                                     const std::string& membership) {
  std::optional<int> tightest;
  for (const std::string& line : split(membership, '\n')) {
    // A line reads "id:controllers:/path". The list of controllers is empty for cgroup v2, the
    // unified hierarchy.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(":/", first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = "," + line.substr(first + 1, second - first - 1) + ",";
    const bool unified = controllers == ",,";
    if (!unified && controllers.find(",cpu,") == std::string::npos) continue;
    const std::string mount = unified ? cgroup_root : cgroup_root + "/cpu";
    for (std::string group = line.substr(second + 1);; group = parent_of(group)) {
      if (const auto quota = cpu_quota_of(mount + group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

int usable_cores(const Ranks& ranks) {
  const auto online = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  cpu_set_t mask;
  const int allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : online;
  const auto quota = cgroup_core_quota("/sys/fs/cgroup", read_small_file("/proc/self/cgroup"));
  const int share = std::min(online, quota.value_or(online)) / ranks.on_node;
  return std::max(1, std::min(allowed, share));
}

std::string processor_name() {
#if defined(__x86_64__)
  // Read the 48-byte brand string with CPUID, since /proc/cpuinfo takes milliseconds on a large
  // machine. The thirteenth word stays zero, and ends the string.
  std::array<unsigned, 13> words{};
  for (std::size_t leaf = 0; leaf < 3; ++leaf) {
    unsigned* at = &words[4 * leaf];
    __cpuid(0x80000002 + static_cast<unsigned>(leaf), at[0], at[1], at[2], at[3]);
  }
  return folded(reinterpret_cast<const char*>(words.data()));
#else
  return folded(read_small_file("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"));
#endif
}

std::string kernel_release() {
  utsname system{};
  uname(&system);
  return system.release;
}

std::int64_t spare_address_space() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > INT64_MAX) return INT64_MAX;
  const long pages = std::strtol(read_small_file("/proc/self/statm").c_str(), nullptr, 10);
  return static_cast<std::int64_t>(limit.rlim_cur) - pages * sysconf(_SC_PAGESIZE);
}

bool has_ended(pid_t process) {
  const std::string status = read_small_file("/proc/" + std::to_string(process) + "/status");
  return status.empty() || (status.find("(zombie)") != std::string::npos &&
                            status.find("Threads:\t1\n") != std::string::npos);
}

int copy_thread_count(const Settings& settings, int cores) {
  const int cores_besides_worker = std::max(cores - 1, 1);
  return std::min(cores_besides_worker,
                  settings.copy_thread_limit.value_or(settings.blas_thread_limit.value_or(cores)));
}

Installation locate_installation() {
  // The binary that holds this code is in bin/, lib/ or lib/offblas/ of the installation. Find lib/
  // from any of them, by looking for the worker executable below it.
  const std::string folder = parent_of(own_binary_path());
  std::string libraries = folder;
  for (const std::string& candidate : {folder, parent_of(folder), parent_of(folder) + "/lib"}) {
    if (access((candidate + "/offblas/offblas-worker").c_str(), F_OK) == 0) {
      libraries = candidate;
      break;
    }
  }
  return {libraries + "/liboffblas.so", libraries + "/offblas/offblas-worker",
          libraries + "/offblas/offblas-warm-up", libraries + "/offblas/offblas-bench"};
}

}  // namespace offblas
