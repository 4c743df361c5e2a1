#pragma once

#include "cblas_shim/process.hpp"
#include "problem/decoding.hpp"

namespace offblas {

// An algorithm whose eigenvalues come in no particular order. `unordered_result` describes them if
// they can be rearranged afterwards, and is empty if the call also returns a Schur form.
template <class Algorithm>
concept HasFreeOrder = requires(const Algorithm& algorithm) {
  { algorithm.unordered_result() } -> std::same_as<std::optional<UnorderedResult>>;
};

// Makes repeated nonsymmetric eigenproblems agree on their order; see RememberedOrder. For other
// routines it does nothing. It must have no destructor, because the host's xerbla may leave the
// call by longjmp. If memory runs out, the result is still right, but may differ from an earlier
// one.
class SteadyOrder {
 public:
  // Construct this before the LAPACK call overwrites the matrix. It may keep the call on the host.
  template <class Algorithm>
  SteadyOrder(std::size_t routine, Decoding& call, const Algorithm& algorithm) {
    if constexpr (HasFreeOrder<Algorithm>) {
      if (call.handling == Handling::anywhere) begin(routine, call, algorithm);
    }
  }

  // Call this after the LAPACK call has returned `info`. A process that never uses a GPU gets the
  // host LAPACK's results bit for bit.
  template <class Algorithm>
  void settle(const Algorithm& algorithm, Index info, bool was_forwarded,
              const HostBlas& host) const noexcept try {
    if constexpr (HasFreeOrder<Algorithm>) {
      if (!fingerprint_ || info != 0) return;
      const ThreadStateGuard guard;
      RememberedOrder& remembered = Process::get().remembered_order();
      if (const auto result = algorithm.unordered_result()) {
        remembered.note_or_match(*fingerprint_, *result, Dispatcher::has_used_a_device(), host);
      } else if (was_forwarded) {
        remembered.note_schur_form_from_host(*fingerprint_);
      }
    }
  } catch (const std::bad_alloc&) {
  }

 private:
  void begin(std::size_t routine, Decoding& call, const auto& algorithm) noexcept try {
    // A matrix this small always goes to the host. A call that the host's LAPACK makes for itself
    // belongs to the outer call.
    const Mode mode = Process::get().mode();
    if ((algorithm.a.rows < kSmallestUsefulOrder && mode != Mode::device) || InsideHostBlas::now())
      return;
    const ThreadStateGuard guard;
    // The size of the workspace selects among the host's methods, which differ in their signs.
    fingerprint_ = RememberedOrder::fingerprint_of(
        RememberedSigns::fingerprint_of(routine, call.leading, algorithm.a) + call.given_lwork,
        algorithm.a);
    if (mode == Mode::automatic && !algorithm.unordered_result() &&
        Process::get().remembered_order().has_schur_form_from_host(*fingerprint_))
      call.handling = Handling::as_before;
  } catch (const std::bad_alloc&) {
  }

  // A hash that identifies the call's input. It is empty if the order is to be left alone.
  std::optional<RememberedOrder::Fingerprint> fingerprint_;
};

}  // namespace offblas
