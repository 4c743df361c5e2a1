#include "offload/client/lanes.hpp"

#include <pthread.h>

#include <cfenv>
#include <csignal>

namespace offblas {

Lanes::Lanes(int count, Doorbell& bell, std::chrono::microseconds spin, std::function<bool()> work)
    : bell_(bell), spin_(spin), work_(std::move(work)) {
  // Threads inherit the mask, and the program's signals must go to the program's threads. Faults
  // stay open for handlers that guard memory.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  try {
    for (int i = 0; i < count; ++i) threads_.emplace_back([this] { run(); });
  } catch (const std::exception&) {
    // Fewer lanes are only slower.
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

Lanes::~Lanes() {
  stopping_ = true;
  bell_.ring();
  for (std::thread& thread : threads_) thread.join();
}

void Lanes::run() {
  pthread_setname_np(pthread_self(), "offblas-lane");
  std::fesetenv(FE_DFL_ENV);
  for (std::uint32_t seen = bell_.rings(); !stopping_; seen = bell_.rings()) {
    if (!work_()) bell_.wait(seen, spin_, std::chrono::hours(1));
  }
}

}  // namespace offblas
