#include <fmt/format.h>

#include "tuner/searches.hpp"
#include "tuning_db/fields.hpp"

namespace offblas {
namespace {

// A change to the pipeline is kept if it brings the time of whole calls below kWinningRatio of the
// old time in the leading precision, and below kTolerableRatio in every other.
constexpr double kWinningRatio = 0.96;
constexpr double kTolerableRatio = 1.02;

// The largest size tried for the pinned ring buffers that carry transfers. Larger ones would add
// more to a program's memory than they gain in speed.
constexpr Index kLargestTunedRing = Index{32} << 20;

// A change of one pipeline parameter: its description for the user, and all parameters after it.
struct Step {
  std::string name;
  PipelineParameters to;
};

// All valid changes of a single parameter of `from`, upwards and then downwards.
std::vector<Step> steps_from(const PipelineParameters& from, const TuningTarget& target) {
  const int copy_threads = target.copy_threads;
  std::vector<Step> steps;
  if (target.device.info.shares_host_memory) {
    steps.push_back({fmt::format("pipeline: direct {}", !from.is_direct), from});
    steps.back().to.is_direct = !from.is_direct;
  }
  for (const bool grows : {true, false}) {
    // Adds the step that multiplies or divides `field` by `factor`, if the value stays between
    // `least` and `most`, and a ring buffer still holds two transfers. `name` is the field's JSON
    // key.
    const auto add = [&]<class Number>(const char* name, Number PipelineParameters::*field,
                                       Number least, Number most, Number factor) {
      PipelineParameters to = from;
      to.*field = grows ? from.*field * factor : from.*field / factor;
      if (to.*field < least || to.*field > most ||
          2 * std::max(to.chunk_bytes, to.transfer_bytes) > to.ring_bytes)
        return;
      steps.push_back(
          {fmt::format("pipeline: {} {}", name, tunable_fields_of(to)[name].dump()), to});
    };
    constexpr Index kKiB = 1024;
    add("compute_queues", &PipelineParameters::compute_queues, 1, 8,
        grows && from.compute_queues == 1 ? 4 : 2);
    add("spin_microseconds", &PipelineParameters::spin_microseconds, 10, 2000, 5);
    add("piece_kib", &PipelineParameters::chunk_bytes, 32 * kKiB, 4096 * kKiB, Index{2});
    add("transfer_kib", &PipelineParameters::transfer_bytes, 256 * kKiB, 16384 * kKiB, Index{2});
    add("run_bytes", &PipelineParameters::run_bytes, kKiB, 16 * kKiB, Index{2});
    add("ring_mib", &PipelineParameters::ring_bytes, 4096 * kKiB, kLargestTunedRing, Index{2});
    const int used = std::min(copy_threads, from.max_copy_threads);
    PipelineParameters to = from;
    to.max_copy_threads = grows ? std::min({copy_threads, 64, used * 3 / 2 + 1}) : used * 2 / 3;
    if (to.max_copy_threads != used && to.max_copy_threads > 0)
      steps.push_back({fmt::format("pipeline: most_lanes {}", to.max_copy_threads), to});
  }
  return steps;
}

// Times whole calls with and without a change to the pipeline, each in a new worker process.
// Returns the new time over the old, so a result below 1 is a gain.
double race(const TuningTarget& target, const KernelSearch& search, const Step& step,
            double hoped_ratio) {
  Setup setup = search.best().value();
  Benchmark incumbent(target, setup);
  setup.pipeline = step.to;
  Benchmark challenger(target, setup);
  return time_whole_calls(incumbent, challenger, with_smaller(search.cases()), hoped_ratio).ratio();
}

}  // namespace

void search_pipeline(TuningContext& context, std::span<KernelSearch* const> searches) {
  const TuningTarget& target = context.target;
  PipelineParameters& current = context.target.device.profile.pipeline;
  const std::string chapter =
      fmt::format("pipeline, {} lanes, {}", target.copy_threads, searches[0]->chapter());
  const auto key_of = [](const Step& step) { return tunable_fields_of(step.to).dump(); };
  for (;;) {
    const std::vector<Step> steps = steps_from(current, target);
    const auto step = std::ranges::find_if(
        steps, [&](const Step& each) { return !context.journal[chapter].contains(key_of(each)); });
    if (step == steps.end()) return;
    double ratio = 1;
    bool wins = false;
    const std::string failure = context.attempt(step->name, [&] {
      // A win must be repeated with new worker processes, since times vary with the memory and
      // cores that a process happens to get.
      ratio = race(target, *searches[0], *step, INFINITY);
      if (ratio < kWinningRatio) ratio = race(target, *searches[0], *step, INFINITY);
      wins = ratio < kWinningRatio &&
             std::all_of(searches.begin() + 1, searches.end(), [&](const KernelSearch* other) {
               return race(target, *other, *step, 1) < kTolerableRatio;
             });
    });
    ++context.candidates_tried;
    context.journal.record(chapter, key_of(*step), {std::nullopt, 1 / ratio, failure});
    if (!wins) continue;
    // Mark the old parameters as tried, so that the search does not step back to them.
    context.journal.record(chapter, key_of({"", current}), {std::nullopt, 1});
    current = step->to;
    context.save({{"pipeline", tunable_fields_of(current)}});
    context.listener.said(fmt::format("{} saves {:.0f}%", step->name, 100 * (1 - ratio)));
  }
}

}  // namespace offblas
