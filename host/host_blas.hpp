#pragma once

#include <atomic>
#include <functional>

#include "host/lapack.hpp"
#include "host/level3_call.hpp"
#include "system/thread_state.hpp"

namespace offblas {

// The library that a call would be forwarded to, as far as its speed goes.
struct HostKind {
  std::string name;                 // "openblas", "mkl", "blis" or "flexiblas"; else "other".
  int (*thread_count)() = nullptr;  // The program may change it at any time.
  void (*set_thread_count)(int) = nullptr;  // Only if that affects nothing but this library.
  // The library's own setter, for passing on what the program asks for. It may also set OpenMP's
  // count. BLIS reads all 64 bits of the argument, and the others its lower half.
  void (*request_threads)(std::int64_t) = nullptr;

  // A library that cannot tell is most likely the reference, or GSL's.
  int threads(int cores) const {
    return thread_count != nullptr ? std::clamp(thread_count(), 1, cores) : 1;
  }
};

// Runs any BLAS problem on the host: in one level 3 call, or else as plain products and a few small
// loops on the diagonal. It serves the parts of a call, and the routines that the library lacks.
class HostBlas {
 public:
  // `find` waits until there is work, since it may load a library. Without it all runs in loops.
  explicit HostBlas(std::function<Level3Routines()> find = nullptr, HostKind host_kind = {"other"},
                    Lapack host_lapack = {})
      : kind(std::move(host_kind)), lapack(std::move(host_lapack)), find_(std::move(find)) {}
  HostBlas(const HostBlas&) = delete;
  HostBlas& operator=(const HostBlas&) = delete;
  virtual ~HostBlas() { delete found_; }

  virtual void run(const Problem& problem) const noexcept;

  const HostKind kind;
  const Lapack lapack;  // Empty unless it serves a LAPACK name.

 private:
  const Level3Routines& routines() const noexcept;

  std::function<Level3Routines()> find_;
  mutable std::atomic<const Level3Routines*> found_ = nullptr;
};

// Marks this thread as inside the host BLAS, whose routines call each other through our names.
class InsideHostBlas {
 public:
  InsideHostBlas() { ++depth_; }
  InsideHostBlas(const InsideHostBlas&) = delete;
  InsideHostBlas& operator=(const InsideHostBlas&) = delete;

  static bool now() { return depth_ != 0; }

 private:
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local int depth_ = 0;
  ScopeExit leave_{[](void*) { --depth_; }, nullptr};
};

}  // namespace offblas
