#include "offload/protocol/inheritance.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace offblas {
namespace {

using Resource = decltype(RLIMIT_AS);

struct WantedLimit {
  Resource resource;
  rlim_t soft;
};

// The worker sets these soft limits, as far as the hard ones allow.
constexpr std::array kWantedLimits{
    WantedLimit{.resource = RLIMIT_NOFILE, .soft = 4096},  // Ample for a full Board of clients.
    WantedLimit{.resource = RLIMIT_NPROC, .soft = RLIM_INFINITY},
    WantedLimit{.resource = RLIMIT_STACK, .soft = 8 << 20},
    WantedLimit{.resource = RLIMIT_CORE, .soft = 0},  // A dump would hold every client's matrices.
};

// A user who limits a program's memory or files means its worker too, so the worker keeps these.
constexpr std::array kKeptLimits{RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_MEMLOCK};

rlimit limit_on(Resource resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit;
}

rlimit within_reach(const WantedLimit& wanted) {
  const rlim_t hard = limit_on(wanted.resource).rlim_max;
  return {.rlim_cur = std::min(wanted.soft, hard), .rlim_max = hard};
}

// Unlike the other scheduling classes, this one takes a privilege to leave.
bool is_in_idle_class() { return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_IDLE; }

}  // namespace

void reset_inherited_attributes() {
  for (const WantedLimit& wanted : kWantedLimits) {
    const rlimit limit = within_reach(wanted);
    setrlimit(wanted.resource, &limit);
  }
  if (const sched_param no_priority{}; !is_in_idle_class())
    sched_setscheduler(0, SCHED_OTHER, &no_priority);

  // The kernel narrows this to the cores of the control group, which all clients have in common.
  cpu_set_t all_cores;
  std::memset(&all_cores, 0xff, sizeof all_cores);
  sched_setaffinity(0, sizeof all_cores, &all_cores);

  // The C library has no wrappers for these two, and older headers lack their constants.
  constexpr int kIoPriorityOfProcess = 1, kDefaultIoPriority = 0, kDefaultNumaPolicy = 0;
  syscall(SYS_ioprio_set, kIoPriorityOfProcess, 0, kDefaultIoPriority);
  syscall(SYS_set_mempolicy, kDefaultNumaPolicy, nullptr, 0UL);

  // The slack lengthens each of the naps between which the worker polls the device.
  constexpr unsigned long kDefaultTimerSlackNanoseconds = 50'000;
  prctl(PR_SET_TIMERSLACK, kDefaultTimerSlackNanoseconds);
}

std::optional<std::string> lasting_attributes() {
  // The work of all clients would count against a limit on CPU time.
  if (limit_on(RLIMIT_CPU).rlim_cur != RLIM_INFINITY ||
      limit_on(RLIMIT_NOFILE).rlim_max < 2 * kReservedDescriptors)
    return std::nullopt;
  std::string text = std::to_string(getpriority(PRIO_PROCESS, 0));
  if (is_in_idle_class()) text += " idle";
  for (const Resource resource : kKeptLimits)
    text.append(" ").append(std::to_string(limit_on(resource).rlim_cur));
  for (const WantedLimit& wanted : kWantedLimits)
    text.append(" ").append(std::to_string(within_reach(wanted).rlim_cur));
  return text;
}

}  // namespace offblas
