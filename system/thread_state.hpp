#pragma once

#include <pthread.h>

#include <array>
#include <cerrno>
#include <cfenv>
#include <csignal>

#include "problem/precision.hpp"

// glibc's old interface for clean-up handlers, which it still exports but no longer declares.
// Unlike a C++ destructor, such a handler also runs when a longjmp unwinds past its stack frame.
extern "C" {
void _pthread_cleanup_push(_pthread_cleanup_buffer* buffer, void (*routine)(void*), void* argument);
void _pthread_cleanup_pop(_pthread_cleanup_buffer* buffer, int execute);
}

namespace offblas {

// Calls `undo(argument)` when its scope ends, even if a signal handler leaves the scope by longjmp,
// which skips ordinary destructors. It cannot be copied, and so neither can a class that holds one.
class ScopeExit {
 public:
  ScopeExit(void (*undo)(void*), void* argument) {
    _pthread_cleanup_push(&handler_, undo, argument);
  }
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { _pthread_cleanup_pop(&handler_, /*execute=*/1); }

 private:
  _pthread_cleanup_buffer handler_;
};

// The stretches of code in which a BLAS call that arrives is a nested one, and not the program's.
enum class CallContext {
  // The host's BLAS or LAPACK is running. Those libraries call their own routines through symbols
  // that offblas intercepts.
  host_blas,
  // A call is being counted for the report. Nested calls, such as the dgemm calls of a host LAPACK
  // routine, count as part of it unless they run on the GPU.
  counted_call,
  // offblas is looking for a host routine, and making test calls of the candidates.
  host_search,
};

// How many times the current thread has entered each CallContext without leaving it. The
// assembly in cblas_shim/stubs.cpp reads this too.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::array<int, 3>
    context_depths asm("offblas_context_depths"){};

// Marks the current thread as being inside `kContext` for as long as the object lives.
template <CallContext kContext>
class Inside {
 public:
  Inside() { depth() = outer_depth_ + 1; }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  // A signal handler may jump out between any two instructions. So the depth is raised only while
  // `leave_` is in force, and restoring it twice does no harm.
  ~Inside() { depth() = outer_depth_; }

  // Whether the current thread is inside the context.
  static bool now() { return depth() != 0; }

 private:
  static int& depth() { return std::get<static_cast<std::size_t>(kContext)>(context_depths); }

  int outer_depth_ = depth();
  ScopeExit leave_{[](void* outer) { depth() = *static_cast<int*>(outer); }, &outer_depth_};
};

// The set of signals that can safely be blocked for a while: all except those that a faulting
// instruction raises, such as SIGSEGV and SIGFPE.
sigset_t asynchronous_signals();

// The floating-point exception flags that offblas passes on to the calling thread, because programs
// act on them. FE_INEXACT is left out.
inline constexpr int kReportedFlags = FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO | FE_UNDERFLOW;

// Whether the calling thread's floating-point settings can only be honoured on the host: a rounding
// mode other than to nearest, or an enabled trap for inexact, underflowing or subnormal values.
bool needs_host_arithmetic();

// Keeps offblas's work from disturbing the state of the calling thread. While the guard lives, the
// thread has the default floating-point environment, so no trap fires; afterwards errno and that
// environment are restored. Thread cancellation and signal handlers are deferred until then, since
// either could abandon the call with a lock held and other threads still writing the result.
class ThreadStateGuard {
 public:
  ThreadStateGuard();
  ThreadStateGuard(const ThreadStateGuard&) = delete;
  ThreadStateGuard& operator=(const ThreadStateGuard&) = delete;
  ~ThreadStateGuard();

  // Raises floating-point exception `flags` that the computation of the caller's result has caused.
  // If the thread has a guard, they are raised when it ends, since restoring the environment would
  // erase them.
  static void raise_in_caller(int flags);

  // Unblocks the signals for which the program has no handler, so that Ctrl-C still ends it at once
  // during a long call. Finding them takes one system call for each signal, so nothing is done
  // while the thread's innermost guard is younger than `age` seconds, or if the thread has no
  // guard.
  static void admit_unhandled_signals(Seconds age = 0);

 private:
  static void leave(void* guard);

  int errno_ = errno;          // The caller's errno, to be restored.
  int cancel_state_ = 0;       // The caller's pthread cancellation state, to be restored.
  int flags_to_raise_ = 0;     // The floating-point exceptions that raise_in_caller has collected.
  bool has_admitted_ = false;  // Whether admit_unhandled_signals has already unblocked them.
  Seconds start_;              // When the guard was created.
  std::fenv_t floating_point_{};  // The caller's floating-point environment, to be restored.
  sigset_t program_mask_{};       // The caller's signal mask, to be restored.
  ThreadStateGuard* outer_;       // The guard that encloses this one on the same thread, or null.
  _pthread_cleanup_buffer on_longjmp_{};
};

}  // namespace offblas
