#pragma once

#include <sys/types.h>

#include <atomic>
#include <climits>
#include <optional>
#include <string>

#include "system/settings.hpp"

namespace offblas {

// The number of cores that this process can use, which is at least 1. It is limited by the affinity
// mask, and by an equal share for each MPI rank on the node of the online cores or the cgroup's CPU
// quota.
int usable_cores(const Ranks& ranks = {});

// The smallest CPU quota, in cores, among the cgroups listed in `membership` (the content of
// /proc/self/cgroup) and their ancestors, or nullopt if none has a quota. `cgroup_root` is where
// cgroups are mounted, normally /sys/fs/cgroup.
std::optional<int> cgroup_core_quota(const std::string& cgroup_root, const std::string& membership);

// The CPU model in lower case: the brand string on x86-64, and the MIDR register's value on Arm.
std::string processor_name();

// The version of the running Linux kernel, as `uname -r` prints it.
std::string kernel_release();

// How many more bytes of address space this process may map before it reaches its RLIMIT_AS
// (`ulimit -v`). INT64_MAX if there is no limit.
std::int64_t spare_address_space();

// Whether all threads of a process have exited. A zombie, which its parent has yet to wait for,
// counts as ended.
bool has_ended(pid_t process);

// How many threads, the calling thread included, may copy matrices to and from the device. One core
// is left for the worker process. OFFBLAS_THREADS lowers the count further, or else the user's
// limit on BLAS threads does.
int copy_thread_count(const Settings& settings, int cores);
inline int copy_thread_count(const Settings& settings) {
  return copy_thread_count(settings, usable_cores(settings.ranks));
}

// An extra upper limit on the threads that copy matrices, which the program can change at any time
// through offblas_set_num_threads.
inline constinit std::atomic<int> copy_thread_cap = INT_MAX;

// The paths of offblas's installed files.
struct Installation {
  std::string library;    // liboffblas.so itself.
  std::string worker;     // The helper process that makes all OpenCL calls.
  std::string warm_up;    // The program that has kernels built and calibrated ahead of their use.
  std::string benchmark;  // The program behind `offblas bench`.
};

// Finds the installed files relative to the binary that holds this code, so that an installation
// keeps working after it is moved.
Installation locate_installation();

}  // namespace offblas
