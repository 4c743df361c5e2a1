#include "offload/dispatch/calibration.hpp"

#include "offload/device_blas/resident_product.hpp"
#include "problem/elements.hpp"
#include "system/clock.hpp"
#include "tuning_db/fields.hpp"

namespace offblas {
namespace {

constexpr Index kLargestOrder = 4096;
// On a busy host, the worker may lose a time slice of some 3 ms whenever it waits for the device:
// once or twice in a product, and for every few transfers.
constexpr Seconds kLongEnough = 0.015, kLongestProduct = 0.04;
constexpr Seconds kMaxLostOnTheLink = 0.025;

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

// This block lies outside its triangle. The link moves it, but the copy threads have nothing to
// copy, so their number does not affect the rate.
double link_rate(DeviceSession& session, Host host) {
  const DeviceLimits& limits = session.state().limits;
  const Index bytes = round_up(
      std::min({Index{32} << 20, limits.total / 2, limits.largest_allocation / 2}), kAlignment);
  MatrixView hollow = col_major(Precision::f32, nullptr, bytes / 4, 1, bytes / 4);
  hollow.shape = {Structure::triangular, true, bytes};
  Pipeline& pipeline = session.pipeline();
  pipeline.run(command::Reserve{{bytes}, limits.total});
  const Seconds measured = fastest_of(8, [&] {
    pipeline.upload({hollow}, {Pool::staging, 0, bytes});
    pipeline.finish();
  });
  return believed_link_rate(static_cast<double>(bytes), measured,
                            session.state().profile.link_bytes_rate, host);
}

std::optional<double> kernel_rate(DeviceSession& session, const ShiftedColumns& operands) {
  const DeviceState& device = session.state();
  std::optional<double> rate;
  Seconds previous = INFINITY;
  for (Index order = 256; order <= kLargestOrder; order *= 2) {
    const Problem problem = operands.product(order, nullptr);
    if (!device.limits.allow(ResidentProduct::pool_bytes(problem, device))) break;
    ResidentProduct product(session, problem);
    const Seconds seconds = fastest_of(3, [&] { product.run(); });
    rate = std::max(rate.value_or(0),
                    problem.flops() / seconds / static_cast<double>(device.info.compute_units));
    // Only a time that grows with the work is the kernel's.
    if (seconds > kLongestProduct || (seconds > kLongEnough && seconds > 4 * previous)) break;
    previous = seconds;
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

double believed_link_rate(double bytes, Seconds measured, double expected_rate, Host host) {
  const Seconds lost = host == Host::busy ? kMaxLostOnTheLink : 0;
  return bytes / std::clamp(bytes / expected_rate, measured - lost, measured);
}

nlohmann::json calibrate(DeviceSession& session, Precision precision, Host host) {
  const ShiftedColumns operands(precision);
  const std::optional<double> rate = kernel_rate(session, operands);
  if (!rate) return nlohmann::json::object();  // The device memory allowed is too small.
  Profile& profile = session.state().profile;
  profile.link_bytes_rate = link_rate(session, host);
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

}  // namespace offblas
