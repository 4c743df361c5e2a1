// The functions through which a program reads and limits offblas's copy threads, the CPU threads
// that move matrix data. Their callers are threadpoolctl, by way of the Python package, and
// FlexiBLAS when offblas is its back end.

#include "cblas_shim/process.hpp"
#include "host/binding/finder.hpp"
#include "system/machine.hpp"

namespace offblas {

#pragma GCC visibility push(default)
extern "C" {

int offblas_get_num_threads() noexcept try {
  // Report how many threads a strided ?copy may use. copy_thread_count reserves a core for the GPU
  // worker process, which such a copy does not need, hence the + 1.
  const Settings& settings = Process::get().settings();
  return std::min(copy_thread_count(settings, usable_cores(settings.ranks) + 1),
                  copy_thread_cap.load());
} catch (const std::exception&) {
  return 1;
}

// Limits the number of copy threads. A count at or above the default removes the limit, so a caller
// can undo its limit by restoring the count that it read earlier.
void offblas_set_num_threads(int count) noexcept {
  copy_thread_cap = INT_MAX;
  if (count < offblas_get_num_threads()) copy_thread_cap = std::max(count, 1);
}

// FlexiBLAS looks up hook_get_num_threads and hook_set_num_threads in its back end. It would also
// accept OpenBLAS's names, but exporting those would override a program's own OpenBLAS under
// LD_PRELOAD.
int hook_get_num_threads() noexcept try {
  const ThreadStateGuard guard;
  const HostKind host = default_host_kind(Process::get().settings());
  return host.thread_count != nullptr ? host.thread_count() : offblas_get_num_threads();
} catch (const std::exception&) {
  return 1;
}

void hook_set_num_threads(int count) noexcept try {
  const ThreadStateGuard guard;
  const Settings& settings = Process::get().settings();
  if (const auto request = default_host_kind(settings).request_threads) request(count);
  // An explicit OFFBLAS_THREADS takes precedence over the BLAS thread limit. A count below one
  // restores the default.
  if (!settings.copy_thread_limit) offblas_set_num_threads(count >= 1 ? count : INT_MAX);
} catch (const std::exception&) {
  // Out of memory. The thread counts stay unchanged.
}
}
#pragma GCC visibility pop

}  // namespace offblas
