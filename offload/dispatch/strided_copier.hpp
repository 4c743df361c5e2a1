#pragma once

#include "heuristics/copy_series.hpp"
#include "host/host_blas.hpp"
#include "offload/transport/pages_ahead.hpp"
#include "offload/transport/spread_copy.hpp"
#include "system/clock.hpp"
#include "system/settings.hpp"

namespace offblas {

// Runs a process's long strided ?copy calls, either on the host's BLAS or spread over several
// threads. No device is involved. Any thread may call, and while one thread is copying, the others'
// calls are forwarded to the host.
class StridedCopier {
 public:
  explicit StridedCopier(const Settings& settings, Clock clock = now)
      : settings_(settings), clock_(clock) {}

  // Copies one column, which must pass `may_spread`. `forward` makes the same copy with the host's
  // routine.
  void copy(const MatrixView& from, const MatrixView& to, Mode mode, const HostKind& host,
            const std::function<void()>& forward);

 private:
  int allowed_threads(const HostKind& host);
  bool has_threads(int count);

  const Settings& settings_;
  const Clock clock_;
  std::atomic_flag is_in_use_;
  CopySeries series_;
  PagesAhead pages_ahead_;
  bool was_spread_ = false;       // Whether several threads shared the previous copy.
  int cores_ = 0;                 // The usable cores, or zero until they have been counted.
  SpreadCopy* spread_ = nullptr;  // Never destroyed, but replaced if it has too few threads.
};

}  // namespace offblas
