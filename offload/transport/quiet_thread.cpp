#include "offload/transport/quiet_thread.hpp"

#include <pthread.h>

#include <cfenv>
#include <csignal>

#include "system/thread_state.hpp"

namespace offblas {
namespace {

// Threads inherit the mask. Faults stay open for handlers that guard memory.
class BlockedSignals {
 public:
  BlockedSignals() {
    const sigset_t blocked = asynchronous_signals();
    pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

std::thread quiet_thread(const char* name, std::function<void()> work) {
  const BlockedSignals blocked;
  return std::thread([name, work = std::move(work)] {
    pthread_setname_np(pthread_self(), name);
    std::fesetenv(FE_DFL_ENV);
    work();
  });
}

}  // namespace offblas
