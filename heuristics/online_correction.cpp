#include "heuristics/online_correction.hpp"

#include <bit>
#include <typeinfo>

namespace offblas {

CallClass class_of(const Task& task, const HostSpeed& host) {
  const Work largest = std::ranges::max(task.work(), {}, &Work::flops);
  const auto bits = [](Index size) {
    return static_cast<std::uint8_t>(std::bit_width(static_cast<std::uint64_t>(size)));
  };
  return {largest.precision,
          largest.family,
          {bits(largest.m), bits(largest.n), bits(largest.k), bits(largest.count)},
          host.threads,
          std::hash<std::string>{}(host.library),
          typeid(task).hash_code()};
}

// Memory bounds the vector routines and panels the factorisations, so neither speaks for the
// others.
std::size_t OnlineCorrection::trend_index(const CallClass& calls) {
  return 3 * index_of(calls.precision) + (calls.family > Family::vector    ? 2
                                          : calls.family == Family::vector ? 1
                                                                           : 0);
}

void OnlineCorrection::note(const CallClass& calls, Backend backend, Seconds modelled,
                            Seconds observed) {
  const std::size_t own = index_of(backend);
  const double expected = calls.is_shared ? INFINITY : corrections_for(calls)[own].factor;
  Record& record = records_[calls];
  Correction& correction = record.corrections[own];
  // A quick call is believed at once. A slow one may have met a page fault, and must be repeated.
  const double ratio = observed / modelled;
  // The first call after a change of back ends meets cold threads, so a close one earns a second.
  bool& earns_another = record.earned_another[own];
  earns_another =
      !earns_another && record.last_backend != backend && observed < 2 * record.last_seconds;
  correction = {std::min(ratio, correction.was_seen ? record.last_ratio[own] : expected), true,
                earns_another ? correction.time_since : 0};
  record.last_ratio[own] = ratio;
  record.last_backend = backend;
  record.last_seconds = observed;
  record.corrections[1 - own].time_since += observed;
  if (calls.is_shared) return;

  Trend& trend = trends_[trend_index(calls)][own];
  // A call that was suspended must not weigh on all others.
  const Seconds believed = modelled * std::min(ratio, 4 * expected);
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
    const Trend& trend = trends_[trend_index(calls)][backend];
    if (!corrections[backend].was_seen)
      corrections[backend].factor = trend.observed / trend.modelled;
  }
  return corrections;
}

}  // namespace offblas
