#pragma once

#include <pthread.h>

#include <cerrno>
#include <cfenv>
#include <csignal>

#include "problem/precision.hpp"

// glibc runs these handlers when a longjmp passes their frame, but no longer declares them.
extern "C" {
void _pthread_cleanup_push(_pthread_cleanup_buffer* buffer, void (*routine)(void*), void* argument);
void _pthread_cleanup_pop(_pthread_cleanup_buffer* buffer, int execute);
}

namespace offblas {

// Calls `undo` at the end of its scope, also when a signal handler leaves that by longjmp.
class ScopeExit {
 public:
  ScopeExit(void (*undo)(void*), void* argument) { _pthread_cleanup_push(&link_, undo, argument); }
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { _pthread_cleanup_pop(&link_, 1); }

 private:
  _pthread_cleanup_buffer link_;
};

// All but the signals that a faulting instruction raises, which cannot wait.
sigset_t asynchronous_signals();

// The floating-point flags that programs act on.
inline constexpr int kReportedFlags = FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO | FE_UNDERFLOW;

// Whether this thread asks for arithmetic that only the host has: a rounding mode other than to
// nearest, or a trap on a result that is merely inexact or tiny.
bool needs_host_arithmetic();

// Hides our work from the calling thread: errno and the floating-point state come back as they
// were, and no floating-point trap fires. Cancellation and signal handlers wait, since either could
// leave the call with a lock held and other threads writing the result.
class ThreadStateGuard {
 public:
  ThreadStateGuard();
  ThreadStateGuard(const ThreadStateGuard&) = delete;
  ThreadStateGuard& operator=(const ThreadStateGuard&) = delete;
  ~ThreadStateGuard();

  // These concern the thread's innermost guard, if it has one.

  // Passes on flags that the caller's own arithmetic has raised, when the guard ends.
  static void raise_in_caller(int flags);

  // Lets the signals in that have no handler, so that Ctrl-C still ends a program at once. Finding
  // them takes a system call each, so a guard that is younger than `age` skips it.
  static void admit_unhandled_signals(Seconds age = 0);

 private:
  static void leave(void* guard);

  int errno_ = errno;
  int cancel_state_ = 0;
  int raised_ = 0;
  bool has_admitted_ = false;
  Seconds start_;
  std::fenv_t floating_point_{};
  sigset_t program_mask_{};
  ThreadStateGuard* outer_;
  _pthread_cleanup_buffer on_jump_{};
};

}  // namespace offblas
