#include "offload/dispatch/calibration.hpp"

#include <fcntl.h>

#include "offload/device_blas/resident_product.hpp"
#include "problem/elements.hpp"
#include "system/clock.hpp"
#include "tuning_db/fields.hpp"
#include "tuning_db/store.hpp"

namespace offblas {
namespace {

constexpr Index kLargestOrder = 4096;
constexpr Seconds kLongEnough = 0.015;

// Each column is the one before it, shifted, so that a large matrix takes little memory.
class ShiftedColumns {
 public:
  explicit ShiftedColumns(Precision precision)
      : precision_(precision), storage_(2 * kLargestOrder + 1) {
    with_element_type(precision, [&]<class Element>(Element) {
      auto* values = reinterpret_cast<Element*>(storage_.data());
      for (std::size_t i = 0; i < storage_.size(); ++i) {
        values[i] = narrow_to<Element>(std::polar(1.0, static_cast<double>(i * i)));
      }
    });
  }

  Problem product(Index order, void* result) const {
    const MatrixView a = col_major(precision_, storage_.data(), order, order + 1, 1);
    return {1, 0, a.block({{0, order}, {0, order}}), a.block({{0, order}, {1, order + 1}}),
            col_major(precision_, result, order, order, order)};
  }

 private:
  Precision precision_;
  std::vector<Scalar> storage_;
};

// By the device's own timestamps, which leave out the time that the worker waits for a core. The
// host's clock bounds it, and serves for a driver that gives none.
Seconds fastest_on_device(DeviceSession& session, int runs, const std::function<void()>& action) {
  Timeline& timeline = session.worker().channel().timeline;
  const std::size_t first = timeline.count;
  Seconds best = INFINITY;
  for (int run = 0; run < runs; ++run) {
    const Seconds on_host = seconds_of(action);
    Seconds sum = 0;
    for (std::size_t i = first; i < std::min(timeline.count.load(), Timeline::kMaxSpans); ++i) {
      const Span span = timeline.spans[i];
      if (span.activity >= Activity::upload) sum += span.end - span.start;
    }
    timeline.count = first;
    best = std::min({best, on_host, sum > 0 ? sum : on_host});
  }
  return best;
}

// This block lies outside its triangle. The link moves it, but the copy threads have nothing to
// copy, so their number does not affect the rate.
double link_rate(DeviceSession& session) {
  const DeviceLimits& limits = session.state().limits;
  const Index bytes = round_up(
      std::min({Index{32} << 20, limits.total / 2, limits.largest_allocation / 2}), kAlignment);
  MatrixView hollow = col_major(Precision::f32, nullptr, bytes / 4, 1, bytes / 4);
  hollow.shape = {Structure::triangular, true, bytes};
  Pipeline& pipeline = session.pipeline();
  pipeline.run(command::Reserve{{bytes}, limits.total});
  const Seconds measured = fastest_on_device(session, 4, [&] {
    pipeline.upload({hollow}, {Pool::staging, 0, bytes});
    pipeline.finish();
  });
  return static_cast<double>(bytes) / measured;
}

std::optional<double> kernel_rate(DeviceSession& session, const ShiftedColumns& operands) {
  const DeviceState& device = session.state();
  std::optional<double> rate;
  for (Index order = 256; order <= kLargestOrder; order *= 2) {
    const Problem problem = operands.product(order, nullptr);
    if (!device.limits.allow(ResidentProduct::pool_bytes(problem, device))) break;
    ResidentProduct product(session, problem);
    const Seconds seconds = fastest_on_device(session, 3, [&] { product.run(); });
    rate = std::max(rate.value_or(0),
                    problem.flops() / seconds / static_cast<double>(device.info.compute_units));
    if (seconds > kLongEnough) break;
  }
  return rate;
}

Seconds smallest_call(DeviceSession& session, const ShiftedColumns& operands) {
  constexpr Index kOrder = 16;
  std::vector<Scalar> result(kOrder * kOrder);
  const Problem problem = operands.product(kOrder, result.data());
  return fastest_of(9, [&] { session.solve(problem); });
}

}  // namespace

nlohmann::json calibrate(DeviceSession& session, Precision precision, Host host) {
  const ShiftedColumns operands(precision);
  Profile& profile = session.state().profile;
  Timeline& timeline = session.worker().channel().timeline;
  session.pipeline().run(command::Trace{true});
  const std::optional<double> rate = kernel_rate(session, operands);
  if (rate) profile.link_bytes_rate = link_rate(session);
  session.pipeline().run(command::Trace{timeline.is_on != 0});
  timeline.count = 0;
  if (!rate) return nlohmann::json::object();  // The device memory allowed is too small.
  profile.call_seconds = std::min(smallest_call(session, operands),
                                  host == Host::busy ? profile.call_seconds : INFINITY);
  profile.precisions[index_of(precision)].flops_per_compute_unit = *rate;
  profile.precisions[index_of(precision)].is_measured = true;
  nlohmann::json fields{{"link_gb_per_s", rounded(profile.link_bytes_rate / 1e9)},
                        {"call_microseconds", rounded(profile.call_seconds * 1e6)}};
  fields["precisions"][std::string{letter_of(precision)}]["gflops_per_compute_unit"] =
      rounded(*rate / 1e9);
  return fields;
}

void calibrate_once(DeviceSession& session, Precision precision, const Settings& settings) {
  DeviceState& device = session.state();
  // Other ranks are most likely measuring too, which no later program should inherit.
  if (device.ranks > 1) {
    calibrate(session, precision, Host::busy);
    return;
  }
  // Processes that start together take turns, so that the first has the device to itself.
  constexpr int kPatienceSeconds = 5;
  const std::string lock_path = settings.cache_folder + "/calibration.lock";
  const Descriptor lock(settings.cache_folder.empty()
                            ? -1
                            : open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const bool has_turn = !lock || wait_for_lock(lock.get(), LockOwner::process, kPatienceSeconds);
  const auto is_alone = [&] { return session.worker().board()->load_beside(getpid()).calls == 0; };
  Profile stored = stored_state(device.info, settings).profile;
  if (!stored.precisions[index_of(precision)].is_measured) {
    const bool was_alone = is_alone();
    nlohmann::json fields = calibrate(session, precision, Host::busy);
    if (fields.empty() || !has_turn || !was_alone || !is_alone()) return;
    fields["source"] = "a short calibration; `offblas tune` does better";
    fields["precisions"][std::string{letter_of(precision)}]["timed_on_device"] = true;
    try {
      store(settings.database.user, entry_for("calibrated", device.info), fields);
    } catch (const std::runtime_error& error) {
      settings.log.trace(std::string("the calibration was not stored: ") + error.what());
      return;
    }
    // Other files may have the last word on some of these fields.
    stored = stored_state(device.info, settings).profile;
  }
  PrecisionProfile& own = device.profile.precisions[index_of(precision)];
  own.flops_per_compute_unit = stored.precisions[index_of(precision)].flops_per_compute_unit;
  own.is_measured = true;
  device.profile.link_bytes_rate = stored.link_bytes_rate;
  device.profile.call_seconds = stored.call_seconds;
}

}  // namespace offblas
