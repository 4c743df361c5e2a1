#include "tuner/kernel_search.hpp"

#include <fmt/format.h>

#include <future>

#include "offload/dispatch/calibration.hpp"
#include "tuner/kernel_space.hpp"
#include "tuning_db/fields.hpp"

namespace offblas {
namespace {

// Less than this is noise.
constexpr double kMinGain = 1.02;
constexpr std::size_t kLeadersClimbed = 3;
constexpr std::size_t kLongestKernelList = 4;

}  // namespace

KernelSearch::KernelSearch(TuningContext& context, Precision precision, Shapes shapes)
    : context_(context),
      precision_(precision),
      shapes_(std::move(shapes)),
      chapter_{letter_of(precision)} {
  for (const WeightedShape& shape : shapes_)
    chapter_ += fmt::format(" {}", fmt::join(shape.sizes, "x"));
}

Setup KernelSearch::setup_with(const KernelParameters& kernel) const {
  return {precision_, kernel, context_.target.device.profile.pipeline};
}

std::string KernelSearch::label(const KernelParameters& kernel) const {
  return fmt::format("{}: {}", letter_of(precision_), describe(kernel));
}

std::optional<Setup> KernelSearch::best() const {
  return best_ ? std::optional(setup_with(*best_)) : std::nullopt;
}

double KernelSearch::promise() const {
  // Complex kernels are real ones in another layout, so they inherit most of what is found.
  return (is_complex(precision_) ? 0.4 : 1) / (1 + barren_rounds_);
}

void KernelSearch::fill_cache() const try {
  const auto& listed = context_.target.device.profile.precisions[index_of(precision_)].kernels;
  if (!listed.empty()) const Benchmark builder(context_.target, setup_with(listed.front()), false);
} catch (const std::exception&) {
  // `begin` will meet it again.
}

void KernelSearch::begin() {
  DeviceState& device = context_.target.device;
  const std::vector<KernelParameters> listed =
      device.profile.precisions[index_of(precision_)].kernels;
  const auto size_cases = [&](const DeviceState& known) {
    sized_for_rate_ = known.profile.precisions[index_of(precision_)].flops_per_compute_unit *
                      static_cast<double>(known.info.compute_units);
    first_cases_ = cases_ = timing_cases(shapes_, precision_, sized_for_rate_, known.limits);
  };
  size_cases(device);
  for (const KernelParameters& kernel : listed) {
    nlohmann::json rates;
    double rate = 0;
    const std::string failure = context_.attempt_twice(label(kernel), [&] {
      Benchmark benchmark(context_.target, setup_with(kernel), false);
      benchmark.check_awkward_sizes();
      rates = calibrate(benchmark.session(), precision_, Host::idle);
      size_cases(benchmark.session().state());
      rate = benchmark.kernel_rate(cases_);
    });
    if (!failure.empty()) continue;  // The cause may pass, so the search can try it again.
    context_.journal.record(chapter_, describe(kernel), {kernel, rate});
    context_.keep(rates);
    promote(kernel, rate);
    return;
  }
}

void KernelSearch::promote(const KernelParameters& kernel, double rate) {
  DeviceState& device = context_.target.device;
  PrecisionProfile& profile = device.profile.precisions[index_of(precision_)];
  // Another tuner may have stored a winner meanwhile. Only a winner of ours may displace it.
  const auto latest = stored_state(device.info, context_.target.settings)
                          .profile.precisions[index_of(precision_)]
                          .kernels;
  const bool is_outdated = !best_ && latest != profile.kernels;
  profile.kernels = latest;
  // The others stay as stand-ins, above all the last, which is the simplest.
  std::erase(profile.kernels, kernel);
  profile.kernels.insert(profile.kernels.begin(), kernel);
  while (profile.kernels.size() > kLongestKernelList)
    profile.kernels.erase(profile.kernels.end() - 2);
  nlohmann::json fields;
  for (const KernelParameters& each : profile.kernels) fields["kernels"].push_back(fields_of(each));
  // The model wants the rate on squares.
  if (shapes_.empty()) {
    profile.flops_per_compute_unit = rate / static_cast<double>(device.info.compute_units);
    fields["gflops_per_compute_unit"] = rounded(profile.flops_per_compute_unit / 1e9);
  }
  if (!is_outdated) context_.keep({{"precisions", {{std::string{letter_of(precision_)}, fields}}}});
  context_.listener.said(fmt::format("{} leads with {:.1f} GFLOP/s", label(kernel), rate / 1e9));
  best_ = kernel;
  best_rate_ = rate;
  challenged_.insert(describe(kernel));
}

std::vector<KernelParameters> KernelSearch::ranking() const {
  std::multimap<double, KernelParameters, std::greater<>> by_score;
  for (const auto& [name, finding] : context_.journal[chapter_]) {
    if (finding.kernel && finding.failure.empty()) by_score.emplace(finding.score, *finding.kernel);
  }
  std::vector<KernelParameters> kernels;
  for (const auto& [score, kernel] : by_score) kernels.push_back(kernel);
  return kernels;
}

std::vector<KernelParameters> KernelSearch::next_candidates(std::size_t width) const {
  const DeviceState& device = context_.target.device;
  std::vector<KernelParameters> chosen;
  const auto consider = [&](const std::vector<KernelParameters>& kernels) {
    for (const KernelParameters& kernel : kernels) {
      const bool is_new = !context_.journal[chapter_].contains(describe(kernel)) &&
                          std::count(chosen.begin(), chosen.end(), kernel) == 0;
      if (chosen.size() < width && is_new && fits(kernel, precision_, device.info))
        chosen.push_back(kernel);
    }
  };
  for (const PrecisionProfile& other : device.profile.precisions) {
    if (!other.kernels.empty()) consider({other.kernels.front()});
  }
  consider(archetypes(device.info));
  const std::vector<KernelParameters> leaders = ranking();
  for (std::size_t i = 0; i < std::min(leaders.size(), kLeadersClimbed); ++i)
    consider(neighbours(leaders[i]));
  // Nothing has worked yet, so there is nothing better to climb from.
  if (leaders.empty()) {
    for (const KernelParameters& kernel : archetypes(device.info)) consider(neighbours(kernel));
  }
  return chosen;
}

bool KernelSearch::play_round(std::size_t width) {
  const std::vector<KernelParameters> candidates = next_candidates(width);
  std::vector<std::future<std::unique_ptr<Benchmark>>> builds;
  builds.reserve(candidates.size());
  for (const KernelParameters& kernel : candidates) {
    builds.push_back(std::async(std::launch::async, [this, setup = setup_with(kernel)] {
      return std::make_unique<Benchmark>(context_.target, setup, true);
    }));
  }
  for (const auto& build : builds) build.wait();  // A compiler at work would disturb the timing.

  std::map<std::string, std::unique_ptr<Benchmark>> promising;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const KernelParameters& kernel = candidates[i];
    double rate = 0;
    const std::string failure = context_.attempt(label(kernel), [&] {
      auto benchmark = builds[i].get();
      rate = benchmark->kernel_rate(cases_);
      if (rate > kMinGain * best_rate_) promising[describe(kernel)] = std::move(benchmark);
    });
    ++context_.candidates_tried;
    context_.journal.record(chapter_, describe(kernel), {kernel, rate, failure});
  }

  // The journal may also hold a leader that an interrupted run had no time to challenge with.
  ++barren_rounds_;
  for (const KernelParameters& kernel : ranking()) {
    const std::string name = describe(kernel);
    if (context_.journal[chapter_].at(name).score <= kMinGain * best_rate_) break;
    if (!challenged_.insert(name).second) continue;
    if (challenge(kernel, std::move(promising[name]))) barren_rounds_ = 0;
  }
  return !candidates.empty();
}

bool KernelSearch::challenge(const KernelParameters& kernel, std::unique_ptr<Benchmark> benchmark) {
  const TuningTarget& target = context_.target;
  std::optional<Benchmark> incumbent;
  double to_beat = 0;
  if (best_) {
    const std::string failure = context_.attempt_twice(label(*best_), [&] {
      to_beat = incumbent.emplace(target, setup_with(*best_), false).kernel_rate(cases_);
    });
    if (!failure.empty()) return false;  // Without a fair race, nothing changes.
    best_rate_ = to_beat;
  }
  double rate = 0;
  bool wins = false;
  const std::string failure = context_.attempt(label(kernel), [&] {
    if (!benchmark) benchmark = std::make_unique<Benchmark>(target, setup_with(kernel), true);
    rate = benchmark->kernel_rate(cases_);
    if (incumbent) to_beat = std::max(to_beat, incumbent->kernel_rate(cases_));
    if (rate <= kMinGain * to_beat) return;
    benchmark->check_awkward_sizes();
    const auto keeps_up = [&] {
      return time_whole_calls(*incumbent, *benchmark, with_smaller(cases_), 1).ratio() < kMinGain;
    };
    wins = !incumbent || keeps_up();
    if (wins) return;
    // Each worker has its own luck with memory and cores.
    benchmark = std::make_unique<Benchmark>(target, setup_with(kernel), true);
    wins = keeps_up();
  });
  context_.journal.record(chapter_, describe(kernel), {kernel, rate, failure});
  if (!wins) return false;
  promote(kernel, rate);
  // Cases that suited a slow kernel are too small to tell fast ones apart.
  if (rate > 2 * sized_for_rate_) {
    sized_for_rate_ = rate;
    cases_ = timing_cases(shapes_, precision_, rate, target.device.limits);
    context_.attempt(label(kernel), [&] { best_rate_ = benchmark->kernel_rate(cases_); });
    context_.journal.record(chapter_, describe(kernel), {kernel, best_rate_});
  }
  return true;
}

}  // namespace offblas
