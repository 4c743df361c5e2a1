#include <fmt/format.h>

#include "offload/dispatch/calibration.hpp"
#include "tuner/searches.hpp"
#include "tuning_db/fields.hpp"

namespace offblas {
namespace {

// The valid variants of an int8 kernel that are one step away: one tile size doubled or halved, or
// one stage more or less.
std::vector<Int8Kernel> neighbours(const Int8Kernel& int8) {
  std::vector<Int8Kernel> found;
  for (const bool grows : {true, false}) {
    for (const auto size : {&Int8Kernel::tile_k, &Int8Kernel::tile_m, &Int8Kernel::tile_n,
                            &Int8Kernel::item_m, &Int8Kernel::item_n})
      found.emplace_back(int8).*size = grows ? int8.*size * 2 : int8.*size / 2;
    found.emplace_back(int8).stages += grows ? 1 : -1;
  }
  std::erase_if(found, [](const Int8Kernel& each) { return broken_rule(each).has_value(); });
  return found;
}

}  // namespace

void search_emulation(TuningContext& context, const Setup& native) {
  // A variant must be this many times faster than the best so far, which is more than timing noise.
  constexpr double kClearWin = 1.03;
  const DeviceState& device = context.target.device;
  const std::vector<Int8Kernel> listed = device.profile.emulation.kernels;
  std::vector<Int8Kernel> candidates = listed;
  double best = 0;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const Int8Kernel int8 = candidates[i];
    context.attempt(describe(int8), [&] {
      Benchmark benchmark(context.target, native, KernelStatus::candidate);
      benchmark.build(ProgramId::emulation, int8);
      DeviceSession& session = benchmark.session();
      const double rate = time_emulation(session, native.precision, int8);
      if (rate < kClearWin * best) return;
      // Force emulation, so that the small products of the correctness check use the int8 kernel.
      session.state().fp64 = Fp64Mode::emulated;
      benchmark.check_awkward_sizes();
      best = rate;
      EmulationProfile& found = session.state().profile.emulation;
      found.kernels = listed;
      std::erase(found.kernels, int8);
      found.kernels.insert(found.kernels.begin(), int8);
      context.save({{"emulation", fields_of(found)}});
      context.listener.said(
          fmt::format("{}: {:.1f} GFLOP/s", describe(int8),
                      rate * static_cast<double>(device.info.compute_units) / 1e9));
      for (const Int8Kernel& next : neighbours(int8)) {
        if (std::ranges::count(candidates, next) == 0) candidates.push_back(next);
      }
    });
  }
}

}  // namespace offblas
