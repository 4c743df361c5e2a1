#pragma once

#include <list>
#include <span>

#include "offload/verify/host_product.hpp"

namespace offblas {

// A matrix times the probes. The device has computed it; the host may have too, and then its values
// count.
struct ProbeProduct {
  DeviceMatrix on_device;
  HostProduct* on_host = nullptr;
};

// What must hold of a right result, to rounding. Each side went through the whole of its matrices.
struct Equation {
  DeviceMatrix left;
  ProbeProduct right;
};

// A result whose columns have checksums, taken before any probe of it.
struct Sealed {
  DeviceMatrix matrix, checksums;
  std::uint32_t salt = 0;
};

// Where a Verifier gets its data.
class ResultSource {
 public:
  virtual ~ResultSource() = default;
  virtual void fetch(const DeviceMatrix& from, const MatrixView& to) = 0;
  virtual void wait() = 0;
  virtual Magnitudes inputs() = 0;
};

// Holds the host's side of a LAPACK routine's check. It must outlive the transfers, also those of a
// call that fails.
class Verifier {
 public:
  void begin(ResultSource& source) { source_ = &source; }

  // These arguments make a HostProduct.
  template <class... Arguments>
  HostProduct& add_product(Arguments... arguments) {
    return products_.emplace_back(arguments...);
  }

  // Room for a vector.
  MatrixView keep(Precision precision, Index count) {
    return col_major(precision, kept_.emplace_back(count * element_bytes(precision)).data(), count,
                     1, count);
  }

  // Comes down with the first `wait`.
  void expect(const DeviceMatrix& matrix) { expected_.push_back(matrix); }

  // The values of a matrix that was expected, or else of any after the next `wait`.
  MatrixView fetch(const DeviceMatrix& from);
  void wait();

  // Row by row. Row i on the left stands for row `sources[i]` on the right, if those are given.
  Verdict judge(const Equation& equation, std::span<const Index> sources = {});

  // For reflections, which spread the errors of large rows over all. The left side goes on with
  // zeros. In a matrix of low rank many sums are alike, and so their errors add up.
  Verdict judge_by_norm(const Equation& equation, bool has_low_rank);

  // For a matrix that was scaled, and has this 2-norm and at most so many rows and columns. Its
  // factors are unitary, and spread their errors, so each row must be within that of the norm.
  Verdict judge_scaled(const Equation& equation, double norm, Index order);

  // For V' * (V * x) = x. `is_hard` says that the vectors' rounding errors may all lean one way.
  Verdict judge_orthogonality(const Equation& equation, Index order, bool is_hard);

  // The same, for the vectors that divide and conquer has merged.
  Verdict judge_merged_vectors(const Equation& equation);

  // The 2-norm of a product's vectors, and the largest size of the terms in any of its rows.
  long double norm_of(const DeviceMatrix& product);
  double largest_terms(const DeviceMatrix& product);

  // The size of the terms in each row of a product. For a matrix times probes, that is about the
  // 2-norm of each of its rows.
  std::vector<double> sizes_of_terms(const DeviceMatrix& product);

  // Of all that the call has uploaded.
  Magnitudes inputs() { return source_->inputs(); }

 private:
  struct Fetched {
    DeviceMatrix from;
    std::vector<std::byte> bytes;
  };

  // Each probe vector's rows lie together.
  std::vector<double> errors_in(const Equation& equation);
  long double underflow(Precision precision, Index order);

  ResultSource* source_ = nullptr;
  std::list<HostProduct> products_;
  std::list<std::vector<std::byte>> kept_;
  std::vector<DeviceMatrix> expected_;
  std::list<Fetched> fetched_;
  bool is_waiting_ = false;
};

// The first that is not right, since the later ones then prove nothing.
Verdict first_failure(std::initializer_list<Verdict> verdicts);

}  // namespace offblas
