#include "system/control_groups.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

// /proc/self/cgroup under srun, with gaps for the step and the task.
constexpr const char* kSlurmV1 =
    "4:devices:/slurm/uid_1000/job_42/step_{0}/task_{1}\n"
    "3:memory:/slurm/uid_1000/job_42/step_{0}/task_{1}\n"
    "2:cpuset:/slurm/uid_1000/job_42/step_{0}\n"
    "1:name=systemd:/system.slice/slurmd.service\n";
constexpr const char* kSlurmV2 =
    "0::/system.slice/slurmstepd.scope/job_42/step_{0}/user/task_{1}\n";

std::string described_task(const char* layout, int step, int task, const Sandbox& devices) {
  return describe_control_groups(fmt::format(fmt::runtime(layout), step, task), devices.path());
}

TEST(ControlGroups, TheTasksOfASlurmStepAreAlike) {
  const Sandbox devices;
  devices.write("nvidia0", "");
  for (const char* layout : {kSlurmV1, kSlurmV2}) {
    EXPECT_EQ(described_task(layout, 0, 0, devices), described_task(layout, 0, 13, devices));
    EXPECT_NE(described_task(layout, 0, 0, devices), described_task(layout, 1, 0, devices));
  }
  EXPECT_NE(describe_control_groups("0::/other/task_0\n"),
            describe_control_groups("0::/other/task_1\n"));
}

TEST(ControlGroups, TasksThatMayOpenOtherGpusDiffer) {
  for (const std::string node : {"nvidia1", "dri/renderD129", "nvidia-caps/nvidia-cap21"}) {
    const Sandbox devices;
    devices.write(node, "");
    const std::string v1 = described_task(kSlurmV1, 0, 0, devices);
    const std::string v2 = described_task(kSlurmV2, 0, 0, devices);
    // A dangling link is like a node that a control group denies: listed, but not accessible.
    std::filesystem::remove(devices.path(node));
    std::filesystem::create_symlink("denied", devices.path(node));
    EXPECT_NE(described_task(kSlurmV1, 0, 1, devices), v1) << node;
    EXPECT_NE(described_task(kSlurmV2, 0, 1, devices), v2) << node;
  }
}

}  // namespace
}  // namespace offblas::test
