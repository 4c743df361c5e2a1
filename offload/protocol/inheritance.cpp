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

// The soft resource limits that a shared worker sets for itself, as far as the hard limits allow.
// The descriptor limit is ample for the largest number of clients. Core dumps are turned off,
// because a dump would contain every client's matrices.
constexpr std::array kWantedLimits{
    WantedLimit{.resource = RLIMIT_NOFILE, .soft = 4096},
    WantedLimit{.resource = RLIMIT_NPROC, .soft = RLIM_INFINITY},
    WantedLimit{.resource = RLIMIT_STACK, .soft = 8 << 20},
    WantedLimit{.resource = RLIMIT_CORE, .soft = 0},
};

// The resource limits that a shared worker keeps as inherited. A user who limits a program's memory
// or file sizes means those limits to apply to the program's worker too.
constexpr std::array kKeptLimits{RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_MEMLOCK};

rlimit limit_on(Resource resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit;
}

rlimit capped_by_hard_limit(const WantedLimit& wanted) {
  const rlim_t hard = limit_on(wanted.resource).rlim_max;
  return {.rlim_cur = std::min(wanted.soft, hard), .rlim_max = hard};
}

// Whether this thread has the scheduling policy SCHED_IDLE. Unlike the other policies, SCHED_IDLE
// takes a privilege to leave, so the worker cannot reset it.
bool is_in_idle_class() { return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_IDLE; }

}  // namespace

void reset_inherited_attributes() {
  for (const WantedLimit& wanted : kWantedLimits) {
    const rlimit limit = capped_by_hard_limit(wanted);
    setrlimit(wanted.resource, &limit);
  }
  if (const sched_param no_priority{}; !is_in_idle_class())
    sched_setscheduler(0, SCHED_OTHER, &no_priority);

  // Ask for affinity to every core. Linux narrows the mask to the cores of the control group, which
  // is the same for all clients of this worker.
  cpu_set_t all_cores;
  std::memset(&all_cores, 0xff, sizeof all_cores);
  sched_setaffinity(0, sizeof all_cores, &all_cores);

  // Reset the I/O priority and the NUMA memory policy. The C library has no wrappers for these
  // system calls, and older headers lack their constants.
  constexpr int kIoPriorityOfProcess = 1, kDefaultIoPriority = 0, kDefaultNumaPolicy = 0;
  syscall(SYS_ioprio_set, kIoPriorityOfProcess, 0, kDefaultIoPriority);
  syscall(SYS_set_mempolicy, kDefaultNumaPolicy, nullptr, 0UL);

  // Reset the timer slack, because a large slack would lengthen each of the short sleeps between
  // the worker's polls of the device.
  constexpr unsigned long kDefaultTimerSlackNanoseconds = 50'000;
  prctl(PR_SET_TIMERSLACK, kDefaultTimerSlackNanoseconds);
}

std::optional<std::string> unresettable_attributes() {
  // A worker cannot be shared under a limit on CPU time, since the work of all clients would count
  // against the limit, nor with too few file descriptors for several clients.
  if (limit_on(RLIMIT_CPU).rlim_cur != RLIM_INFINITY ||
      limit_on(RLIMIT_NOFILE).rlim_max < 2 * kReservedDescriptors)
    return std::nullopt;
  std::string text = std::to_string(getpriority(PRIO_PROCESS, 0));
  if (is_in_idle_class()) text += " idle";
  for (const Resource resource : kKeptLimits)
    text.append(" ").append(std::to_string(limit_on(resource).rlim_cur));
  for (const WantedLimit& wanted : kWantedLimits)
    text.append(" ").append(std::to_string(capped_by_hard_limit(wanted).rlim_cur));
  return text;
}

}  // namespace offblas
