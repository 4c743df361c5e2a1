#pragma once

#include <pthread.h>

#include <cerrno>
#include <cfenv>

namespace offblas {

// Hides our work from the calling thread: errno and the floating-point state come back as they
// were, no floating-point trap fires, and cancellation waits, as no BLAS call is a point for it.
class ThreadStateGuard {
 public:
  ThreadStateGuard() {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    std::fegetenv(&floating_point_);
    std::fesetenv(FE_DFL_ENV);
  }
  ThreadStateGuard(const ThreadStateGuard&) = delete;
  ThreadStateGuard& operator=(const ThreadStateGuard&) = delete;
  ~ThreadStateGuard() {
    std::fesetenv(&floating_point_);
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
  std::fenv_t floating_point_{};
};

}  // namespace offblas
