#include <fmt/format.h>

#include <future>

#include "offload/dispatch/calibration.hpp"
#include "tuner/kernel_space.hpp"
#include "tuner/searches.hpp"
#include "tuning_db/fields.hpp"

namespace offblas {
namespace {

// A kernel must be this many times faster than another to count as faster. Less is timing noise.
constexpr double kMinGain = 1.02;
constexpr std::size_t kLeadersClimbed = 3;     // How many of the best have their neighbours tried.
constexpr std::size_t kLongestKernelList = 4;  // The most variants stored for one precision.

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

double KernelSearch::priority() const {
  // A complex multiply is the real kernel on another packed layout, so the complex precisions
  // inherit most of what the real searches find, and need less time of their own.
  return (is_complex(precision_) ? 0.4 : 1) / (1 + fruitless_rounds_);
}

void KernelSearch::prebuild() const try {
  const auto& listed = context_.target.device.profile.precisions[index_of(precision_)].kernels;
  if (!listed.empty()) const Benchmark builder(context_.target, setup_with(listed.front()));
} catch (const std::exception&) {
  // The failure is ignored here, since `begin` builds the same kernel again and reports it.
}

void KernelSearch::begin() {
  DeviceState& device = context_.target.device;
  const std::vector<KernelParameters> listed =
      device.profile.precisions[index_of(precision_)].kernels;
  const auto size_cases = [&](const DeviceState& known) {
    sized_for_rate_ = known.units(precision_).total_rate();
    first_cases_ = cases_ = timing_cases(shapes_, precision_, sized_for_rate_, known.limits);
  };
  size_cases(device);
  for (const KernelParameters& kernel : listed) {
    nlohmann::json rates;
    double rate = 0;
    const std::string failure = context_.attempt_twice(label(kernel), [&] {
      Benchmark benchmark(context_.target, setup_with(kernel));
      benchmark.check_awkward_sizes();
      rates = calibrate(benchmark.session(), precision_, Host::idle);
      size_cases(benchmark.session().state());
      rate = benchmark.kernel_rate(cases_);
    });
    // A failure stays out of the journal: its cause may be temporary, so the search may try again.
    if (!failure.empty()) continue;
    context_.journal.record(chapter_, describe(kernel), {kernel, rate});
    context_.save(rates);
    promote(kernel, rate);
    return;
  }
}

void KernelSearch::promote(const KernelParameters& kernel, double rate) {
  DeviceState& device = context_.target.device;
  PrecisionProfile& profile = device.profile.precisions[index_of(precision_)];
  // Another tuning process may have stored a better kernel meanwhile. Only a kernel that has won a
  // race in this run may displace that one, and the baseline from `begin` may not.
  const auto latest = stored_state(device.info, context_.target.settings)
                          .profile.precisions[index_of(precision_)]
                          .kernels;
  const bool is_outdated = !best_ && latest != profile.kernels;
  profile.kernels = latest;
  // The other variants stay in the list as fallbacks. The last is the simplest and the most likely
  // to work, so a list that is too long loses the one before it.
  std::erase(profile.kernels, kernel);
  profile.kernels.insert(profile.kernels.begin(), kernel);
  while (profile.kernels.size() > kLongestKernelList)
    profile.kernels.erase(profile.kernels.end() - 2);
  nlohmann::json fields;
  for (const KernelParameters& each : profile.kernels) fields["kernels"].push_back(fields_of(each));
  // The cost model needs the rate of large square products, so a rate measured on the user's own
  // shapes is not stored.
  if (shapes_.empty()) {
    profile.flops_per_compute_unit = rate / static_cast<double>(device.info.compute_units);
    fields["gflops_per_compute_unit"] = rounded(profile.flops_per_compute_unit / 1e9);
  }
  if (!is_outdated) context_.save({{"precisions", {{std::string{letter_of(precision_)}, fields}}}});
  context_.listener.said(fmt::format("{} leads with {:.1f} GFLOP/s", label(kernel), rate / 1e9));
  best_ = kernel;
  best_rate_ = rate;
  challenged_.insert(describe(kernel));
}

// The variants that the journal records as working, fastest first.
std::vector<KernelParameters> KernelSearch::ranking() const {
  std::multimap<double, KernelParameters, std::greater<>> by_score;
  for (const auto& [name, finding] : context_.journal[chapter_]) {
    if (finding.kernel && finding.failure.empty()) by_score.emplace(finding.score, *finding.kernel);
  }
  std::vector<KernelParameters> kernels;
  for (const auto& [score, kernel] : by_score) kernels.push_back(kernel);
  return kernels;
}

// Up to `width` untried variants that fit the device. The other precisions' best kernels come
// first, then the starting point of each kernel design, then the neighbours of the fastest so far.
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
  // While no variant has worked, explore the neighbours of the starting points instead.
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
      return std::make_unique<Benchmark>(context_.target, setup, KernelStatus::candidate);
    }));
  }
  // Wait for all builds before timing any kernel, since a running compiler would disturb the
  // timing.
  for (const auto& build : builds) build.wait();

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

  // Race every variant whose recorded rate beats the best. That includes any that an earlier,
  // interrupted run had timed but not yet raced.
  ++fruitless_rounds_;
  for (const KernelParameters& kernel : ranking()) {
    const std::string name = describe(kernel);
    if (context_.journal[chapter_].at(name).score <= kMinGain * best_rate_) break;
    if (!challenged_.insert(name).second) continue;
    if (challenge(kernel, std::move(promising[name]))) fruitless_rounds_ = 0;
  }
  return !candidates.empty();
}

// Races `kernel` against the best so far, and promotes it if it wins. To win, it must be clearly
// faster on the device, give correct results, and not slow whole calls down. `benchmark` is the
// kernel's running worker, or null if a new one must be started.
bool KernelSearch::challenge(const KernelParameters& kernel, std::unique_ptr<Benchmark> benchmark) {
  const TuningTarget& target = context_.target;
  std::optional<Benchmark> incumbent;
  double to_beat = 0;
  if (best_) {
    const std::string failure = context_.attempt_twice(label(*best_), [&] {
      to_beat = incumbent.emplace(target, setup_with(*best_)).kernel_rate(cases_);
    });
    if (!failure.empty()) return false;  // The best kernel could not be timed, so it stays.
    best_rate_ = to_beat;
  }
  const auto start_challenger = [&] {
    return std::make_unique<Benchmark>(target, setup_with(kernel), KernelStatus::candidate);
  };
  double rate = 0;
  bool wins = false;
  const std::string failure = context_.attempt(label(kernel), [&] {
    if (!benchmark) benchmark = start_challenger();
    rate = benchmark->kernel_rate(cases_);
    if (incumbent) to_beat = std::max(to_beat, incumbent->kernel_rate(cases_));
    if (rate <= kMinGain * to_beat) return;
    benchmark->check_awkward_sizes();
    const auto keeps_up = [&] {
      return time_whole_calls(*incumbent, *benchmark, with_smaller(cases_), 1).ratio() < kMinGain;
    };
    wins = !incumbent || keeps_up();
    if (wins) return;
    // Whole-call times vary with the memory and cores that a worker process happens to get, so the
    // challenger gets a second chance in a new worker.
    benchmark = start_challenger();
    wins = keeps_up();
  });
  context_.journal.record(chapter_, describe(kernel), {kernel, rate, failure});
  if (!wins) return false;
  promote(kernel, rate);
  // Products that were sized for a slow kernel are too short to tell fast kernels apart, so enlarge
  // them once the rate has doubled.
  if (rate > 2 * sized_for_rate_) {
    sized_for_rate_ = rate;
    cases_ = timing_cases(shapes_, precision_, rate, target.device.limits);
    context_.attempt(label(kernel), [&] { best_rate_ = benchmark->kernel_rate(cases_); });
    context_.journal.record(chapter_, describe(kernel), {kernel, best_rate_});
  }
  return true;
}

}  // namespace offblas
