#pragma once

#include "heuristics/copy_series.hpp"
#include "host/host_blas.hpp"
#include "offload/transport/spread_copy.hpp"
#include "system/clock.hpp"
#include "system/settings.hpp"

namespace offblas {

// Runs the long strided ?copy calls of a process: on the host's BLAS, or spread over threads. It
// needs no device. Any thread may call, and while one is at it the others' calls are forwarded.
class StridedCopier {
 public:
  explicit StridedCopier(const Settings& settings, Clock clock = now)
      : settings_(settings), clock_(clock) {}

  // Only for columns that `may_spread`.
  void copy(const MatrixView& from, const MatrixView& to, Mode mode, const HostKind& host,
            const std::function<void()>& forward);

 private:
  int allowed_threads(const HostKind& host);
  bool has_threads(int count);

  const Settings& settings_;
  const Clock clock_;
  std::atomic_flag is_in_use_;
  CopySeries series_;
  int cores_ = 0;                 // Until they have been counted.
  SpreadCopy* spread_ = nullptr;  // Never destroyed, but replaced if it has too few threads.
};

}  // namespace offblas
