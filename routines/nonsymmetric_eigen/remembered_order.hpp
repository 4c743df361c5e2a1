#pragma once

#include <deque>
#include <mutex>

#include "routines/nonsymmetric_eigen/quasi_triangle.hpp"

namespace offblas {

// Describes the eigenvalues and eigenvectors that geev has left in the caller's memory.
struct UnorderedResult {
  Precision precision;
  Index order;
  EigenvalueArrays eigenvalues;
  std::vector<MatrixView> vectors;  // The left ones, the right ones, both or none.
};

// Makes identical nonsymmetric eigenproblems within one process return their eigenvalues in the
// same order, and their vectors with the same signs, whether each has run on the device or on the
// host.
//
// The QR iteration finds eigenvalues in an order that depends on its shifts and on rounding. So the
// first result of geev is recorded, and later ones are rearranged to match. Reordering a Schur form
// would take as long as computing it, so there a call that the host has computed stays with it.
class RememberedOrder {
 public:
  using Fingerprint = std::uint64_t;

  // Hashes all stored elements of a matrix, on top of the hash of the call's other arguments.
  static Fingerprint fingerprint_of(Fingerprint of_arguments, const MatrixView& matrix);

  // Records `result` if no identical call is remembered. Otherwise, if `may_change`, rearranges it
  // to match the earlier call. Throws std::bad_alloc, but only while the result is whole.
  void note_or_match(Fingerprint fingerprint, const UnorderedResult& result, bool may_change,
                     const HostBlas& host);

  void note_schur_form_from_host(Fingerprint fingerprint);
  bool has_schur_form_from_host(Fingerprint fingerprint);

 private:
  // The oldest calls are forgotten when more calls or more eigenvalues than this are remembered,
  // which limits the records to about 10 MB.
  static constexpr std::size_t kMostCalls = 4096, kMostEigenvalues = 1 << 18;

  // One eigenvalue, and for each side the row and the value of a large component of its vector.
  struct Record {
    Scalar value;
    std::array<std::int32_t, 2> rows{};
    std::array<std::complex<float>, 2> components{};
  };
  struct Call {
    Fingerprint fingerprint;
    std::vector<Record> records{};  // Empty for a Schur form.
  };

  static std::vector<Record> records_of(const UnorderedResult& result);
  static void match(const std::vector<Record>& records, const UnorderedResult& result,
                    const HostBlas& host);
  void remember(Call call);

  std::mutex mutex_;
  std::deque<Call> calls_;
  std::size_t eigenvalues_ = 0;  // The total number of records in `calls_`.
};

}  // namespace offblas
