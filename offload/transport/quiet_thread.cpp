#include "offload/transport/quiet_thread.hpp"

#include <pthread.h>

#include <cfenv>
#include <csignal>

#include "system/thread_state.hpp"

namespace offblas {

std::thread quiet_thread(const char* name, std::function<void()> work) {
  // A new thread inherits its creator's signal mask, so signals are blocked here while it is
  // created. Faults such as SIGSEGV stay unblocked, for programs whose handlers manage protected
  // memory.
  const sigset_t blocked = asynchronous_signals();
  sigset_t previous;
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  const ScopeExit restore_mask(
      [](void* mask) { pthread_sigmask(SIG_SETMASK, static_cast<sigset_t*>(mask), nullptr); },
      &previous);
  return std::thread([name, work = std::move(work)] {
    pthread_setname_np(pthread_self(), name);
    std::fesetenv(FE_DFL_ENV);
    work();
  });
}

}  // namespace offblas
