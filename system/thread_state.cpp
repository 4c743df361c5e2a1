#include "system/thread_state.hpp"

#include <utility>

#include "system/clock.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace offblas {
namespace {

// This thread's most recently created ThreadStateGuard that is still alive, or null.
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadStateGuard* innermost_guard =
    nullptr;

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
  // Read the SSE control register (MXCSR) directly. fegetround() reports the x87 unit's mode, but
  // BLAS computes with SSE, whose mode a program can set separately. A trap is off while its mask
  // bit is set, and zero in the rounding bits means round to nearest.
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
  outer_ = std::exchange(innermost_guard, this);
  _pthread_cleanup_push(&on_longjmp_, leave, this);
}

// The part of a guard's clean-up that must also run when a longjmp skips its destructor. The signal
// mask and the floating-point state are not restored here, as they are the jump's own concern.
void ThreadStateGuard::leave(void* guard) {
  const auto& state = *static_cast<ThreadStateGuard*>(guard);
  innermost_guard = state.outer_;
  pthread_setcancelstate(state.cancel_state_, nullptr);
}

ThreadStateGuard::~ThreadStateGuard() {
  _pthread_cleanup_pop(&on_longjmp_, /*execute=*/1);
  std::fesetenv(&floating_point_);
  errno = errno_;
  pthread_sigmask(SIG_SETMASK, &program_mask_, nullptr);
  if (flags_to_raise_ != 0) raise_in_caller(flags_to_raise_);
}

void ThreadStateGuard::raise_in_caller(int flags) {
  if (innermost_guard != nullptr) {
    innermost_guard->flags_to_raise_ |= flags;
  } else {
    std::feraiseexcept(flags);
  }
}

void ThreadStateGuard::admit_unhandled_signals(Seconds age) {
  ThreadStateGuard* guard = innermost_guard;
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
