#include "tuner/tuner.hpp"

#include <fmt/format.h>

#include <climits>
#include <filesystem>
#include <future>
#include <list>

#include "heuristics/crossover.hpp"
#include "offload/dispatch/calibration.hpp"
#include "system/machine.hpp"
#include "tuner/emulation_search.hpp"
#include "tuner/host_rates.hpp"
#include "tuner/pipeline_search.hpp"
#include "tuning_db/fields.hpp"

namespace offblas {
namespace {

using nlohmann::json;

// Each stage ends by the time that this share of the budget is spent.
constexpr double kRatesEnd = 0.6, kHostEnd = 0.75, kSearchesEnd = 0.92;
constexpr double kKernelsShareOfSearches = 0.75, kEmulationShareOfSearches = 0.4;
constexpr double kMaxLoss = 1.05;
constexpr Seconds kGrace = 6;  // For the last measurements.

TuningTarget open_target(const Settings& settings, Budget& budget) {
  auto [index, device] = look_for_device(settings);
  return {settings, index, std::move(device), copy_thread_count(settings), budget};
}

class Tuner {
 public:
  Tuner(const TuningRequest& request, const TuningTarget& target, TuningListener& listener)
      : request_(request),
        context_{
            target, {target.settings.database.user, target.device.info, request.resumes}, listener},
        original_(target.device),
        host_(default_host(request.settings)),
        result_{target.device.info} {
    for (const Precision precision : request.precisions) {
      if (original_.info.supports(precision)) {
        searches_.emplace_back(context_, precision, request.shapes[index_of(precision)]);
      } else {
        listener.said(
            fmt::format("{}: the device has no fp64, so there is no native kernel to tune",
                        letter_of(precision)));
      }
    }
  }

  TuningResult run() {
    Budget& budget = context_.target.budget;
    const auto stage = [&](const char* name, Seconds limit, void (Tuner::*work)()) {
      budget.until(limit, [&] {
        context_.listener.stage_began(name);
        (this->*work)();
      });
    };
    const Seconds total = budget.total();
    context_.keep({{"source", "offblas tune " OFFBLAS_VERSION}});
    // Without these two no rate is measured, so they may take what the searches would get.
    stage("measuring the device", kRatesEnd * total + kGrace / 2, &Tuner::measure_device);
    stage("measuring the host", kHostEnd * total + kGrace / 2, &Tuner::measure_host);
    if (emulated_setup())
      stage("searching int8 kernels",
            std::lerp(budget.spent(), kSearchesEnd * total, kEmulationShareOfSearches),
            &Tuner::search_int8_kernels);
    stage("searching kernels",
          std::lerp(budget.spent(), kSearchesEnd * total, kKernelsShareOfSearches),
          &Tuner::search_kernels);
    if (!request_.most_kernels)
      stage("searching the pipeline", kSearchesEnd * total, &Tuner::search_copying);
    stage("timing before and after", total + kGrace, &Tuner::measure_gains);
    std::error_code ignored;
    if (!budget.is_interrupted())
      std::filesystem::remove_all(context_.target.scratch_cache(), ignored);
    return summary();
  }

 private:
  // Each worker holds a compiler on the host and a context on the device.
  int side_by_side() const {
    return static_cast<int>(std::clamp<Index>(
        std::min<Index>(usable_cores() / 2, original_.info.memory_bytes >> 31), 1, 6));
  }

  void measure_device() {
    if (side_by_side() >= std::ssize(searches_)) {
      std::vector<std::future<void>> builds;
      for (const KernelSearch& search : searches_)
        builds.push_back(std::async(std::launch::async, &KernelSearch::fill_cache, &search));
    }
    for (KernelSearch& search : searches_) {
      search.begin();
      const auto first = search.best();
      result_.rows.push_back({search.precision(), search.first_case().product.text});
      if (first) result_.rows.back().before = {first->kernel, search.best_rate()};
    }
  }

  void measure_host() {
    const std::string& folder = request_.settings.database.user;
    result_.files.push_back(store(folder, entry_for_this_host(), measure_copying()));
    if (host_.library == nullptr) return context_.listener.said("there is no host BLAS to measure");
    HostSpeed speed;
    try {
      context_.attempt("the host BLAS",
                       [&] { measure_host_blas(host_, context_.target.budget, speed); });
    } catch (const OutOfTime&) {
      // The main rates come first, and are worth keeping.
    }
    if (!speed.is_measured) return;
    json fields;
    fields["host_blas"][speed.library][std::to_string(speed.threads)] = fields_of(speed);
    store(folder, entry_for_this_host(), fields);
    context_.listener.said(fmt::format("host: {} on {} threads, dgemm at {:.1f} GFLOP/s",
                                       speed.library, speed.threads,
                                       speed.flops_rate[index_of(Precision::f64)] / 1e9));
  }

  // A precision that the device could never win is hardly worth the time.
  double worth_of(const KernelSearch& search, const HostSpeed& host) const {
    const bool is_hopeless =
        search.best() && search.best_rate() < host.flops_rate[index_of(search.precision())] / 8;
    return search.promise() * (is_hopeless ? 0.1 : 1);
  }

  void search_kernels() {
    const int width = side_by_side();
    const HostSpeed host =
        host_speed(stored_host_speeds(request_.settings), host_.name, host_.threads);
    std::vector<std::pair<KernelSearch*, Seconds>> open;  // With the time that each has had.
    for (KernelSearch& search : searches_) {
      // One that had no time to begin has no kernel to race against.
      if (open.size() < result_.rows.size()) open.emplace_back(&search, 1);
    }
    const int most = request_.most_kernels.value_or(INT_MAX);
    while (!open.empty() && context_.candidates_tried < most) {
      const auto next =
          std::max_element(open.begin(), open.end(), [&](const auto& a, const auto& b) {
            return worth_of(*a.first, host) / a.second < worth_of(*b.first, host) / b.second;
          });
      bool goes_on = false;
      next->second += seconds_of([&] {
        goes_on = next->first->play_round(std::min(width, most - context_.candidates_tried));
      });
      if (!goes_on) open.erase(next);
    }
  }

  // The first double precision that is being tuned, if the device would emulate it.
  std::optional<Setup> emulated_setup() const {
    DeviceState device = original_;
    for (const Precision precision : request_.precisions) {
      Setup setup{precision, kPackOnlyKernel, original_.profile.pipeline};
      if (original_.info.supports(precision)) {
        const auto search = std::ranges::find(searches_, precision, &KernelSearch::precision);
        const std::optional<Setup> best = search->best();
        if (!best) continue;
        setup = *best;
        device.profile.precisions[index_of(precision)].flops_per_compute_unit =
            search->best_rate() / static_cast<double>(device.info.compute_units);
      }
      if (device.wants_emulation(precision)) return setup;
    }
    return std::nullopt;
  }

  void search_int8_kernels() {
    if (const std::optional<Setup> native = emulated_setup()) search_emulation(context_, *native);
  }

  void search_copying() {
    std::vector<KernelSearch*> working;
    for (KernelSearch& search : searches_) {
      if (search.best()) working.push_back(&search);
    }
    if (!working.empty()) search_pipeline(context_, working);
  }

  void measure_gains() {
    auto search = searches_.begin();
    for (TuningResult::Row& row : result_.rows) measure_gain(*search++, row);
    measure_panels();
  }

  // One precision stands for all: double, if it is being tuned.
  void measure_panels() {
    std::optional<Setup> setup;
    for (const KernelSearch& search : searches_) {
      if (search.best() && (!setup || search.precision() == Precision::f64)) setup = search.best();
    }
    if (!setup) return;
    std::optional<Seconds> seconds;
    const TuningTarget& target = context_.target;
    context_.attempt("the factorisations", [&] {
      seconds = Benchmark(target, *setup, false)
                    .column_seconds(stored_state(original_.info, target.settings).profile,
                                    target.copy_threads);
    });
    if (seconds) context_.keep({{"column_microseconds", rounded(*seconds * 1e6)}});
  }

  void measure_gain(KernelSearch& search, TuningResult::Row& row) {
    const std::optional<Setup> setup = search.best();
    if (!setup) return;
    const TuningTarget& target = context_.target;
    json fields;
    const std::string name = fmt::format("{}: the last measurement", letter_of(row.precision));
    const std::string failure = context_.attempt_twice(name, [&] {
      std::optional<Benchmark> tuned;
      const auto start = [&] { return seconds_of([&] { tuned.emplace(target, *setup, false); }); };
      // The first start may have to build the kernel.
      start();
      if (&row == &result_.rows.front()) {
        tuned.reset();
        fields["start_seconds"] = rounded(start());
      }
      fields.update(calibrate(tuned->session(), row.precision, Host::idle));
      const bool has_changed = row.before.kernel && (row.before.kernel != setup->kernel ||
                                                     original_.profile.pipeline != setup->pipeline);
      std::optional<Benchmark> untuned;
      if (has_changed)
        untuned.emplace(
            target, Setup{row.precision, *row.before.kernel, original_.profile.pipeline}, false);
      const Comparison comparison =
          time_whole_calls(has_changed ? *untuned : *tuned, *tuned, {&search.first_case(), 1},
                           has_changed ? 1 : INFINITY);
      row.after.whole_call = comparison.challenger;
      if (row.before.kernel)
        row.before.whole_call = has_changed ? comparison.incumbent : comparison.challenger;
    });
    // Each winner may lose a little on whole calls, but together they must not.
    if (row.before.kernel && row.before.kernel != setup->kernel &&
        (!failure.empty() || row.after.whole_call > kMaxLoss * row.before.whole_call)) {
      search.promote(*row.before.kernel, row.before.flops_rate);
      return measure_gain(search, row);
    }
    if (!fields.is_null()) context_.keep(fields);
  }

  std::optional<Index> crossover_of(DeviceState device, std::span<const HostSpeed> hosts,
                                    Precision precision) const {
    const State state = ready_state(device, host_speed(hosts, host_.name, host_.threads),
                                    context_.target.copy_threads);
    const auto sizes = offloaded_sizes(state, [&](Index n) {
      return make_case(precision, "gemm", {n, n, n}).task();
    });
    return sizes ? std::optional(sizes->smallest) : std::nullopt;
  }

  TuningResult summary() {
    const DeviceState tuned = stored_state(original_.info, request_.settings);
    auto search = searches_.begin();
    for (TuningResult::Row& row : result_.rows) {
      if (const auto setup = search->best()) {
        row.after.kernel = setup->kernel;
        row.after.flops_rate =
            row.before.kernel == setup->kernel ? row.before.flops_rate : search->best_rate();
        row.before.crossover = crossover_of(original_, original_hosts_, row.precision);
        row.after.crossover =
            crossover_of(tuned, stored_host_speeds(request_.settings), row.precision);
      }
      ++search;
    }
    result_.files.insert(result_.files.begin(), context_.file);
    result_.failures = context_.failures;
    result_.candidates_tried = context_.candidates_tried;
    return result_;
  }

  const TuningRequest& request_;
  TuningContext context_;
  const DeviceState original_;
  const std::vector<HostSpeed> original_hosts_ = stored_host_speeds(request_.settings);
  const DefaultHost host_;
  std::list<KernelSearch> searches_;
  TuningResult result_;
};

}  // namespace

TuningResult tune(const TuningRequest& request, Budget& budget, TuningListener& listener) {
  require_folder(request.settings.database.user);
  const TuningTarget target = open_target(request.settings, budget);
  listener.device_chosen(target.device_index, target.device);
  return Tuner(request, target, listener).run();
}

}  // namespace offblas
