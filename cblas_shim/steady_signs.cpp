#include "cblas_shim/steady_signs.hpp"

#include "cblas_shim/process.hpp"

namespace offblas {

void SteadySigns::take_fingerprint(std::size_t routine, const LeadingArguments& arguments,
                                   const MatrixView& matrix) noexcept try {
  // A smaller call always stays on the host, and the fingerprint would slow it down.
  if (matrix.rows < kSmallestUsefulOrder && Process::get().mode() != Mode::device) return;
  const ThreadStateGuard guard;
  fingerprint_ = RememberedSigns::fingerprint_of(routine, arguments, matrix);
} catch (const std::bad_alloc&) {
  // The result will be right, only its signs may differ from an earlier call's.
}

// A process that has never used a device keeps the host's results bit for bit.
void SteadySigns::note_or_match(const std::function<SpectralResult()>& result) const noexcept try {
  const ThreadStateGuard guard;
  Process::get().remembered_signs().note_or_match(*fingerprint_, result(),
                                                  /*may_negate=*/Dispatcher::has_used_a_device());
} catch (const std::bad_alloc&) {
  // As above.
}

}  // namespace offblas
