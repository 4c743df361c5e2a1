#pragma once

#include <atomic>
#include <functional>

#include "host/library.hpp"
#include "problem/problem.hpp"

namespace offblas {

// One library's Fortran GEMM. A precision that it lacks is null.
struct GemmRoutines {
  PerPrecision<void*> gemm{};
  bool wide_integers = false;
};

// Runs any problem on the host, as plain products and a few small loops on the diagonal. It serves
// the parts of a call, and the routines that the host's library lacks.
class HostBlas {
 public:
  // `find` waits until there is work, since it may load a library. Without it all runs in loops.
  explicit HostBlas(std::function<GemmRoutines()> find = nullptr) : find_(std::move(find)) {}
  HostBlas(const HostBlas&) = delete;
  HostBlas& operator=(const HostBlas&) = delete;
  ~HostBlas() { delete found_; }

  void run(const Problem& problem) const noexcept;

 private:
  GemmRoutines routines() const noexcept;

  std::function<GemmRoutines()> find_;
  mutable std::atomic<const GemmRoutines*> found_ = nullptr;
};

// Marks this thread as inside the host BLAS, whose routines call each other through our names.
class InsideHostBlas {
 public:
  InsideHostBlas() { ++depth_; }
  InsideHostBlas(const InsideHostBlas&) = delete;
  InsideHostBlas& operator=(const InsideHostBlas&) = delete;
  ~InsideHostBlas() { --depth_; }

  static bool now() { return depth_ != 0; }

 private:
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local int depth_ = 0;
};

}  // namespace offblas
