#pragma once

#include <deque>

#include "heuristics/sharing.hpp"
#include "offload/client/offloader.hpp"

namespace offblas {

// A process's devices and its host. A call that they would finish sooner together is shared out by
// their speed; any other is placed by the first device that is free. Any thread may call.
class Crew {
 public:
  Crew(const Settings& settings, DeviceObserver& observer);

  // Throws only for lack of memory, and only before anything is written.
  Placement run(Job job, const HostBlas& host);

  // What the first device would decide, for a call that must be taken apart before it can be run.
  Placement foresee(const Problem& problem, const HostBlas& host) {
    return members_.front().offloader.foresee(problem, host);
  }

  void note_host_time(const HostForecast& forecast, Seconds observed) noexcept {
    for (Member& member : members_) member.offloader.note_host_time(forecast, observed);
  }

  // In a forked child, which must never use or destroy this object.
  void disown();

 private:
  struct Member {
    Member(Settings own, int cores, int devices, DeviceObserver& observer)
        : settings(std::move(own)), offloader(settings, cores, devices, observer) {}

    const Settings settings;
    Offloader offloader;
  };

  // Partners are numbered as the members, and the host comes last.
  struct Plan {
    std::vector<Share> shares;
    Decision decision;
    CallClass calls;
  };

  std::optional<Plan> plan(const Problem& problem, const HostBlas& host);
  Placement run_together(Plan plan, const HostBlas& host);
  bool run_share(const Share& share, const HostBlas& host) noexcept;
  std::vector<double> corrections_for(const CallClass& calls);

  const Settings& settings_;
  std::deque<Member> members_;
  std::mutex mutex_;
  std::map<CallClass, std::vector<double>> corrections_;  // By partner, from earlier shared calls.
};

}  // namespace offblas
