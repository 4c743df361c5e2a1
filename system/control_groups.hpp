#pragma once

#include <string>

namespace offblas {

// Describes the limits that a process has from its control groups, so that processes with the same
// description may share a worker. `membership` is the text of /proc/self/cgroup.
//
// Slurm gives each task of a job step a group of its own. It limits cores and memory for the whole
// step, but may hide other GPUs from each task, and then numbers each task's GPUs from zero. So a
// task is described by its step, and by the GPUs in `device_folder` that it may open.
std::string describe_control_groups(const std::string& membership,
                                    const std::string& device_folder = "/dev");

}  // namespace offblas
