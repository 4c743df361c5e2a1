#include <gmock/gmock.h>

#include "tests/tuner/tuning_test.hpp"
#include "tuner/searches.hpp"
#include "tuner/tuner.hpp"

namespace offblas::test {
namespace {

// The time of every measuring stage is up as it begins.
struct HurriedListener : TuningListener {
  void device_chosen(std::size_t /*index*/, const DeviceState& /*device*/) override {}
  void said(const std::string& /*news*/) override {}
  void stage_began(const std::string& stage) override {
    if (stage.starts_with("measuring")) throw OutOfTime{};
  }
};

struct Searches : TuningTest {
  HurriedListener listener;
  const std::atomic<bool> interrupted = false;
  Budget budget{3000, interrupted};
};

TEST_F(Searches, LeaveAloneAKernelThatThereWasNoTimeToMeasure) {
  sandbox.run({}, [&] {
    TuningRequest request{settings_from_environment(), {Precision::f32}};
    request.most_kernels = 1;
    const TuningResult result = tune(request, budget, listener);
    EXPECT_TRUE(result.rows.empty());
    EXPECT_EQ(result.candidates_tried, 0);
  });
}

TEST_F(Searches, TryThePipelineAgainOnlyForOtherShapes) {
  sandbox.run({}, [&] {
    const Settings settings = settings_from_environment();
    const auto found = look_for_device(settings);
    const auto steps_tried_for = [&](const std::string& shape) {
      const auto& [index, device] = found;
      TuningContext context{{settings, index, device, 1, budget},
                            {settings.database.user, device.info, true},
                            listener};
      KernelSearch search(context, Precision::f32, {parse_shape(shape)});
      search.promote(device.profile.precisions[index_of(Precision::f32)].kernels.at(0), 1);
      search_pipeline(context, std::array{&search});
      return context.candidates_tried;
    };
    // Without a driver, each race is over at once.
    set_variables(no_driver());
    const int steps = steps_tried_for("256x256x256");
    EXPECT_GT(steps, 0);
    EXPECT_EQ(steps_tried_for("256x256x256"), 0);
    EXPECT_EQ(steps_tried_for("512x512x64"), steps);
  });
}

}  // namespace
}  // namespace offblas::test
