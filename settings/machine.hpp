#pragma once

#include <optional>
#include <string>

#include "settings/settings.hpp"

namespace offblas {

struct Threads {
  int host_blas = 1;
  int lanes = 1;  // The calling thread is one of them.
};

// The cores that the affinity mask and the cgroup quota leave to this process.
int usable_cores();

// The tightest CPU quota, in cores, on the groups in `membership` (the text of /proc/self/cgroup)
// and their ancestors.
std::optional<int> cgroup_core_quota(const std::string& cgroup_root, const std::string& membership);

// The model, in lower case.
std::string processor_name();

// The bytes that this process may still map, under RLIMIT_AS.
std::int64_t spare_address_space();

Threads share_cores(int cores, const Settings& settings);

// The files of this installation, found from the binary that holds this code, so that the prefix
// can be moved.
struct Installation {
  std::string library;
  std::string worker;
  std::string benchmark;
};

Installation locate_installation();

}  // namespace offblas
