#include "offload/dispatch/strided_copier.hpp"

#include <utility>

#include "host/binding/spinning_threads.hpp"
#include "system/machine.hpp"

namespace offblas {

// Starts that many threads unless they are there. False if memory has run out.
bool StridedCopier::has_threads(int count) try {
  if (spread_ != nullptr && spread_->most_threads() >= count) return true;
  const ThreadStateGuard guard;
  cores_ = usable_cores(settings_.ranks);
  delete std::exchange(spread_, new SpreadCopy(count));
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

// How many threads may share a copy. A limit on the host BLAS's threads, which the program may set
// at any time, holds for the copy threads too.
int StridedCopier::allowed_threads(const HostKind& host) {
  if (cores_ == 0 && !has_threads(1)) return 1;
  const int most = std::min(cores_, copy_thread_cap.load());
  if (settings_.copy_thread_limit) return std::min(most, *settings_.copy_thread_limit);
  return host.thread_count != nullptr ? host.threads(most)
                                      : std::min(most, settings_.blas_thread_limit.value_or(most));
}

void StridedCopier::copy(const MatrixView& from, const MatrixView& to, Mode mode,
                         const HostKind& host, const std::function<void()>& forward) {
  if (mode == Mode::host || needs_host_arithmetic() || is_in_use_.test_and_set()) return forward();
  const ScopeExit leave([](void* flag) { static_cast<std::atomic_flag*>(flag)->clear(); },
                        &is_in_use_);
  // Computing with times raises the floating-point flag FE_INEXACT, which a copy must not. So the
  // flag is cleared again below unless the program had it set.
  const bool was_inexact = std::fetestexcept(FE_INEXACT) != 0;
  const Seconds start = clock_();
  if (settings_.asks_for_huge_pages && pages_ahead_.note(from, to))
    pages_ahead_.begin(allowed_threads(host) - 1);
  const int threads =
      series_.should_spread(start)
          ? threads_for_copy(from.rows, allowed_threads(host), pages_ahead_.is_allocating())
          : 1;
  if (!std::exchange(was_spread_, threads > 1) && threads > 1) {
    const ThreadStateGuard guard;
    rest_host_threads(host.spin_timeout);
  }
  threads > 1 && has_threads(threads) ? spread_->copy(from, to, threads) : forward();
  series_.note(start, clock_(), from.rows, threads > 1);
  if (!was_inexact) std::feclearexcept(FE_INEXACT);
}

}  // namespace offblas
