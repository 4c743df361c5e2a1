#pragma once

#include <sys/types.h>

#include <atomic>
#include <climits>
#include <optional>
#include <string>

#include "system/settings.hpp"

namespace offblas {

// The cores that the affinity mask and the cgroup quota leave to this process, up to its share of
// the node's.
int usable_cores(const Ranks& ranks = {});

// The tightest CPU quota, in cores, on the groups in `membership` (the text of /proc/self/cgroup)
// and their ancestors.
std::optional<int> cgroup_core_quota(const std::string& cgroup_root, const std::string& membership);

// The model, in lower case.
std::string processor_name();

// As `uname -r` prints it.
std::string kernel_release();

// The bytes that this process may still map, under RLIMIT_AS.
std::int64_t spare_address_space();

// Whether all threads of a process are gone, though its parent may have yet to collect it.
bool has_ended(pid_t process);

// The threads that may copy, of which the calling thread is one.
int copy_thread_count(const Settings& settings, int cores);
inline int copy_thread_count(const Settings& settings) {
  return copy_thread_count(settings, usable_cores(settings.ranks));
}

// A further limit on those, which the program may change at any time.
inline constinit std::atomic<int> copy_thread_cap = INT_MAX;

// The files of this installation, found from the binary that holds this code, so that the prefix
// can be moved.
struct Installation {
  std::string library;
  std::string worker;
  std::string warm_up;
  std::string benchmark;
};

Installation locate_installation();

}  // namespace offblas
