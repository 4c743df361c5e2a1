#include "system/thread_state.hpp"

#include <utility>

#include "system/clock.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace offblas {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadStateGuard* innermost = nullptr;

}  // namespace

sigset_t asynchronous_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&signals, fault);
  return signals;
}

bool needs_host_arithmetic() {
#if defined(__x86_64__)
  // The C library asks the x87 unit, but BLAS runs on SSE, which a program may set by itself.
  constexpr unsigned kMasked = _MM_MASK_UNDERFLOW | _MM_MASK_INEXACT | _MM_MASK_DENORM;
  return (_mm_getcsr() & (_MM_ROUND_MASK | kMasked)) != kMasked;
#else
  return std::fegetround() != FE_TONEAREST || (fegetexcept() & (FE_UNDERFLOW | FE_INEXACT)) != 0;
#endif
}

ThreadStateGuard::ThreadStateGuard() {
  const sigset_t deferred = asynchronous_signals();
  pthread_sigmask(SIG_BLOCK, &deferred, &program_mask_);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  std::fegetenv(&floating_point_);
  std::fesetenv(FE_DFL_ENV);
  start_ = now();
  outer_ = std::exchange(innermost, this);
  _pthread_cleanup_push(&on_jump_, leave, this);
}

// A jump sees to the signal mask and the floating-point state itself.
void ThreadStateGuard::leave(void* guard) {
  const auto& own = *static_cast<ThreadStateGuard*>(guard);
  innermost = own.outer_;
  pthread_setcancelstate(own.cancel_state_, nullptr);
}

ThreadStateGuard::~ThreadStateGuard() {
  _pthread_cleanup_pop(&on_jump_, 1);
  std::fesetenv(&floating_point_);
  errno = errno_;
  pthread_sigmask(SIG_SETMASK, &program_mask_, nullptr);
  if (raised_ != 0) raise_in_caller(raised_);
}

void ThreadStateGuard::raise_in_caller(int flags) {
  if (innermost != nullptr) {
    innermost->raised_ |= flags;
  } else {
    std::feraiseexcept(flags);
  }
}

void ThreadStateGuard::admit_unhandled_signals(Seconds age) {
  ThreadStateGuard* guard = innermost;
  if (guard == nullptr || guard->has_admitted_ || now() - guard->start_ < age) return;
  guard->has_admitted_ = true;
  sigset_t unhandled;
  sigemptyset(&unhandled);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigismember(&guard->program_mask_, number) == 0 &&
        sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
      sigaddset(&unhandled, number);
  }
  pthread_sigmask(SIG_UNBLOCK, &unhandled, nullptr);
}

}  // namespace offblas
