#include "cblas_shim/steady_signs.hpp"

#include "cblas_shim/process.hpp"

namespace offblas {

void SteadySigns::take_fingerprint(std::size_t routine, const LeadingArguments& arguments,
                                   const MatrixView& matrix) noexcept try {
  // A matrix this small always goes to the host LAPACK, so its signs cannot vary, and hashing it
  // would only slow the call down.
  if (matrix.rows < kSmallestUsefulOrder && Process::get().mode() != Mode::device) return;
  const ThreadStateGuard guard;
  fingerprint_ = RememberedSigns::fingerprint_of(routine, arguments, matrix);
} catch (const std::bad_alloc&) {
  // Out of memory. The result is still right, but its signs may differ from an earlier call's.
}

// Signs are flipped only once the process has used a GPU, so that a process that never does gets
// the host LAPACK's results bit for bit.
void SteadySigns::note_or_match(const std::function<SpectralResult()>& result) const noexcept try {
  const ThreadStateGuard guard;
  Process::get().remembered_signs().note_or_match(*fingerprint_, result(),
                                                  /*may_negate=*/Dispatcher::has_used_a_device());
} catch (const std::bad_alloc&) {
  // Out of memory. The result is still right, but its signs may differ from an earlier call's.
}

}  // namespace offblas
