#pragma once

#include <atomic>
#include <functional>

#include "host/lapack.hpp"
#include "host/level3_call.hpp"
#include "system/thread_state.hpp"

namespace offblas {

// Which BLAS implementation runs on the host, and the functions that read and set its thread count.
// The cost model predicts the host's speed from these. A function that the library lacks is null.
struct HostKind {
  // "openblas", "mkl", "blis", "flexiblas" or "other".
  std::string name;
  // Returns the library's current number of threads, which the program may change at any time.
  int (*thread_count)() = nullptr;
  // Sets the library's number of threads, for offblas's own purposes. Null unless doing so affects
  // only this library, and not the program's OpenMP regions.
  void (*set_thread_count)(int) = nullptr;
  // The library's own function for setting its thread count, used to pass on a request of the
  // program. It may also change OpenMP's count. The argument has 64 bits because BLIS reads them
  // all; the other libraries read the lower 32.
  void (*request_threads)(std::int64_t) = nullptr;
  // How long OpenBLAS's idle threads spin; see host/binding/spinning_threads.hpp.
  std::uint32_t* spin_timeout = nullptr;
  // The threads that OFFBLAS_THREADS grants to offblas's own passes over the host's matrices. If it
  // is unset, those passes have as many threads as the library.
  std::optional<int> pass_threads{};

  // The number of threads with which the library computes, at most `cores`. A library that cannot
  // report it is most likely the reference BLAS or GSL's, which use one thread.
  int threads(int cores) const {
    return thread_count != nullptr ? std::clamp(thread_count(), 1, cores) : 1;
  }
};

// Runs any BLAS Problem on the CPU: with one level 3 call of the host's library if a routine fits,
// and otherwise as several gemm calls plus small loops near the diagonal. It computes parts of a
// call that was split or interrupted, and whole calls of routines that the library lacks.
class HostBlas {
 public:
  // `find` looks up the library's routines. It is not called until the first problem is run,
  // because it may load a library. If `find` is null, all problems run in plain loops.
  explicit HostBlas(std::function<Level3Routines()> find = nullptr, HostKind host_kind = {"other"},
                    Lapack host_lapack = {})
      : kind(std::move(host_kind)), lapack(std::move(host_lapack)), find_(std::move(find)) {}
  virtual ~HostBlas() { delete found_; }

  virtual void run(const Problem& problem) const noexcept;

  const HostKind kind;
  // The host's LAPACK routines that are needed to finish the call of one LAPACK routine. Empty if
  // this object serves a BLAS routine.
  const Lapack lapack;

 private:
  const Level3Routines& routines() const noexcept;

  std::function<Level3Routines()> find_;
  mutable std::atomic<const Level3Routines*> found_ = nullptr;  // The owned result of `find_`.
};

// Marks the current thread as running inside the host's BLAS or LAPACK.
using InsideHostBlas = Inside<CallContext::host_blas>;

}  // namespace offblas
