#include "system/settings.hpp"

#include <gmock/gmock.h>

#include "system/machine.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

Settings parse(const Environment& variables) {
  return parse_settings([&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? nullptr : found->second.c_str();
  });
}

TEST(Settings, SizesAreReadAsPeopleWriteThem) {
  for (const char* text : {"4G", "4g", " 4 GB ", "4GiB", "4096M", "4294967296", "4.0G"}) {
    EXPECT_EQ(parse_byte_size(text), std::int64_t{4} << 30) << text;
  }
  for (const char* text : {"", "G", "-1G", "0", "4X", "4Gi B", "4,5G", "nan", "99999999999T"}) {
    EXPECT_EQ(parse_byte_size(text), std::nullopt) << text;
  }
}

TEST(Settings, AMistypedValueIsNamedWithTheValidOnes) {
  const Settings settings =
      parse({{"OFFBLAS_MODE", "gpu"}, {"OFFBLAS_LOG", "CALLS"}, {"OFFBLAS_THREADS", ""}});
  EXPECT_EQ(settings.mode, Mode::automatic);
  EXPECT_EQ(settings.log.level, LogLevel::calls);
  EXPECT_THAT(
      settings.complaints,
      testing::ElementsAre("ignoring OFFBLAS_MODE=gpu: expected one of auto, host, device"));
}

TEST(Settings, FoldersFollowXdgUnlessOneHomeIsGiven) {
  EXPECT_EQ(parse({}).cache_folder, "");
  EXPECT_EQ(parse({{"HOME", "/h"}}).database.user, "/h/.local/share/offblas");
  EXPECT_EQ(parse({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/c"}}).cache_folder, "/c/offblas");
  EXPECT_EQ(parse({{"HOME", "/h"}, {"OFFBLAS_HOME", "/o"}}).cache_folder, "/o/kernels");
  EXPECT_EQ(parse({{"OFFBLAS_HOME", "o"}}).database.user, std::filesystem::current_path() / "o");
}

TEST(Machine, CopyThreadsRespectCoresAndTheUsersLimits) {
  EXPECT_EQ(copy_thread_count(parse({}), 16), 15);
  EXPECT_EQ(copy_thread_count(parse({}), 1), 1);
  EXPECT_EQ(copy_thread_count(parse({{"OMP_NUM_THREADS", "4,2"}}), 16), 4);
  EXPECT_EQ(copy_thread_count(parse({{"OPENBLAS_NUM_THREADS", "1"}, {"OFFBLAS_THREADS", "6"}}), 16),
            6);
}

TEST(Machine, TheTightestCgroupQuotaCounts) {
  const Sandbox sandbox;
  sandbox.write("a/cpu.max", "250000 100000\n");
  sandbox.write("a/b/cpu.max", "max 100000\n");
  sandbox.write("cpu/x/cpu.cfs_quota_us", "200000\n");
  sandbox.write("cpu/x/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_core_quota(sandbox.path(), "0::/a/b\n"), 3);
  EXPECT_EQ(cgroup_core_quota(sandbox.path(), "4:cpuset:/a\n3:cpu,cpuacct:/x\n"), 2);
  EXPECT_EQ(cgroup_core_quota(sandbox.path(), "0::/\n"), std::nullopt);
}

}  // namespace
}  // namespace offblas::test
