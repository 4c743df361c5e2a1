#include "offload/verify/verifier.hpp"

#include <algorithm>
#include <cfloat>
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

// Of one row, in an equation between unitary factors and a matrix with this 2-norm.
class UnitaryRounding {
 public:
  UnitaryRounding(Precision precision, double norm, Index order)
      : is_double_(is_double(precision)),
        length_(static_cast<double>(order * parts(precision) + 64)),
        noise_(unit_roundoff(precision) * norm * std::sqrt(length_)) {}

  // Ordinary matrices come to half of this. Divide and conquer runs in double on the host, so only
  // in double do its errors count.
  double usual() const { return (is_double_ ? 14 : 7) * noise_; }

  // In constant matrices errors add up, to some 15 times the noise, and in large or tall ones
  // to 80. Only double has the digits to spare for those.
  double hard() const { return (is_double_ ? 256 : 32) * noise_; }

  double possible() const { return hard() * length_ / 2; }

  // Of the median of so many rows, which is steadier the more they are. Errors that add up do so in
  // a few rows, so the worst case is a nearly unitary matrix, at about half of this.
  double median(Index rows) const {
    return 1.6 * (1 + 3 / std::sqrt(static_cast<double>(rows))) * noise_;
  }

 private:
  bool is_double_;
  double length_, noise_;
};

// It reorders the values.
double median_of(std::span<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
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

std::vector<double> Verifier::errors_in(const Equation& equation) {
  const MatrixView left = fetch(equation.left), right = fetch(equation.right.on_device);
  wait();
  std::vector<double> errors;
  for (Index vector = 0; vector < kProbeVectors; ++vector) {
    for (Index row = 0; row < left.rows; ++row) {
      const double error = size_of(element_of(left, row, vector) - element_of(right, row, vector));
      errors.push_back(std::isfinite(error) ? error : DBL_MAX);  // Nothing can have overflowed.
    }
  }
  return errors;
}

// One wrong element in a reduction becomes an error of rank one, which every row shares, and which
// both probes may happen to meet almost at a right angle. The rows' median still shows it then.
Verdict Verifier::judge_scaled(const Equation& equation, double norm, Index order) {
  const UnitaryRounding rounding(equation.left.precision, norm, order);
  std::vector<double> errors = errors_in(equation);
  Verdict worst = verdict_on(std::ranges::max(errors), rounding.hard(), rounding.possible());
  const Index rows = equation.left.rows;
  for (Index vector = 0; vector < kProbeVectors; ++vector) {
    const double median = median_of(std::span(errors).subspan(vector * rows, rows));
    worst = first_failure({worst, verdict_on(median, rounding.median(rows), rounding.possible())});
  }
  return worst;
}

// Vectors have many small elements, so a threshold must be close to let no wrong one pass. All rows
// round alike, and so their median shows what is usual on this device. In double, the few rows
// whose errors add up would raise false alarms.
Verdict Verifier::judge_orthogonality(const Equation& equation, Index order, bool is_hard) {
  const Precision precision = equation.left.precision;
  const UnitaryRounding rounding(precision, 1, order);
  std::vector<double> errors = errors_in(equation);
  constexpr double kEightDeviations = 12;  // In medians of the sizes.
  const double usual =
      is_hard || is_double(precision)
          ? rounding.hard()
          : std::clamp(kEightDeviations * median_of(errors), rounding.usual(), rounding.hard());
  return verdict_on(std::ranges::max(errors), usual, rounding.possible());
}

// A small element is lost most easily here, where most are small. And no reflector has been applied
// yet, so hard matrices round like any other.
Verdict Verifier::judge_merged_vectors(const Equation& equation) {
  const UnitaryRounding rounding(equation.left.precision, 1, equation.left.rows);
  return verdict_on(std::ranges::max(errors_in(equation)), rounding.usual(), rounding.possible());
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

std::vector<double> Verifier::sizes_of_terms(const DeviceMatrix& product) {
  const MatrixView values = fetch(product);
  wait();
  std::vector<double> sizes(values.rows);
  for (Index row = 0; row < values.rows; ++row) sizes[row] = size_of_terms(values, row);
  return sizes;
}

Verdict first_failure(std::initializer_list<Verdict> verdicts) {
  const auto* found =
      std::ranges::find_if(verdicts, [](Verdict each) { return each != Verdict::right; });
  return found != verdicts.end() ? *found : Verdict::right;
}

}  // namespace offblas
