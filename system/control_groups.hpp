#pragma once

#include <string>

namespace offblas {

// Returns a text that identifies the resource limits which a process has from its control groups
// (cgroups). Only processes with equal texts may share a worker, the helper process that drives the
// GPU. `membership` is the content of /proc/self/cgroup.
//
// Slurm gives each task of a job step a cgroup of its own. It limits cores and memory for the whole
// step, but may hide other GPUs from each task, and then numbers each task's GPUs from zero. A
// Slurm task is therefore described by its step's cgroup, and by the GPUs in `device_folder` that
// it may open.
std::string describe_control_groups(const std::string& membership,
                                    const std::string& device_folder = "/dev");

}  // namespace offblas
