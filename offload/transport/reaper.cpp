#include "offload/transport/reaper.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "system/files.hpp"

namespace offblas {
namespace {

constexpr std::size_t kStackBytes = 256 << 10;

// It lies at the foot of the helper's stack.
struct Reaper {
  const std::function<int()>* spawn;
  pid_t parent;
  std::atomic<int> is_spawning = 1;  // The kernel clears it too, if the helper dies.
  int result = ECHILD;
  pid_t id = 0;
  Reaper* next = nullptr;
};

constinit std::atomic<Reaper*> reapers = nullptr;

// The C library's way would set errno, which belongs to a thread of the program.
[[gnu::always_inline]] inline long bare_syscall(long number, long first, long second = 0,
                                                long third = 0) {
#if defined(__x86_64__)
  register long fourth asm("r10") = 0;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(fourth)
               : "rcx", "r11", "memory");
  return number;
#else
  register long x8 asm("x8") = number, x0 asm("x0") = first, x1 asm("x1") = second,
                   x2 asm("x2") = third, x3 asm("x3") = 0;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#endif
}

// An exec would make it an ordinary child, so it stays in the library's code.
[[gnu::no_sanitize("address", "thread")]] int run_reaper(void* argument) {
  Reaper& reaper = *static_cast<Reaper*>(argument);
  prctl(PR_SET_NAME, "offblas-reaper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  setpgid(0, 0);
  signal(SIGCHLD, SIG_DFL);
  reaper.result = (*reaper.spawn)();
  close_from(0);
  static_cast<void>(chdir("/") != 0);
  reaper.is_spawning = 0;
  bare_syscall(SYS_futex, reinterpret_cast<long>(&reaper.is_spawning), FUTEX_WAKE, 1);
  while (bare_syscall(SYS_wait4, -1, 0, __WALL) != -ECHILD) {
  }
  for (;;) bare_syscall(SYS_exit, 0);
}

void remember(Reaper* reaper) {
  reaper->next = reapers;
  while (!reapers.compare_exchange_weak(reaper->next, reaper)) {
  }
}

void collect_finished_reapers() {
  for (Reaper* reaper = reapers.exchange(nullptr); reaper != nullptr;) {
    Reaper* next = reaper->next;
    if (reaper->parent == getpid() && waitpid(reaper->id, nullptr, WNOHANG | __WCLONE) == 0) {
      remember(reaper);
    } else {
      munmap(reaper, kStackBytes);
    }
    reaper = next;
  }
}

}  // namespace

bool adopts_orphans() {
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return getpid() == 1 || is_subreaper != 0;
}

int spawn_under_reaper(const std::function<int()>& spawn) {
  collect_finished_reapers();
  void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return errno;
  auto* reaper = new (stack) Reaper{&spawn, getpid()};
  // None of the program's handlers may run in the helper.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  reaper->id =
      clone(run_reaper, static_cast<std::byte*>(stack) + kStackBytes,
            CLONE_VM | CLONE_CHILD_CLEARTID, reaper, nullptr, nullptr, &reaper->is_spawning);
  if (reaper->id < 0) reaper->result = errno;
  // Until then it uses this thread's own variables.
  while (reaper->id > 0 && reaper->is_spawning != 0)
    bare_syscall(SYS_futex, reinterpret_cast<long>(&reaper->is_spawning), FUTEX_WAIT, 1);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  const int result = reaper->result;
  if (reaper->id > 0) {
    remember(reaper);
  } else {
    munmap(stack, kStackBytes);
  }
  return result;
}

}  // namespace offblas
