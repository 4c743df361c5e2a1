#include "offload/dispatch/calibration.hpp"

#include <fcntl.h>

#include "offload/device_blas/repeatable_product.hpp"
#include "problem/elements.hpp"
#include "system/clock.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/fields.hpp"
#include "tuning_db/store.hpp"

namespace offblas {
namespace {

constexpr Index kLargestOrder = 4096;
constexpr Seconds kLongEnough = 0.015;

// Operands for timing. Each column is the one before it shifted by one element (a leading dimension
// of 1), so that a large matrix takes little memory.
class ShiftedColumns {
 public:
  explicit ShiftedColumns(Precision precision) : precision_(precision), storage_(kLength) {
    fill_matrix(col_major(precision, storage_.data(), kLength, 1, kLength),
                [](Index i, Index) { return std::polar(1.0, static_cast<double>(i * i)); });
  }

  Problem product(Index order, Index depth, void* result) const {
    const MatrixView a = col_major(precision_, storage_.data(), order, order + 1, 1);
    return {1, 0, a.block({{0, order}, {0, depth}}), a.block({{0, depth}, {1, order + 1}}),
            col_major(precision_, result, order, order, order)};
  }

 private:
  static constexpr Index kLength = 2 * kLargestOrder + 1;

  Precision precision_;
  std::vector<Scalar> storage_;
};

// The shortest of several runs, by the device's own timestamps, which leave out the time that the
// worker waits for a core. The host's clock bounds that time, and serves for a driver that gives no
// timestamps.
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

// Measures the bytes per second of an upload. The matrix is declared a triangle that stores none of
// its elements, so the link moves the bytes while the copy threads have nothing to copy, and their
// number does not affect the rate.
double link_rate(DeviceSession& session) {
  const DeviceLimits& limits = session.state().limits;
  const Index bytes = round_up(
      std::min({Index{32} << 20, limits.total / 2, limits.largest_allocation / 2}), kAlignment);
  MatrixView nothing_stored = col_major(Precision::f32, nullptr, bytes / 4, 1, bytes / 4);
  nothing_stored.shape = {Structure::triangular, true, bytes};
  Pipeline& pipeline = session.pipeline();
  pipeline.run(command::Reserve{{bytes}, limits.total});
  const Seconds measured = fastest_on_device(session, 4, [&] {
    pipeline.upload({nothing_stored}, {Pool::staging, 0, bytes});
    pipeline.finish();
  });
  return static_cast<double>(bytes) / measured;
}

Emulation whole_emulation(const Int8Kernel& int8, const Problem& problem) {
  Emulation emulation{int8, 1};
  emulation.room = emulation.bytes(problem.precision(), {problem.m(), problem.n(), problem.k()});
  return emulation;
}

// The order of the fastest square product that was timed, and its flops per second on one compute
// unit.
struct TimedProduct {
  Index order = 0;
  double rate = 0;
};

double rate_of(DeviceSession& session, const Problem& problem,
               const std::optional<Emulation>& emulation) {
  RepeatableProduct product(session, problem, emulation);
  return problem.flops() / fastest_on_device(session, 3, [&] { product.compute(); }) /
         static_cast<double>(session.state().info.compute_units);
}

TimedProduct fastest_square(DeviceSession& session, const ShiftedColumns& operands,
                            const std::optional<Int8Kernel>& int8 = std::nullopt) {
  const DeviceState& device = session.state();
  TimedProduct best;
  for (Index order = 256; order <= kLargestOrder; order *= 2) {
    const Problem problem = operands.product(order, order, nullptr);
    const auto emulation = int8 ? std::optional(whole_emulation(*int8, problem)) : std::nullopt;
    if (!device.limits.allow(RepeatableProduct::pool_bytes(problem, device, emulation))) break;
    const double rate = rate_of(session, problem, emulation);
    if (rate > best.rate) best = {order, rate};
    if (problem.flops() / rate > kLongEnough * static_cast<double>(device.info.compute_units))
      break;
  }
  return best;
}

bool calibrate_emulation(DeviceSession& session, Precision precision, const Int8Builder& build) {
  EmulationProfile& profile = session.state().profile.emulation;
  double best = 0;
  for (const Int8Kernel& int8 : std::vector(profile.kernels)) {
    if (!build(int8)) continue;
    const EmulationProfile before = profile;
    const double rate = time_emulation(session, precision, int8);
    if (rate <= best) {
      profile = before;
      continue;
    }
    best = rate;
    std::erase(profile.kernels, int8);
    profile.kernels.insert(profile.kernels.begin(), int8);
  }
  return best > 0;
}

Seconds smallest_call(DeviceSession& session, const ShiftedColumns& operands) {
  constexpr Index kOrder = 16;
  std::vector<Scalar> result(kOrder * kOrder);
  const Problem problem = operands.product(kOrder, kOrder, result.data());
  return fastest_of(9, [&] { session.solve(problem); });
}

}  // namespace

// The profile models an emulation by its peak rate and by the size at which it reaches half of
// that. Timing a square product and a shallow one gives both.
double time_emulation(DeviceSession& session, Precision precision, const Int8Kernel& int8) {
  const ShiftedColumns operands(precision);
  const auto [order, rate] = fastest_square(session, operands, int8);
  if (rate == 0) return 0;
  const Problem shallow = operands.product(order, order / 4, nullptr);
  const double slowdown = rate / rate_of(session, shallow, whole_emulation(int8, shallow));
  // By that model the slowdown is (1 + 6 x) / (1 + 3 x), where x is the half-rate size over the
  // order. This line solves for x.
  const double share = std::clamp((slowdown - 1) / (3 * (2 - std::min(slowdown, 1.9))), 0.01, 1.0);
  EmulationProfile& profile = session.state().profile.emulation;
  profile.flops_per_compute_unit = rate * (1 + 3 * share);
  profile.half_rate_size = share * static_cast<double>(order * parts(precision));
  return rate;
}

nlohmann::json calibrate(DeviceSession& session, Precision precision, Host host,
                         const Int8Builder& build) {
  const ShiftedColumns operands(precision);
  DeviceState& device = session.state();
  Profile& profile = device.profile;
  PrecisionProfile& own = profile.precisions[index_of(precision)];
  const bool is_native = device.info.supports(precision);
  Timeline& timeline = session.worker().channel().timeline;
  session.pipeline().run(command::Trace{true});
  const double rate = is_native ? fastest_square(session, operands).rate : 0;
  if (rate > 0) own.flops_per_compute_unit = rate;
  const bool has_emulated =
      build && device.wants_emulation(precision) && calibrate_emulation(session, precision, build);
  if (rate > 0 || has_emulated) profile.link_bytes_rate = link_rate(session);
  session.pipeline().run(command::Trace{timeline.is_on != 0});
  timeline.count = 0;
  // Nothing was timed if the device memory allowed is too small for even the first product.
  if (rate == 0 && !has_emulated) return nlohmann::json::object();
  if (is_native)
    profile.call_seconds = std::min(smallest_call(session, operands),
                                    host == Host::busy ? profile.call_seconds : INFINITY);
  own.is_measured = true;
  nlohmann::json fields{{"link_gb_per_s", rounded(profile.link_bytes_rate / 1e9)},
                        {"call_microseconds", rounded(profile.call_seconds * 1e6)}};
  fields["precisions"][std::string{letter_of(precision)}]["gflops_per_compute_unit"] =
      rounded(own.flops_per_compute_unit / 1e9);
  if (has_emulated) fields["emulation"] = fields_of(profile.emulation);
  return fields;
}

void calibrate_once(DeviceSession& session, Precision precision, const Settings& settings,
                    const Int8Builder& build) {
  DeviceState& device = session.state();
  // Other MPI ranks are most likely measuring on this device too. That distorts the figures, so
  // they are not stored for later programs.
  if (device.ranks > 1) {
    calibrate(session, precision, Host::busy, build);
    return;
  }
  // Processes that start together take turns by a file lock, so that the first has the device to
  // itself and the others read what it has stored.
  constexpr int kPatienceSeconds = 5;
  const std::string lock_path = settings.cache_folder + "/calibration.lock";
  const Descriptor lock(settings.cache_folder.empty()
                            ? -1
                            : open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const bool has_turn = !lock || wait_for_lock(lock.get(), LockOwner::process, kPatienceSeconds);
  const auto is_alone = [&] {
    return session.worker().board()->load_of_other_clients(getpid()).calls == 0;
  };
  Profile stored = stored_state(device.info, settings).profile;
  if (!stored.precisions[index_of(precision)].is_measured) {
    const bool was_alone = is_alone();
    nlohmann::json fields = calibrate(session, precision, Host::busy, build);
    if (fields.empty() || !has_turn || !was_alone || !is_alone()) return;
    fields["source"] = "a short calibration; `offblas tune` does better";
    fields["precisions"][std::string{letter_of(precision)}]["timed_on_device"] = true;
    try {
      const DatabaseEntry entry = entry_for("calibrated", device.info);
      const bool is_first = !offblas::stored(settings.database.user, entry).contains("precisions");
      store(settings.database.user, entry, fields);
      // If a tuned profile exists under a similar device name, a driver update may have renamed the
      // device. It may also be another device's profile, so the hint is given only with the first
      // calibration.
      if (const auto hint = renamed_device_hint(device.info, settings.database); hint && is_first)
        settings.log.warn(*hint);
    } catch (const std::runtime_error& error) {
      settings.log.trace(std::string("the calibration was not stored: ") + error.what());
      return;
    }
    // The profile is read again, since other database files may override some of these fields.
    stored = stored_state(device.info, settings).profile;
  }
  PrecisionProfile& own = device.profile.precisions[index_of(precision)];
  own.flops_per_compute_unit = stored.precisions[index_of(precision)].flops_per_compute_unit;
  own.is_measured = true;
  // The emulation kernels that this process has seen fail must not come back from the stored
  // profile.
  std::erase_if(stored.emulation.kernels, [&](const Int8Kernel& each) {
    return std::ranges::count(device.profile.emulation.kernels, each) == 0;
  });
  device.profile.emulation = std::move(stored.emulation);
  device.profile.link_bytes_rate = stored.link_bytes_rate;
  device.profile.call_seconds = stored.call_seconds;
}

}  // namespace offblas
