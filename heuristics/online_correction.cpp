#include "heuristics/online_correction.hpp"

#include <bit>
#include <typeinfo>

namespace offblas {

CallClass class_of(const Task& task, const HostSpeed& host) {
  const Work largest = std::ranges::max(task.work(), {}, &Work::flops);
  const auto bits = [](Index size) {
    return static_cast<std::uint8_t>(std::bit_width(static_cast<std::uint64_t>(size)));
  };
  return {.precision = largest.precision,
          .family = largest.family,
          .size_bits = {bits(largest.m), bits(largest.n), bits(largest.k), bits(largest.count)},
          .threads = host.threads,
          .library = std::hash<std::string>{}(host.library),
          .routine = task.kind(),
          .is_lapack = task.is_lapack()};
}

// There are three groups of trends: level 3 BLAS, level 2 BLAS and LAPACK. Level 2 is bound by
// memory and LAPACK by its panels, so the model's error in one group says little about the others.
// A LAPACK routine counts as such even if its largest step is a matrix product.
//
// A device has separate units for each precision, and so a trend for each. The host has one trend
// for all, since the error there comes from its clock and its threads.
std::size_t OnlineCorrection::trend_index(const CallClass& calls, std::size_t backend) {
  const std::size_t group = calls.family == Family::vector ? 1 : calls.is_lapack ? 2 : 0;
  return group + (backend == index_of(Backend::host) ? 0 : 3 * (1 + index_of(calls.precision)));
}

void OnlineCorrection::note(const CallClass& calls, Backend backend, Seconds modelled,
                            Seconds observed) {
  const std::size_t own = index_of(backend);
  const double expected = calls.is_shared ? INFINITY : corrections_for(calls)[own].factor;
  Record& record = records_[calls];
  Correction& correction = record.corrections[own];
  const double ratio = observed / modelled;
  // The first call after a change of back ends is slowed by cold threads. If it still took less
  // than twice as long as the call before, `time_since` is kept, which earns this back end a second
  // try.
  bool& earns_another = record.earned_another[own];
  earns_another =
      !earns_another && record.last_backend != backend && observed < 2 * record.last_seconds;
  // A faster call lowers the factor at once. A slower one may have met page faults, so it takes two
  // in a row to raise the factor.
  correction = {.factor = std::min(ratio, correction.was_seen ? record.last_ratio[own] : expected),
                .was_seen = true,
                .time_since = earns_another ? correction.time_since : 0};
  record.last_ratio[own] = ratio;
  record.last_backend = backend;
  record.last_seconds = observed;
  record.corrections[1 - own].time_since += observed;
  if (calls.is_shared) return;

  Trend& trend = trends_[trend_index(calls, own)];
  // Count at most twice the expected time, so that a call whose threads had to wait for cores does
  // not distort the predictions for all other classes.
  const Seconds believed = modelled * std::min(ratio, 2 * expected);
  // The sums decay by a factor of e for each half second of calls.
  const double kept = std::exp(-believed / 0.5);
  trend = {kept * trend.modelled + modelled, kept * trend.observed + believed};
}

void OnlineCorrection::note_shared(const CallClass& calls, Seconds observed) {
  for (Correction& correction : records_[calls].corrections) correction.time_since += observed;
}

Corrections OnlineCorrection::corrections_for(const CallClass& calls) const {
  const auto found = records_.find(calls);
  Corrections corrections = found != records_.end() ? found->second.corrections : Corrections{};
  for (std::size_t backend = 0; backend < corrections.size(); ++backend) {
    const Trend& trend = trends_[trend_index(calls, backend)];
    if (!corrections[backend].was_seen)
      corrections[backend].factor = trend.observed / trend.modelled;
    corrections[backend].has_trend = trend.observed > 2 * Trend{}.observed;
  }
  return corrections;
}

}  // namespace offblas
