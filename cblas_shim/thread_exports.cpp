// How a program limits our threads: through threadpoolctl and the Python package, or through
// FlexiBLAS with offblas as its back end.

#include "cblas_shim/process.hpp"
#include "host/binding/finder.hpp"
#include "system/machine.hpp"

namespace offblas {

#pragma GCC visibility push(default)
extern "C" {

int offblas_get_num_threads() noexcept try {
  // As many as a strided copy may use. A device call leaves one core to the worker.
  const Settings& settings = Process::get().settings();
  return std::min(copy_thread_count(settings, usable_cores(settings.ranks) + 1),
                  copy_thread_cap.load());
} catch (const std::exception&) {
  return 1;
}

// Setting the count that was read before any limit takes the limit away again.
void offblas_set_num_threads(int count) noexcept {
  copy_thread_cap = INT_MAX;
  if (count < offblas_get_num_threads()) copy_thread_cap = std::max(count, 1);
}

// FlexiBLAS looks for these two names in its back end. It would also take OpenBLAS's, but under a
// preload those would replace the functions of a program's own OpenBLAS.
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
  // OFFBLAS_THREADS goes before a limit on the BLAS. A count below one asks for the default.
  if (!settings.copy_thread_limit) offblas_set_num_threads(count >= 1 ? count : INT_MAX);
} catch (const std::exception&) {
  // Out of memory. The counts stay as they are.
}
}
#pragma GCC visibility pop

}  // namespace offblas
