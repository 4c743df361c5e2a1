#include "offload/verify/verifier.hpp"

#include <utility>

#include "offload/verify/rounding.hpp"

namespace offblas {
namespace {

using command::kProbeVectors;

Scalar element_of(const MatrixView& matrix, Index row, Index col) {
  if (row >= matrix.rows) return 0;
  return with_element_type(matrix.precision, [&]<class Element>(Element) {
    return Scalar(get<Element>(matrix, row, col));
  });
}

double size_of_terms(const MatrixView& product, Index row) {
  return element_of(product, row, kProbeVectors).real();
}

// A result that is not finite may be the data's doing, and the host finds out.
Verdict verdict_on(long double error, long double usual, long double possible) {
  if (!std::isfinite(error + possible)) return Verdict::unusual;
  return error <= usual ? Verdict::right : error <= possible ? Verdict::doubtful : Verdict::wrong;
}

}  // namespace

MatrixView Verifier::fetch(const DeviceMatrix& from) {
  auto found = std::ranges::find(fetched_, from, &Fetched::from);
  const bool is_new = found == fetched_.end();
  if (is_new) {
    found = fetched_.insert(found, {from, std::vector<std::byte>(from.rows * from.cols *
                                                                 element_bytes(from.precision))});
  }
  const MatrixView to =
      col_major(from.precision, found->bytes.data(), from.rows, from.cols, from.rows);
  if (is_new && to.size() > 0) source_->fetch(from, to);
  is_waiting_ |= is_new;
  return from.conjugated ? to.conjugate() : to;
}

void Verifier::wait() {
  for (const DeviceMatrix& matrix : std::exchange(expected_, {})) fetch(matrix);
  if (std::exchange(is_waiting_, false)) source_->wait();
}

long double Verifier::underflow(Precision precision, Index order) {
  return 64 * underflow_loss(precision) * static_cast<double>(order) * static_cast<double>(order) *
         (1.0L + inputs().largest);
}

// Errors grow with the terms where those cancel, and else with the sums, which the right side's
// terms stand for. No kernel adds up more than a block of terms in a row.
Verdict Verifier::judge(const Equation& equation, std::span<const Index> sources) {
  const MatrixView left = fetch(equation.left), right = fetch(equation.right.on_device);
  wait();
  const HostProduct* host = equation.right.on_host;
  const Index order = std::max(left.rows, host != nullptr ? host->probes().rows : 0);
  const auto length = static_cast<double>(order * parts(left.precision) + 64);
  const long double unit = (is_double(left.precision) ? 8 : 1) * unit_roundoff(left.precision);
  const long double least = underflow(left.precision, order);
  Verdict worst = Verdict::right;
  for (Index row = 0; row < left.rows; ++row) {
    const Index source = sources.empty() ? row : sources[row];
    const long double terms = size_of_terms(left, row), sums = size_of_terms(right, source);
    const long double usual = unit * std::max(2 * std::sqrt(std::min(length, 1024.0)) * terms,
                                              3 * std::sqrt(length) * sums);
    const long double possible = unit * 16 * length * std::sqrt(length) * (terms + sums);
    for (Index vector = 0; vector < kProbeVectors; ++vector) {
      const Scalar wanted =
          host != nullptr ? host->at(source, vector) : element_of(right, source, vector);
      const Verdict verdict = verdict_on(size_of(element_of(left, row, vector) - wanted),
                                         usual + least, possible + least);
      if (verdict == Verdict::unusual) return verdict;
      worst = std::max(worst, verdict);
    }
  }
  return worst;
}

Verdict Verifier::judge_by_norm(const Equation& equation, bool has_low_rank) {
  const MatrixView left = fetch(equation.left), right = fetch(equation.right.on_device);
  wait();
  long double errors = 0, terms = 0;
  const auto square = [](long double value) { return value * value; };
  for (Index row = 0; row < right.rows; ++row) {
    terms += square(size_of_terms(left, row));
    for (Index vector = 0; vector < kProbeVectors; ++vector)
      errors += square(size_of(element_of(left, row, vector) - element_of(right, row, vector)));
  }
  const auto length = static_cast<double>(right.rows * parts(left.precision) + 64);
  const long double noise =
      (is_double(left.precision) ? 8 : 1) * unit_roundoff(left.precision) * std::sqrt(terms);
  const long double least = underflow(left.precision, right.rows);
  const double chain = std::min(length, 2048.0);
  return verdict_on(std::sqrt(errors),
                    6 * (has_low_rank ? chain : std::sqrt(chain)) * noise + least,
                    16 * length * std::sqrt(length) * noise + least);
}

Verdict Verifier::judge_scaled(const Equation& equation, double norm, Index order) {
  const MatrixView left = fetch(equation.left), right = fetch(equation.right.on_device);
  wait();
  double worst = 0;
  for (Index vector = 0; vector < kProbeVectors; ++vector) {
    for (Index row = 0; row < left.rows; ++row) {
      const double error = size_of(element_of(left, row, vector) - element_of(right, row, vector));
      if (!std::isfinite(error)) return Verdict::wrong;  // Nothing can have overflowed.
      worst = std::max(worst, error);
    }
  }
  const auto length = static_cast<double>(order * parts(left.precision) + 64);
  const double noise = (is_double(left.precision) ? 8 : 1) * unit_roundoff(left.precision) * norm;
  return verdict_on(worst, 32 * std::sqrt(length) * noise, 16 * length * std::sqrt(length) * noise);
}

long double Verifier::norm_of(const DeviceMatrix& product) {
  const MatrixView values = fetch(product);
  wait();
  long double squares = 0;
  for (Index i = 0; i < values.rows * kProbeVectors; ++i)
    squares +=
        std::norm(std::complex<long double>(element_of(values, i % values.rows, i / values.rows)));
  return std::sqrt(squares);
}

double Verifier::largest_terms(const DeviceMatrix& product) {
  const MatrixView values = fetch(product);
  wait();
  return magnitudes_of(values.block({{0, values.rows}, {kProbeVectors, kProbeVectors + 1}}))
      .largest;
}

Verdict first_failure(std::initializer_list<Verdict> verdicts) {
  const auto* found =
      std::ranges::find_if(verdicts, [](Verdict each) { return each != Verdict::right; });
  return found != verdicts.end() ? *found : Verdict::right;
}

}  // namespace offblas
