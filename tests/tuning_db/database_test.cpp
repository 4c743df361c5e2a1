#include "tuning_db/database.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "heuristics/crossover.hpp"
#include "system/files.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/profiles.hpp"
#include "tests/support/sandbox.hpp"
#include "tuning_db/fields.hpp"
#include "tuning_db/format.hpp"

namespace offblas::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string layer(const std::string& match, const std::string& fields) {
  return R"({"format_version": 1, "match": {)" + match + "}, " + fields + "}";
}

TEST(Database, EveryShippedProfileLoads) {
  std::set<std::string> names;
  for (const DeviceInfo& device : devices_with_profiles()) {
    const ProfileLookup lookup = find_profile(device, {});
    EXPECT_THAT(lookup.complaints, ElementsAre());
    names.insert(lookup.profile.name());
    for (const PrecisionProfile& precision : lookup.profile.precisions) {
      EXPECT_EQ(precision.kernels.back().form, KernelForm::portable);
    }
  }
  EXPECT_EQ(names.size(), devices_with_profiles().size());
}

TEST(Database, TheClosestUserFileWinsFieldByField) {
  const Sandbox sandbox;
  sandbox.write("a.json", layer(R"("architecture": " SM_90")", R"("link_gb_per_s": 3)"));
  sandbox.write(
      "b.json",
      "\xEF\xBB\xBF" + layer("", "\"link_gb_per_s\": 2,\r\n\"lane_gb_per_s\": 7, \"new\": 1"));
  sandbox.write("c.json", layer(R"("vendor": "amd")", R"("lane_gb_per_s": 1)"));
  const ProfileLookup lookup = find_profile(hopper(), {sandbox.path()});
  EXPECT_THAT(lookup.complaints, ElementsAre());
  EXPECT_EQ(lookup.profile.link_bytes_rate, 3e9);
  EXPECT_EQ(lookup.profile.thread_bytes_rate, 7e9);
  EXPECT_EQ(lookup.profile.precisions[1].kernels[0].form, KernelForm::matrix_unit);
}

TEST(Database, LayersRankByOwnerAndThenByCloseness) {
  const Sandbox sandbox;
  const std::string name = R"("device": "nvidia Device 9000")";
  // In the order of their rank, and mostly against that of their names.
  const std::vector<std::pair<std::string, std::string>> files{
      {"user/calibrated-a", name},
      {"site/a", name + R"(, "driver": "1.0")"},
      {"user/z", ""},
      {"user/y", R"("vendor": "nvidia", "type": "gpu")"},
      {"user/x", R"("architecture": "sm_90")"},
      {"user/w-0.9", name + R"(, "driver": "0.9", "vendor": "nvidia")"},
      {"user/w-0.10", name + R"(, "driver": "0.10")"},
      {"user/v", name + R"(, "driver": "1.0")"}};
  int rate = 0;
  for (const auto& [file, match] : files) {
    sandbox.write(file + ".json", layer(match, R"("link_gb_per_s": )" + std::to_string(++rate)));
    const ProfileLookup lookup =
        find_profile(hopper(), {sandbox.path("user"), {sandbox.path("site")}});
    EXPECT_EQ(lookup.profile.link_bytes_rate, rate * 1e9) << file;
  }
  sandbox.write("user/u.json",
                layer(name + R"(, "processor": "another")", R"("lane_gb_per_s": 77)"));
  EXPECT_NE(find_profile(hopper(), {sandbox.path("user")}).profile.thread_bytes_rate, 77e9);
}

TEST(Database, ACalibrationVouchesForItsPrecisionForAWeek) {
  const Sandbox sandbox;
  const std::string path = sandbox.write("calibrated-a.json", layer("", R"("precisions": {
        "s": {"gflops_per_compute_unit": 7},
        "d": {"gflops_per_compute_unit": 7, "timed_on_device": true}})"));
  const auto precisions = [&] {
    return find_profile(hopper(), {sandbox.path()}).profile.precisions;
  };
  EXPECT_FALSE(precisions()[0].is_measured) << "it may have measured the scheduler";
  EXPECT_TRUE(precisions()[1].is_measured);
  EXPECT_FALSE(precisions()[2].is_measured);
  std::filesystem::last_write_time(path,
                                   std::filesystem::last_write_time(path) - std::chrono::days(8));
  EXPECT_FALSE(precisions()[1].is_measured);
}

// Every release must read this file whole. Never edit it.
TEST(Database, FormatOneIsReadWhole) {
  const ProfileLookup lookup = find_profile(hopper(), {build_folder() / "tests/format-1"});
  EXPECT_THAT(lookup.complaints, ElementsAre());
  const Profile& profile = lookup.profile;
  EXPECT_EQ(profile.link_bytes_rate, 11.5e9);
  EXPECT_EQ(profile.thread_bytes_rate, 2.5e9);
  EXPECT_EQ(profile.memory_bytes_rate, 33e9);
  EXPECT_DOUBLE_EQ(profile.call_seconds, 123e-6);
  EXPECT_EQ(profile.start_seconds, 0.75);
  EXPECT_EQ(profile.build_seconds, 3.5);
  EXPECT_EQ(profile.pipeline,
            (PipelineParameters{16 << 20, 128 << 10, 1 << 20, 2048, false, 7, 3, 50, 11, 99, 44}));
  const KernelParameters portable{KernelForm::portable, 64, 32, 8, 8, 4, 2, 4};
  const KernelParameters matrix_unit{KernelForm::matrix_unit, 64, 128, 32, 32, 64, 3, 2, 8};
  for (std::size_t i = 0; i < kPrecisions.size(); ++i) {
    EXPECT_EQ(profile.precisions[i].flops_per_compute_unit, static_cast<double>(i + 1) * 10e9);
    EXPECT_THAT(profile.precisions[i].kernels, ElementsAre(matrix_unit, portable));
  }
  ASSERT_EQ(profile.hosts.size(), 1);
  const HostSpeed& host = profile.hosts[0];
  EXPECT_EQ(std::tie(host.library, host.threads, host.bytes_rate),
            std::tuple("openblas", 12, 70e9));
  EXPECT_THAT(host.flops_rate, ElementsAre(900e9, 450e9, 880e9, 440e9));
  EXPECT_DOUBLE_EQ(host.call_seconds, 8e-6);
  EXPECT_THAT(host.slowdown[index_of(Family::trsm)], ElementsAre(1.25, 1.5, 1.75, 2));
}

// Unlike the shipped profiles, this file never changes with the code, so a renamed field fails.
TEST(Database, TheAdditionsToFormatOneAreReadWhole) {
  const ProfileLookup lookup =
      find_profile(hopper(), {build_folder() / "tests/format-1/additions"});
  EXPECT_THAT(lookup.complaints, ElementsAre());
  const Profile& profile = lookup.profile;
  EXPECT_DOUBLE_EQ(profile.column_seconds, 9e-6);
  EXPECT_TRUE(profile.pipeline.is_direct);
  EXPECT_EQ(profile.emulation.flops_per_compute_unit, 55e9);
  EXPECT_EQ(profile.emulation.half_rate_size, 321);
  EXPECT_THAT(profile.emulation.kernels,
              ElementsAre(Int8Kernel{Int8Form::wgmma, 256, 128, 128, 256, 16, 4, 32},
                          Int8Kernel{Int8Form::mma_sync, 256, 128, 32, 64, 64, 3, 32},
                          Int8Kernel{Int8Form::rdna3, 128, 64, 32, 32, 32, 0, 32},
                          Int8Kernel{Int8Form::rdna4, 128, 128, 32, 64, 64, 0, 32},
                          Int8Kernel{Int8Form::intel, 128, 64, 32, 32, 16, 0, 8},
                          Int8Kernel{Int8Form::portable, 64, 32, 32, 8, 4, 0, 1}));
  EXPECT_EQ(profile.precisions[index_of(Precision::f32)].kernels.at(0),
            (KernelParameters{KernelForm::matrix_unit, 128, 128, 32, 64, 32, 4, 2, 64, 3}));
  EXPECT_EQ(profile.precisions[index_of(Precision::f64)].kernels.at(0),
            (KernelParameters{KernelForm::mfma, 128, 128, 8, 64, 64, 0}));
  ASSERT_EQ(profile.hosts.size(), 1);
  EXPECT_THAT(profile.hosts[0].slowdown[index_of(Family::sytrd)], ElementsAre(3, 0, 0, 0));
  EXPECT_THAT(profile.hosts[0].slowdown[index_of(Family::gebrd)], ElementsAre(5, 0, 0, 0));
}

TEST(Database, Bf16x3IsReadAndWrittenBack) {
  const KernelParameters kernel = find_profile(hopper(), {}).profile.precisions[0].kernels.at(0);
  EXPECT_EQ(kernel.cells, 3);
  EXPECT_EQ(read_kernel(fields_of(kernel)), kernel);
}

// Whatever a file holds, it is passed over by name or gives a profile that can be planned with.
// Each --gtest_repeat has its own seed.
TEST(Database, SurvivesFuzzing) {
  using nlohmann::json;
  static unsigned seed = 0;
  Random random(++seed);
  const Sandbox sandbox;
  const json original = read_document(build_folder() / "tests/format-1/every-field.json");
  std::vector<json::json_pointer> places;
  const json leaves = original.flatten();
  for (const auto& leaf : leaves.items()) places.emplace_back(leaf.key());
  const json values = json::parse(
      R"([null, true, 0, -1, 1, 2, 4, 64, 256, 0.5, 1e-6, 1e9, 1e300, 4294967297, 18446744073709551615, "", "portable", [], [[]], {}, {"0": {}}])");
  int accepted = 0;
  for (int round = 0; round < 400; ++round) {
    json mutant = original;
    const json::json_pointer place = random.pick(places);
    mutant[random.between(0, 3) == 0 ? place.parent_pointer() : place] = random.pick(values);
    std::string text = readable_text(mutant);
    for (Index edits = random.between(-4, 3); edits > 0; --edits) {
      text.replace(random.between(0, std::ssize(text)), random.between(0, 4), random.between(0, 2),
                   static_cast<char>(random.between(0, 255)));
    }
    if (round % 20 == 0) text.resize(random.between(0, std::ssize(text)));
    const std::string path = sandbox.write("mutant.json", text);
    const ProfileLookup lookup = find_profile(hopper(), {sandbox.path()});
    ASSERT_THAT(lookup.complaints, testing::AnyOf(ElementsAre(), ElementsAre(HasSubstr(path))));
    accepted += lookup.profile.name() == path ? 1 : 0;
    DeviceState device{hopper(), lookup.profile, memory_limits(hopper(), std::nullopt)};
    const State state = ready_state(device, host_speed(device.profile.hosts, "openblas", 5), 4);
    for (const Precision precision : kPrecisions) {
      const Problem problem = unbacked_gemm(precision, 3000, 200, 70'000);
      const Placement placement = offblas::place(StreamedTask<>(problem), state);
      ASSERT_TRUE(std::isfinite(placement.saving())) << text;
    }
  }
  EXPECT_GT(accepted, 10);
}

TEST(Database, ABadFileIsNamedWithItsCauseAndPassedOver) {
  const std::string kernel = R"({"form": "portable", "tile_m": 48, "tile_n": 8, "tile_k": 8,
      "item_m": 4, "item_n": 4, "vector_width": 2, "stages": 0})";
  const auto bf16x3 = [](const std::string& precision, const std::string& fields) {
    return layer("", R"("precisions": {")" + precision + R"(": {"kernels": [{"form": "matrix_unit",
        "tile_m": 64, "tile_n": 64, "item_m": 32, "item_n": 32, "fragment_rows": 16, "stages": 3,)" +
                         fields + "}]}}");
  };
  for (const auto& [content, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "parse error"},
           {"\xff\xfe{", "UTF-16"},
           {layer(R"("driver": "1.0")", R"("x": 1)"), "needs a device"},
           {layer("", R"("host_blas": {"mkl": {"all": {}}})"), "number of threads"},
           {"[]", "expected a JSON object"},
           {std::string(50'000, '[') + std::string(50'000, ']'), "nested"},
           {std::string(2 << 20, ' '), "too large"},
           {R"({"format_version": 2})", "reads formats up to 1"},
           {layer(R"("vender": "amd")", R"("x": 1)"), "its keys are"},
           {layer(R"("type": "gpu.")", R"("x": 1)"), "expected gpu or cpu"},
           {layer("", R"("link_gb_per_s": "fast")"), "link_gb_per_s"},
           {layer("", R"("pipeline": {"ring_mib": 4096})"), "pipeline.ring_mib"},
           {layer("", R"("pipeline": null)"), "missing"},
           {bf16x3("s", R"("tile_k": 16, "pieces": 2)"), "pieces must be 1, or 3"},
           {bf16x3("d", R"("tile_k": 16, "pieces": 3)"), "in single precision"},
           {bf16x3("s", R"("tile_k": 128, "pieces": 3)"), "tile_k of at most 64"},
           {layer("", R"("precisions": {"d": {"kernels": [)" + kernel + "]}}"), "powers of two"}}) {
    const Sandbox sandbox;
    const std::string path = sandbox.write("bad.json", content);
    const ProfileLookup lookup = find_profile(hopper(), {sandbox.path()});
    EXPECT_THAT(lookup.complaints, ElementsAre(AllOf(HasSubstr(path), HasSubstr(cause))));
    EXPECT_EQ(lookup.profile.name(), "nvidia-sm90");
    EXPECT_EQ(sandbox.read("bad.json"), content);
  }
}

}  // namespace
}  // namespace offblas::test
