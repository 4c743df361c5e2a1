#include "tuning_db/store.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "system/clock.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/profiles.hpp"
#include "tests/support/sandbox.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

struct Store : testing::Test {
  std::string add(const json& fields) const { return store(folder, entry, fields); }
  json content() const { return stored(folder, entry); }
  void expect_readable() const {
    EXPECT_THAT(find_profile(hopper(), {folder}).complaints, testing::IsEmpty());
  }

  Sandbox sandbox;
  const std::string folder = sandbox.path("data/offblas");
  const DatabaseEntry entry = entry_for("tuned", hopper());
};

TEST_F(Store, UnknownFieldsSurviveARewrite) {
  const json unknown =
      json::parse(R"({"future": [1, null, {"é": 0.1}], "pipeline": {"warp": "x"}})");
  add(unknown);
  add({{"pipeline", {{"ring_mib", 16}}}});
  EXPECT_EQ(content()["future"], unknown["future"]);
  EXPECT_EQ(content()["pipeline"], (json{{"ring_mib", 16}, {"warp", "x"}}));
}

TEST_F(Store, ADriverUpdateKeepsTheParameters) {
  add({{"link_gb_per_s", 3}});
  DeviceInfo updated = hopper();
  updated.driver = "2.0";
  EXPECT_EQ(find_profile(updated, {folder}).profile.link_bytes_rate, 3e9);
}

TEST_F(Store, AProfileFollowsADeviceThatItsDriverRenames) {
  DeviceInfo device = hopper();
  device.pci_device_id = 0x56a0;
  int count = 0;
  const auto follows = [&](const char* before, const char* after) {
    const std::string own = folder + std::to_string(++count);
    device.name = before;
    store(own, entry_for("tuned", device), {{"link_gb_per_s", 3}});
    device.name = after;
    const bool is_kept = find_profile(device, {own}).profile.link_bytes_rate == 3e9;
    store(own, entry_for("tuned", device), {{"link_gb_per_s", 4}});
    EXPECT_EQ(find_profile(device, {own}).profile.link_bytes_rate, 4e9) << after;
    return is_kept;
  };
  EXPECT_TRUE(follows("Quadro RTX 4000", "NVIDIA Quadro RTX 4000"));
  EXPECT_TRUE(follows("Intel(R) Graphics [0x56a0]", "Intel(R) Arc(TM) A770 Graphics"));
  EXPECT_TRUE(follows("gfx90a", "gfx90a:sramecc+:xnack-"));
  EXPECT_TRUE(follows("pthread-znver3-AMD EPYC", "cpu-znver3-AMD EPYC"));
  EXPECT_TRUE(follows("AMD Radeon RX 6600 (navi23, LLVM 15.0.7, DRM 3.49, 6.1.0)",
                      "AMD Radeon RX 6600 (radeonsi, navi23, ACO, DRM 3.61, 6.14.0)"));
  EXPECT_FALSE(follows("Intel(R) Graphics [0x56a1]", "Intel(R) Arc(TM) A770 Graphics"));
  EXPECT_FALSE(follows("NVIDIA GeForce RTX 4070", "NVIDIA GeForce RTX 4070 Ti"));
  EXPECT_FALSE(follows("Mesa Intel(R) Graphics (ADL GT2)", "Mesa Intel(R) Graphics (MTL)"));
}

TEST_F(Store, AnUnknownRenamingGetsAHint) {
  const std::string path = add({{"link_gb_per_s", 3}});
  DeviceInfo device = hopper();
  device.name = "Brand New";
  EXPECT_EQ(renamed_device_hint(device, {folder}), std::nullopt) << "one driver has two devices";
  device.driver = "2.0";
  store(folder, entry_for("calibrated", device), {{"link_gb_per_s", 4}});
  EXPECT_THAT(renamed_device_hint(device, {folder}).value_or(""), HasSubstr(path));
  store(folder, entry_for("tuned", device), {{"link_gb_per_s", 4}});
  EXPECT_EQ(renamed_device_hint(device, {folder}), std::nullopt);
}

TEST_F(Store, ADamagedOrNewerFileIsLeftAsItIs) {
  const std::string name = "data/offblas/" + entry.stem + ".json";
  for (const std::string text : {R"({"format_version": 1, "mat)", R"({"format_version": 2})"}) {
    const std::string path = sandbox.write(name, text);
    EXPECT_NE(add({{"link_gb_per_s", 3}}), path);
    EXPECT_EQ(sandbox.read(name), text);
    EXPECT_EQ(find_profile(hopper(), {folder}).profile.link_bytes_rate, 3e9);
  }
  std::filesystem::remove(sandbox.path(name));
  add({{"link_gb_per_s", 4}});
  EXPECT_EQ(find_profile(hopper(), {folder}).profile.link_bytes_rate, 4e9);
}

TEST_F(Store, WhatCouldNotBeReadIsNotWritten) {
  add({{"link_gb_per_s", 3}});
  const json before = content();
  EXPECT_ANY_THROW(add({{"link_gb_per_s", -1}}));
  EXPECT_ANY_THROW(add({{"note", std::string(2 << 20, 'x')}}));
  EXPECT_EQ(content(), before);
}

TEST_F(Store, AFullDiskLosesNothing) {
  const std::string path = add({{"link_gb_per_s", 3}});
  const json before = content();
  for (const rlim_t room : {0, 50}) {
    sandbox.run({}, [&] {
      const rlimit full{room, room};
      setrlimit(RLIMIT_FSIZE, &full);
      EXPECT_THAT(
          [&] {
            add({{"lane_gb_per_s", 3}});
          },
          testing::ThrowsMessage<std::runtime_error>(HasSubstr("cannot write " + path)));
    });
    EXPECT_EQ(content(), before);
  }
  expect_readable();
}

TEST_F(Store, EightWritersAtOnceLoseNothing) {
  for (int writer = 0; writer < 8; ++writer) {
    if (fork() != 0) continue;
    for (int i = 0; i < 10; ++i) add({{"aux", {{std::to_string(10 * writer + i), i}}}});
    _exit(0);
  }
  while (waitpid(-1, nullptr, WNOHANG) >= 0) expect_readable();
  EXPECT_EQ(content()["aux"].size(), 80);
}

TEST_F(Store, NorDoEightThreads) {
  std::vector<std::jthread> writers(8);
  for (int writer = 0; writer < 8; ++writer) {
    writers[writer] = std::jthread([this, writer] {
      for (int i = 0; i < 10; ++i)
        EXPECT_NO_THROW(add({{"aux", {{std::to_string(10 * writer + i), i}}}}));
    });
  }
  writers.clear();
  EXPECT_EQ(content()["aux"].size(), 80);
}

TEST_F(Store, AWriterKilledAtAnyMomentLosesNothing) {
  Random random(1);
  add({{"count", 0}, {"earlier", std::string(20'000, 'x')}});
  const Seconds one_write = fastest_of(3, [&] { add({{"count", 0}}); });
  for (int kills = 0; kills < 60; ++kills) {
    const int before = content()["count"];
    const pid_t writer = fork();
    if (writer == 0) {
      for (int count = before + 1;; ++count) add({{"count", count}});
    }
    std::this_thread::sleep_for(std::chrono::duration<Seconds>(one_write) * random.between(0, 400) /
                                100);
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
    expect_readable();
    ASSERT_GE(content()["count"], before);
    ASSERT_TRUE(content().contains("earlier"));
  }
  add({{"count", 0}});
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2)
      << "the file and the lock";
}

TEST(MachineRecord, IsVoidWhenDamagedOldOrSeenThroughOtherVariables) {
  Sandbox sandbox;
  const std::string cache = sandbox.path("cache");
  const MachineRecord record(cache);
  record.write({hopper()});
  EXPECT_EQ(record.read(), std::vector{hopper()});
  sandbox.run({{"CUDA_VISIBLE_DEVICES", "7"}}, [&] { EXPECT_FALSE(MachineRecord(cache).read()); });

  const std::filesystem::path file = *std::filesystem::directory_iterator(cache + "/machines");
  last_write_time(file, last_write_time(file) - std::chrono::hours(25));
  EXPECT_FALSE(record.read());
  record.write({hopper()});
  resize_file(file, 100);
  EXPECT_FALSE(record.read());
}

}  // namespace
}  // namespace offblas::test
