#pragma once

#include "host/library.hpp"
#include "problem/problem.hpp"

namespace offblas {

// Runs problems through the Fortran routines of one library. Whatever that cannot express, or all
// when there is no library, runs in plain loops.
class HostBlas {
 public:
  HostBlas() = default;
  HostBlas(Library library, Spelling spelling, bool wide_integers)
      : library_(library), spelling_(std::move(spelling)), wide_integers_(wide_integers) {}

  void run(const Problem& problem) const;

 private:
  bool run_in_library(const Problem& problem) const;

  std::optional<Library> library_;
  Spelling spelling_;
  bool wide_integers_ = false;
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
