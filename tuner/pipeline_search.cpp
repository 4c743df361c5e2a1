#include "tuner/pipeline_search.hpp"

#include <fmt/format.h>

#include "tuning_db/fields.hpp"

namespace offblas {
namespace {

constexpr double kWinningRatio = 0.96;
constexpr double kTolerableRatio = 1.02;

// Larger rings would add more to a program's memory than they gain.
constexpr Index kLargestTunedRing = Index{32} << 20;

struct Step {
  std::string name;
  PipelineParameters to;
};

std::vector<Step> steps_from(const PipelineParameters& from, const TuningTarget& target) {
  const int copy_threads = target.copy_threads;
  std::vector<Step> steps;
  if (target.device.info.shares_host_memory) {
    steps.push_back({fmt::format("pipeline: direct {}", !from.is_direct), from});
    steps.back().to.is_direct = !from.is_direct;
  }
  for (const bool grows : {true, false}) {
    const auto add = [&]<class Number>(const char* name, Number PipelineParameters::*field,
                                       Number least, Number most, Number factor) {
      PipelineParameters to = from;
      to.*field = grows ? from.*field * factor : from.*field / factor;
      if (to.*field < least || to.*field > most ||
          2 * std::max(to.chunk_bytes, to.transfer_bytes) > to.ring_bytes)
        return;
      steps.push_back({fmt::format("pipeline: {} {}", name, speed_fields_of(to)[name].dump()), to});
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

// Above one if the step is slower.
double race(const TuningTarget& target, const KernelSearch& search, const Step& step,
            double hoped) {
  Setup setup = search.best().value();
  Benchmark incumbent(target, setup, false);
  setup.pipeline = step.to;
  Benchmark challenger(target, setup, false);
  return time_whole_calls(incumbent, challenger, with_smaller(search.cases()), hoped).ratio();
}

}  // namespace

void search_pipeline(TuningContext& context, std::span<KernelSearch* const> searches) {
  const TuningTarget& target = context.target;
  PipelineParameters& current = context.target.device.profile.pipeline;
  const std::string chapter =
      fmt::format("pipeline, {} lanes, {}", target.copy_threads, searches[0]->chapter());
  const auto key_of = [](const Step& step) { return speed_fields_of(step.to).dump(); };
  for (;;) {
    const std::vector<Step> steps = steps_from(current, target);
    const auto step = std::find_if(steps.begin(), steps.end(), [&](const Step& each) {
      return !context.journal[chapter].contains(key_of(each));
    });
    if (step == steps.end()) return;
    double ratio = 1;
    bool wins = false;
    const std::string failure = context.attempt(step->name, [&] {
      // With fresh workers the second time, since each has its own luck with memory and cores.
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
    context.journal.record(chapter, key_of({"", current}), {std::nullopt, 1});
    current = step->to;
    context.keep({{"pipeline", speed_fields_of(current)}});
    context.listener.said(fmt::format("{} saves {:.0f}%", step->name, 100 * (1 - ratio)));
  }
}

}  // namespace offblas
