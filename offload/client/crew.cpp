#include "offload/client/crew.hpp"

#include <fmt/format.h>

#include "heuristics/device_choice.hpp"
#include "offload/client/quiet_thread.hpp"
#include "problem/parts.hpp"
#include "settings/clock.hpp"

namespace offblas {
namespace {

// A device's share falls to the host after a fault, and some libraries allow one caller at a time.
class OneAtATime final : public HostBlas {
 public:
  explicit OneAtATime(const HostBlas& host) : HostBlas(nullptr, host.kind), host_(host) {}

  void run(const Problem& problem) const noexcept override {
    const std::lock_guard lock(mutex_);
    host_.run(problem);
  }

 private:
  const HostBlas& host_;
  mutable std::mutex mutex_;
};

}  // namespace

Crew::Crew(const Settings& settings, DeviceObserver& observer) : settings_(settings) {
  // Which devices are ready is a matter of timing, so a reproducible run keeps to one.
  const auto indices =
      settings.reproducible ? std::vector<std::size_t>() : devices_to_share_calls(settings);
  const int cores = usable_cores(settings.ranks);
  if (indices.size() < 2) {
    members_.emplace_back(settings, cores, 1, observer);
    return;
  }
  for (const std::size_t index : indices) {
    Settings own = settings;
    own.device = std::to_string(index);
    own.ranks = {};  // No other rank has this device.
    members_.emplace_back(std::move(own), cores, static_cast<int>(indices.size()), observer);
  }
}

Placement Crew::run(Job job, const HostBlas& host) {
  const bool may_share =
      job.size() == 1 && !settings_.reproducible &&
      (settings_.mode == Mode::device ? members_.size() > 1
                                      : job.front().flops() > kSmallestSharedFlops);
  if (may_share && part_and_rest(job.front(), 0.5)) {
    if (auto shared = plan(job.front(), host))
      return run_together(std::move(*shared), OneAtATime(host));
  }
  for (auto member = members_.begin();; ++member) {
    Placement placement = member->offloader.run(job, host, settings_.mode);
    const Reason reason = placement.decision.reason;
    const bool is_out = reason == Reason::no_device || reason == Reason::device_resting ||
                        reason == Reason::device_busy || reason == Reason::unsupported_precision;
    if (placement.solved || !is_out || member + 1 == members_.end()) return placement;
  }
}

std::optional<Crew::Plan> Crew::plan(const Problem& problem, const HostBlas& host) {
  const bool is_forced = settings_.mode == Mode::device;
  std::vector<std::optional<Offer>> offers;
  const Offer* best = nullptr;
  offers.reserve(members_.size());
  for (Member& member : members_) {
    // A further device is started only once an earlier one is at work.
    const auto& offer = offers.emplace_back(member.offloader.offer(problem, host, best != nullptr));
    if (offer && best == nullptr && offer->decision.reason == Reason::second_opinion) break;
    if (offer && (best == nullptr || offer->decision.on_device < best->decision.on_device))
      best = &*offer;
  }
  if (best == nullptr) return std::nullopt;
  const Seconds on_host = best->decision.on_host;
  const Seconds alone = std::min(on_host, best->decision.on_device);
  const std::vector<double> corrections = corrections_for(best->calls);

  const Partner absent = [](const Problem&) { return INFINITY; };
  std::vector<Partner> partners(offers.size() + 1, absent);
  double busy_cores = 0;
  for (std::size_t i = 0; i < offers.size(); ++i) {
    if (!offers[i] || !(is_forced || could_help(offers[i]->decision.on_device, alone))) continue;
    partners[i] = [&, i](const Problem& part) {
      return corrections[i] * offers[i]->device_time(part);
    };
    busy_cores += offers[i]->busy_cores();
  }
  // A part of a vector routine would not run as that routine.
  if (!is_forced && could_help(on_host, alone) && family_of(problem) != Family::vector) {
    // Shared calls cannot show that the host alone is faster than was thought.
    if (!best->state.corrections[index_of(Side::host)].was_seen) return std::nullopt;
    const double crowding = host_crowding(best->state.host.threads, best->state.cores, busy_cores);
    partners.back() = [&, crowding](const Problem& part) {
      return corrections.back() * crowding * on_host * part.flops() / problem.flops();
    };
  }
  Plan result{share_out(problem, partners), best->decision, best->calls};
  if (is_forced ? result.shares.empty() : !is_worth_sharing(result.shares, alone))
    return std::nullopt;
  result.decision.target = Target::device;
  result.decision.reason = Reason::shared;
  return result;
}

Placement Crew::run_together(Plan plan, const HostBlas& host) {
  const std::vector<Share>& shares = plan.shares;
  std::vector<Seconds> observed(shares.size());
  std::vector<std::thread> threads;
  threads.reserve(shares.size());
  std::atomic<bool> device_delivered = false;
  const auto run = [&](std::size_t i) {
    observed[i] = seconds_of([&] {
      if (run_share(shares[i], host)) device_delivered = true;
    });
  };
  std::atomic<int> raised_flags = 0;
  const auto run_beside = [&](std::size_t i) {
    {
      const ThreadStateGuard guard;
      run(i);
    }
    raised_flags |= std::fetestexcept(kReportedFlags);
  };
  ThreadStateGuard::keep_handlers_out();
  for (std::size_t i = 0; i + 1 < shares.size(); ++i) {
    try {
      threads.push_back(quiet_thread("offblas-share", [&run_beside, i] { run_beside(i); }));
    } catch (const std::exception&) {
      run(i);  // There is no thread to be had.
    }
  }
  run(shares.size() - 1);
  for (std::thread& thread : threads) thread.join();
  ThreadStateGuard::raise_in_caller(raised_flags);

  Placement placement{std::move(plan.decision), true, device_delivered};
  try {
    for (Member& member : members_)
      member.offloader.note_shared_time(plan.calls,
                                        *std::max_element(observed.begin(), observed.end()));
    const std::lock_guard lock(mutex_);
    auto& corrections =
        corrections_.try_emplace(plan.calls, members_.size() + 1, 1.0).first->second;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const auto& [partner, part, predicted] = shares[i];
      corrections[partner] *= std::clamp(observed[i] / predicted, 0.5, 2.0);
      if (!settings_.log.shows_calls()) continue;
      placement.shares +=
          fmt::format("; {}x{} on {} in {:.3f} ms", part.m(), part.n(),
                      partner == members_.size() ? "the host"
                      : members_.size() == 1     ? "the device"
                                                 : "device " + members_[partner].settings.device,
                      1e3 * observed[i]);
    }
  } catch (const std::bad_alloc&) {
    // Only the lesson is lost.
  }
  return placement;
}

// Returns whether a device delivered any of it.
bool Crew::run_share(const Share& share, const HostBlas& host) noexcept {
  try {
    if (share.partner < members_.size()) {
      const Placement placed =
          members_[share.partner].offloader.run({&share.part, 1}, host, Mode::device);
      if (placed.solved) return placed.device_delivered;
    }
  } catch (const std::bad_alloc&) {
    // Nothing of this part is written.
  }
  host.run(share.part);
  return false;
}

std::vector<double> Crew::corrections_for(const CallClass& calls) {
  const std::lock_guard lock(mutex_);
  const auto found = corrections_.find(calls);
  return found != corrections_.end() ? found->second : std::vector(members_.size() + 1, 1.0);
}

void Crew::disown() {
  for (Member& member : members_) member.offloader.disown();
}

}  // namespace offblas
