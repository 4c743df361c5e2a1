#include "system/ranks.hpp"

#include <gtest/gtest.h>

#include "heuristics/device_choice.hpp"
#include "heuristics/tile_plan.hpp"
#include "system/machine.hpp"
#include "tests/support/profiles.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

std::array<int, 3> place_in(const Environment& variables) {
  const Ranks ranks = find_ranks([&](const char* name) {
    return variables.contains(name) ? variables.at(name).c_str() : nullptr;
  });
  return {ranks.local, ranks.on_node, ranks.global.value_or(-1)};
}

TEST(Ranks, ComeFromEachLauncher) {
  Environment job{{"SLURM_LOCALID", "2"}, {"SLURM_PROCID", "10"}, {"SLURM_NODEID", "2"}};
  EXPECT_EQ(place_in(job), (std::array{0, 1, -1})) << "a batch script is no step";
  for (const auto& [tasks, here] : {std::pair{"4(x2),3", 3}, {"1,8(x3)", 8}, {"1,2,5,6", 5}}) {
    job["SLURM_STEP_TASKS_PER_NODE"] = tasks;
    EXPECT_EQ(place_in(job), (std::array{2, here, 10})) << tasks;
  }
  job.insert({{"MPI_LOCALRANKID", "1"}, {"MPI_LOCALNRANKS", "6"}, {"PMI_RANK", "7"}});
  EXPECT_EQ(place_in(job), (std::array{1, 6, 7}));
  job.insert({{"PALS_LOCAL_RANKID", "2"}, {"PALS_LOCAL_SIZE", "4"}, {"PALS_RANKID", "14"}});
  EXPECT_EQ(place_in(job), (std::array{2, 4, 14}));
  job.insert({{"OMPI_COMM_WORLD_LOCAL_RANK", "3"},
              {"OMPI_COMM_WORLD_LOCAL_SIZE", "4"},
              {"OMPI_COMM_WORLD_RANK", "11"}});
  EXPECT_EQ(place_in(job), (std::array{3, 4, 11}));
  for (const char* size : {"", "0", "1", "-4", "four", "99999999999"})
    EXPECT_EQ(place_in({{"MPI_LOCALRANKID", "1"}, {"MPI_LOCALNRANKS", size}}),
              (std::array{0, 1, -1}))
        << size;
}

TEST(Ranks, TakeEqualDevicesInTurnAndShareTheirMemory) {
  DeviceInfo display = hopper();
  display.compute_units = 8;
  const std::array devices{display, hopper(), made_up_device(DeviceType::cpu, "amd"), hopper()};
  Settings settings;
  for (int rank = 0; rank < 5; ++rank) {
    settings.ranks = {rank, 5};
    settings.device = "";
    EXPECT_EQ(choose_device(devices, settings), rank % 2 == 0 ? 1 : 3);
    EXPECT_EQ(ranks_on_device(devices, settings), rank % 2 == 0 ? 3 : 2);
    settings.device = "3,0,1";
    EXPECT_EQ(choose_device(devices, settings), (std::array{3, 0, 1}[rank % 3]));
    EXPECT_LT(devices_to_share_calls(settings).size(), 2);
  }
  settings.ranks = {0, 2};
  EXPECT_EQ(devices_to_share_calls(settings), (std::vector<std::size_t>{3, 1}));
  const Index alone = memory_limits(hopper(), std::nullopt).total;
  EXPECT_EQ(memory_limits(hopper(), std::nullopt, 3).total, alone / 3);
  EXPECT_EQ(memory_limits(hopper(), alone / 2, 3).total, alone / 2);
  EXPECT_EQ(usable_cores({0, 100'000}), 1);
}

}  // namespace
}  // namespace offblas::test
