#include "system/control_groups.hpp"

#include <glob.h>
#include <unistd.h>

#include <span>

#include "system/text.hpp"

namespace offblas {
namespace {

// Whether a line of /proc/self/cgroup names the control group of a single Slurm task. Its path ends
// like step_0/task_3 under cgroup v1, and like step_0/user/task_3 under v2.
bool is_slurm_task(const std::string& group) {
  return group.find("/step_") != std::string::npos &&
         group.substr(group.rfind('/')).starts_with("/task_");
}

// Lists the GPU device nodes that this process may open, one on each line. Under cgroup v2 the
// device rules are a BPF program, which cannot be read, so each node is tested with access(). That
// obeys the rules of both cgroup versions and, unlike open(), does not wake the GPU.
std::string permitted_gpus(const std::string& device_folder) {
  // The nodes in nvidia-caps stand for MIG instances (partitions of an NVIDIA GPU). They are only
  // ever opened for reading, so the test below asks for read access alone.
  const std::string pattern = device_folder + "/{nvidia[0-9]*,nvidia-caps/*,dri/*,mali*}";
  glob_t nodes{};
  glob(pattern.c_str(), GLOB_BRACE, nullptr, &nodes);
  std::string permitted;
  for (const char* node : std::span(nodes.gl_pathv, nodes.gl_pathc)) {
    if (access(node, R_OK) == 0) permitted.append(node).append("\n");
  }
  globfree(&nodes);
  return permitted;
}

}  // namespace

std::string describe_control_groups(const std::string& membership,
                                    const std::string& device_folder) {
  std::string description;
  bool has_task_group = false;
  for (std::string group : split(membership, '\n')) {
    if (is_slurm_task(group)) {
      has_task_group = true;
      group.resize(group.rfind('/'));
    }
    description.append(group).append("\n");
  }
  return has_task_group ? description + permitted_gpus(device_folder) : description;
}

}  // namespace offblas
