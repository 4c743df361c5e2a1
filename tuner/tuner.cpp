#include "tuner/tuner.hpp"

#include <fmt/format.h>

#include <climits>
#include <filesystem>
#include <future>

#include "heuristics/crossover.hpp"
#include "offload/dispatch/calibration.hpp"
#include "system/machine.hpp"
#include "tuner/host_rates.hpp"
#include "tuner/searches.hpp"
#include "tuning_db/fields.hpp"

namespace offblas {
namespace {

using nlohmann::json;

// The fractions of the time budget by which three stages must end: measuring the device, measuring
// the host, and all the searches.
constexpr double kRatesEnd = 0.6, kHostEnd = 0.75, kSearchesEnd = 0.92;

// The fractions of the search time still left that the search for multiply kernels and the search
// for int8 emulation kernels may use.
constexpr double kKernelsShareOfSearches = 0.75, kEmulationShareOfSearches = 0.4;

// The original kernel is restored if tuning has made whole calls more than this many times slower.
constexpr double kMaxLoss = 1.05;

// How far the final measurements may overrun the time budget.
constexpr Seconds kGrace = 6;

// Runs the stages of one tuning run in order, and collects their results.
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
    const Seconds total = budget.total();
    context_.save({{"source", "offblas tune " OFFBLAS_VERSION}});
    // The two measuring stages supply all rates of the cost model, so they may use up time that the
    // searches would otherwise get.
    run_stage("measuring the device", kRatesEnd * total + kGrace / 2, [&] { measure_device(); });
    run_stage("measuring the host", kHostEnd * total + kGrace / 2, [&] { measure_host(); });
    const Seconds searches_end = kSearchesEnd * total;
    // The deadline for a search that may use this fraction of the search time still left.
    const auto after = [&](double share) { return std::lerp(budget.spent(), searches_end, share); };
    if (const std::optional<Setup> native = emulated_setup())
      run_stage("searching int8 kernels", after(kEmulationShareOfSearches),
                [&] { search_emulation(context_, *native); });
    run_stage("searching kernels", after(kKernelsShareOfSearches), [&] { search_kernels(); });
    if (!request_.most_kernels)
      run_stage("searching the pipeline", searches_end, [&] { tune_pipeline(); });
    run_stage("timing before and after", total + kGrace, [&] { measure_gains(); });
    std::error_code ignored;
    if (!budget.is_interrupted())
      std::filesystem::remove_all(context_.target.scratch_cache(), ignored);
    return summary();
  }

 private:
  // Runs `work` until it returns or `deadline` passes, in seconds since the run began.
  void run_stage(const char* name, Seconds deadline, const std::function<void()>& work) try {
    context_.target.budget.set_deadline(deadline);
    context_.target.budget.check();
    context_.listener.stage_began(name);
    work();
  } catch (const OutOfTime&) {
    // The stage is cut short, but whatever it has stored so far stays valid.
  }

  // How many worker processes may compile kernels at once. Each runs a compiler on the host and
  // holds a context on the device, so each is allowed two cores and 2 GiB of device memory.
  int parallel_builds() const {
    return static_cast<int>(std::clamp<Index>(
        std::min<Index>(usable_cores() / 2, original_.info.memory_bytes >> 31), 1, 6));
  }

  // Measures each precision's present kernel, which gives the "before" figures of the result.
  void measure_device() {
    if (parallel_builds() >= std::ssize(searches_)) {
      // The destructors of the futures wait for the builds at the end of this block.
      std::vector<std::future<void>> builds;
      for (const KernelSearch& search : searches_)
        builds.push_back(std::async(std::launch::async, &KernelSearch::prebuild, &search));
    }
    for (KernelSearch& search : searches_) {
      search.begin();
      const auto first = search.best();
      result_.rows.push_back({search.precision(), search.first_case().product.text});
      if (first) result_.rows.back().before = {first->kernel, search.best_rate()};
    }
  }

  // Measures the host's memory copying and its BLAS, and stores both in the host's profile.
  void measure_host() {
    const std::string& folder = request_.settings.database.user;
    result_.files.push_back(store(folder, entry_for_this_host(), measure_copying()));
    if (host_.library == nullptr) return context_.listener.said("there is no host BLAS to measure");
    HostSpeed speed;
    try {
      context_.attempt("the host BLAS",
                       [&] { measure_host_blas(host_, context_.target.budget, speed); });
    } catch (const OutOfTime&) {
      // The GEMM and memory rates are measured first, and are worth storing even if time runs out
      // before the single routines have been measured.
    }
    if (!speed.is_measured) return;
    json fields;
    fields["host_blas"][speed.library][std::to_string(speed.threads)] = fields_of(speed);
    store(folder, entry_for_this_host(), fields);
    context_.listener.said(fmt::format("host: {} on {} threads, dgemm at {:.1f} GFLOP/s",
                                       speed.library, speed.threads,
                                       speed.flops_rate[index_of(Precision::f64)] / 1e9));
  }

  // How much another round of a kernel search is worth. A precision in which the device is so far
  // behind the host that it could never win gets only a tenth of the usual priority.
  double worth_of(const KernelSearch& search, const HostSpeed& host) const {
    const bool is_hopeless =
        search.best() && search.best_rate() < host.flops_rate[index_of(search.precision())] / 8;
    return search.priority() * (is_hopeless ? 0.1 : 1);
  }

  // Gives each round to the precision whose search is worth most relative to the time that it has
  // had.
  void search_kernels() {
    const int width = parallel_builds();
    const HostSpeed host =
        host_speed(stored_host_speeds(request_.settings), host_.name, host_.threads);
    // The unfinished searches, each with the time that it has had. A search that had no time to
    // begin has no row and no kernel to race against, and is left out.
    std::vector<std::pair<KernelSearch*, Seconds>> open;
    open.reserve(result_.rows.size());
    for (std::size_t i = 0; i < result_.rows.size(); ++i) open.emplace_back(&searches_[i], 1);
    const int most = request_.most_kernels.value_or(INT_MAX);
    while (!open.empty() && context_.candidates_tried < most) {
      const auto next = std::ranges::max_element(
          open, {}, [&](const auto& each) { return worth_of(*each.first, host) / each.second; });
      const Seconds start = now();
      const bool has_more =
          next->first->play_round(std::min(width, most - context_.candidates_tried));
      next->second += now() - start;
      if (!has_more) open.erase(next);
    }
  }

  // The setup beside which int8 kernels are searched: that of the first requested precision (d or
  // z) that the device would emulate. Nothing if it would emulate none.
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

  // Searches the transfer pipeline's parameters, with the precisions that have a working kernel.
  void tune_pipeline() {
    std::vector<KernelSearch*> working;
    for (KernelSearch& search : searches_) {
      if (search.best()) working.push_back(&search);
    }
    if (!working.empty()) search_pipeline(context_, working);
  }

  void measure_gains() {
    for (std::size_t i = 0; i < result_.rows.size(); ++i)
      measure_gain(searches_[i], result_.rows[i]);
    measure_panels();
  }

  // Measures and stores the time per column of a factorisation's panel. The profile has one such
  // figure for all precisions, which is measured in double if double is being tuned.
  void measure_panels() {
    std::optional<Setup> setup;
    for (const KernelSearch& search : searches_) {
      if (search.best() && (!setup || search.precision() == Precision::f64)) setup = search.best();
    }
    if (!setup) return;
    std::optional<Seconds> seconds;
    const TuningTarget& target = context_.target;
    context_.attempt("the factorisations", [&] {
      seconds = Benchmark(target, *setup)
                    .column_seconds(stored_state(original_.info, target.settings).profile,
                                    target.copy_threads);
    });
    if (seconds) context_.save({{"column_microseconds", rounded(*seconds * 1e6)}});
  }

  // Times a whole call before and after tuning for one precision, and stores the final calibration.
  void measure_gain(KernelSearch& search, TuningResult::Row& row) {
    const std::optional<Setup> setup = search.best();
    if (!setup) return;
    const TuningTarget& target = context_.target;
    json fields;
    const std::string name = fmt::format("{}: the last measurement", letter_of(row.precision));
    const std::string failure = context_.attempt_twice(name, [&] {
      std::optional<Benchmark> tuned;
      const auto start = [&] { return seconds_of([&] { tuned.emplace(target, *setup); }); };
      // The first start of a worker may have to compile the kernel, so the profile's start time is
      // taken from a second start.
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
        untuned.emplace(target,
                        Setup{row.precision, *row.before.kernel, original_.profile.pipeline});
      const Comparison comparison =
          time_whole_calls(has_changed ? *untuned : *tuned, *tuned, {&search.first_case(), 1},
                           has_changed ? 1 : INFINITY);
      row.after.whole_call = comparison.challenger;
      if (row.before.kernel)
        row.before.whole_call = has_changed ? comparison.incumbent : comparison.challenger;
    });
    // Each kernel that took the lead was allowed to be slightly slower on whole calls. If those
    // losses add up to too much, or the tuned kernel fails now, restore the original and measure
    // again.
    if (row.before.kernel && row.before.kernel != setup->kernel &&
        (!failure.empty() || row.after.whole_call > kMaxLoss * row.before.whole_call)) {
      search.promote(*row.before.kernel, row.before.flops_rate);
      return measure_gain(search, row);
    }
    if (!fields.is_null()) context_.save(fields);
  }

  // The order of the smallest square GEMM that would be offloaded with these device and host rates.
  std::optional<Index> crossover_of(DeviceState device, std::span<const HostSpeed> hosts,
                                    Precision precision) const {
    const State state = ready_state(device, host_speed(hosts, host_.name, host_.threads),
                                    context_.target.copy_threads);
    const auto sizes = offloaded_sizes(state, [&](Index n) {
      return make_case(precision, "gemm", {n, n, n}).task();
    });
    return sizes ? std::optional(sizes->smallest) : std::nullopt;
  }

  // Completes the result with the tuned kernels, and the crossover sizes before and after.
  TuningResult summary() {
    const DeviceState tuned = stored_state(original_.info, request_.settings);
    for (std::size_t i = 0; i < result_.rows.size(); ++i) {
      TuningResult::Row& row = result_.rows[i];
      const std::optional<Setup> setup = searches_[i].best();
      if (!setup) continue;
      row.after.kernel = setup->kernel;
      row.after.flops_rate =
          row.before.kernel == setup->kernel ? row.before.flops_rate : searches_[i].best_rate();
      row.before.crossover = crossover_of(original_, original_hosts_, row.precision);
      row.after.crossover =
          crossover_of(tuned, stored_host_speeds(request_.settings), row.precision);
    }
    result_.files.insert(result_.files.begin(), context_.file);
    result_.failures = context_.failures;
    result_.candidates_tried = context_.candidates_tried;
    return result_;
  }

  const TuningRequest& request_;
  TuningContext context_;
  const DeviceState original_;  // The device with its profile from before this run.
  const std::vector<HostSpeed> original_hosts_ = stored_host_speeds(request_.settings);
  const DefaultHost host_;
  // One search for each precision. Entry i of `result_.rows` belongs to entry i here, but only the
  // searches that had time to begin have a row.
  std::vector<KernelSearch> searches_;
  TuningResult result_;
};

}  // namespace

TuningResult tune(const TuningRequest& request, Budget& budget, TuningListener& listener) {
  require_folder(request.settings.database.user);
  const auto [index, device] = look_for_device(request.settings);
  listener.device_chosen(index, device);
  const int copy_threads = copy_thread_count(request.settings);
  const TuningTarget target{request.settings, index, device, copy_threads, budget};
  return Tuner(request, target, listener).run();
}

}  // namespace offblas
