#include <gmock/gmock.h>

#include "tests/tuner/tuning_test.hpp"
#include "tuner/tuner.hpp"

namespace offblas::test {
namespace {

constexpr Precision kPrecision = Precision::f32;

// Workers that start during one stage of the run find no driver.
class DriverThief : public TuningListener {
 public:
  explicit DriverThief(std::string stage) : stage_(std::move(stage)) {
    for (const auto& [name, replacement] : no_driver()) {
      const char* value = std::getenv(name.c_str());
      usual_[name] = value != nullptr ? value : "";
    }
  }

  void device_chosen(std::size_t /*index*/, const DeviceState& /*device*/) override {}
  void said(const std::string& news) override { all_news += news + "\n"; }
  void stage_began(const std::string& stage) override {
    set_variables(stage == stage_ ? no_driver() : usual_);
  }

  std::string all_news;

 private:
  std::string stage_;
  Environment usual_;
};

struct TuneWithALostDriver : TuningTest {
  TuneWithALostDriver() {
    // Any other kernel beats this one.
    sandbox.write("site/offblas/slow.json", R"({"format_version": 1, "match": {},
        "precisions": {"s": {"kernels": [{"form": "portable", "tile_m": 2, "tile_n": 1, "tile_k": 2, "item_m": 2, "item_n": 1, "vector_width": 2, "stages": 0}]}}})");
  }

  static TuningResult tune_with_one_candidate(DriverThief& thief) {
    TuningRequest request{settings_from_environment(), {kPrecision}};
    request.shapes[index_of(kPrecision)] = {parse_shape("256x256x256")};
    request.most_kernels = 1;
    const std::atomic<bool> interrupted = false;
    Budget budget(3000, interrupted);
    return tune(request, budget, thief);
  }

  static KernelParameters stored_kernel(const DeviceInfo& device) {
    const DeviceState state = stored_state(device, settings_from_environment());
    return state.profile.precisions[index_of(kPrecision)].kernels.at(0);
  }
};

TEST_F(TuneWithALostDriver, TriesTheListedKernelAgain) {
  sandbox.run({}, [] {
    DriverThief thief("measuring the device");
    const TuningResult result = tune_with_one_candidate(thief);
    const TuningResult::Row& row = result.rows.at(0);
    EXPECT_FALSE(row.before.kernel) << thief.all_news;
    EXPECT_EQ(row.after.kernel.value_or(KernelParameters{}).tile_n, 1) << thief.all_news;
  });
}

TEST_F(TuneWithALostDriver, StoresNoWinnerThatMissedItsLastMeasurement) {
  sandbox.run({}, [] {
    DriverThief thief("timing before and after");
    const TuningResult result = tune_with_one_candidate(thief);
    // The listed kernel, the winner, and the listed kernel again.
    EXPECT_EQ(count_of(" leads with ", thief.all_news), 3) << thief.all_news;
    EXPECT_EQ(stored_kernel(result.device).tile_n, 1);
  });
}

}  // namespace
}  // namespace offblas::test
