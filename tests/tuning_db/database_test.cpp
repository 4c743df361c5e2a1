#include "tuning_db/database.hpp"

#include <gmock/gmock.h>

#include <set>

#include "tests/support/profiles.hpp"
#include "tests/support/sandbox.hpp"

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
    const Lookup lookup = find_profile(device, "");
    EXPECT_THAT(lookup.complaints, ElementsAre());
    names.insert(lookup.profile.name);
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
  const Lookup lookup = find_profile(hopper(), sandbox.path());
  EXPECT_THAT(lookup.complaints, ElementsAre());
  EXPECT_EQ(lookup.profile.link_bytes_rate, 3e9);
  EXPECT_EQ(lookup.profile.lane_bytes_rate, 7e9);
  EXPECT_EQ(lookup.profile.precisions[1].kernels[0].form, KernelForm::matrix_unit);
}

TEST(Database, ABadFileIsNamedWithItsCauseAndPassedOver) {
  const std::string kernel = R"({"form": "portable", "tile_m": 48, "tile_n": 8, "tile_k": 8,
      "item_m": 4, "item_n": 4, "vector_width": 2, "stages": 0})";
  for (const auto& [content, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "parse error"},
           {"[]", "expected a JSON object"},
           {std::string(5000, '['), "nested"},
           {std::string(2 << 20, ' '), "too large"},
           {R"({"format_version": 2})", "reads formats up to 1"},
           {layer(R"("vender": "amd")", R"("x": 1)"), "its keys are"},
           {layer(R"("type": "gpu.")", R"("x": 1)"), "expected gpu or cpu"},
           {layer("", R"("link_gb_per_s": "fast")"), "link_gb_per_s"},
           {layer("", R"("pipeline": {"ring_mib": 4096})"), "pipeline.ring_mib"},
           {layer("", R"("pipeline": null)"), "missing"},
           {layer("", R"("precisions": {"d": {"kernels": [)" + kernel + "]}}"), "powers of two"}}) {
    const Sandbox sandbox;
    const std::string path = sandbox.write("bad.json", content);
    const Lookup lookup = find_profile(hopper(), sandbox.path());
    EXPECT_THAT(lookup.complaints, ElementsAre(AllOf(HasSubstr(path), HasSubstr(cause))));
    EXPECT_EQ(lookup.profile.name, "nvidia-sm90");
  }
}

}  // namespace
}  // namespace offblas::test
