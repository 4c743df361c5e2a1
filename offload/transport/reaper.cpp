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

// The state of one reaper, the helper process that adopts orphans in the program's stead. The
// struct is stored at the lowest address of the reaper's stack mapping.
struct Reaper {
  const std::function<int()>* spawn;

  // The process that created the reaper. A forked child inherits this record, but not the reaper.
  pid_t parent;

  // A futex word that the reaper clears when `spawn` has returned. The kernel also clears it if the
  // reaper dies (CLONE_CHILD_CLEARTID).
  std::atomic<int> is_spawning = 1;

  // The errno value that `spawn` returned. It stays ECHILD if the reaper dies before that.
  int result = ECHILD;
  pid_t id = 0;
  Reaper* next = nullptr;
};

// A lock-free linked list of the reaper processes whose stacks have not been freed yet.
constinit std::atomic<Reaper*> running_reapers = nullptr;

// Makes a system call without the C library, and returns a negative errno value on failure. The
// library's wrappers would set errno, which the reaper process shares with the program's thread
// that created it.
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

// The main function of the reaper process: runs `spawn`, and then collects children until none is
// left. The reaper keeps running this library's code, because an exec would turn it into an
// ordinary child that sends SIGCHLD and is visible to wait().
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

void add_to_reapers(Reaper* reaper) {
  reaper->next = running_reapers;
  while (!running_reapers.compare_exchange_weak(reaper->next, reaper)) {
  }
}

// Frees the stacks of reaper processes that have exited, or that belong to the parent of a fork.
void collect_finished_reapers() {
  for (Reaper* reaper = running_reapers.exchange(nullptr); reaper != nullptr;) {
    Reaper* next = reaper->next;
    if (reaper->parent == getpid() && waitpid(reaper->id, nullptr, WNOHANG | __WCLONE) == 0) {
      add_to_reapers(reaper);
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
  // The reaper process inherits this signal mask. Block everything, so that none of the program's
  // signal handlers can run in it.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  reaper->id =
      clone(run_reaper, static_cast<std::byte*>(stack) + kStackBytes,
            CLONE_VM | CLONE_CHILD_CLEARTID, reaper, nullptr, nullptr, &reaper->is_spawning);
  if (reaper->id < 0) reaper->result = errno;
  // The reaper process uses this thread's local and thread-local variables until it has finished
  // spawning, so this thread must wait that long.
  while (reaper->id > 0 && reaper->is_spawning != 0)
    bare_syscall(SYS_futex, reinterpret_cast<long>(&reaper->is_spawning), FUTEX_WAIT, 1);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  const int result = reaper->result;
  if (reaper->id > 0) {
    add_to_reapers(reaper);
  } else {
    munmap(stack, kStackBytes);
  }
  return result;
}

}  // namespace offblas
