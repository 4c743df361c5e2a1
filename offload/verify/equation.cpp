#include "offload/verify/equation.hpp"

#include <cfloat>

#include "heuristics/blocking.hpp"
#include "offload/verify/error_bounds.hpp"

namespace offblas {
namespace {

using command::kProbeVectors;
using Measure = Tolerance::Measure;

// The number of summations that contribute rounding errors when a matrix is compared with its
// unitary factors. There are six steps (the reduction from both sides, the back-transformation, and
// the check's three products), and each step sums twice: it projects and then updates.
constexpr double kUnitaryPasses = 12;

// Reads an element of one side of an equation. If the sides differ in length, the shorter is padded
// with zeros.
Scalar element_or_zero(const MatrixView& matrix, Index row, Index col) {
  return row < matrix.rows ? element_at(matrix, row, col) : 0;
}

// The size of the terms that were summed in one row of a matrix-times-probes product. The device
// stores that size in the column after the probe vectors.
double size_of_terms(const MatrixView& product, Index row) {
  return element_or_zero(product, row, kProbeVectors).real();
}

// Grades an error against the `usual` rounding error and the `worst_case` bound. NaN or Inf may
// come from the caller's data and not from a fault, so it gives `unusual`, and the host redoes the
// call.
Verdict verdict_on(long double error, long double usual, long double worst_case) {
  if (!std::isfinite(error + worst_case)) return Verdict::unusual;
  return error <= usual ? Verdict::right : error <= worst_case ? Verdict::doubtful : Verdict::wrong;
}

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Compares the two sides of one equation. The constructor waits until both have been downloaded
// from the device.
class Comparison {
 public:
  Comparison(const Equation& equation, double largest_input)
      : equation_(equation),
        tolerance_(equation.tolerance),
        left_(equation.left.get()),
        right_(equation.right.get()),
        order_(std::max({tolerance_.measure == Measure::normwise ? right_.rows : left_.rows,
                         tolerance_.order,
                         equation.right_on_host ? equation.right_on_host->probes().rows : 0})),
        bounds_(left_.precision, order_),
        // The absolute error allowed for underflow: each of the order^2 terms may underflow in each
        // summation, and the loss may then be multiplied by the largest input.
        underflow_(64 * underflow_loss(left_.precision) * order_ * order_ *
                   (1.0L + largest_input)) {}

  Verdict verdict() const {
    switch (tolerance_.measure) {
      case Measure::componentwise: return componentwise();
      case Measure::normwise: return normwise();
      case Measure::unitary_residual: return unitary_residual();
      case Measure::orthogonality: return judge_largest_error(usual_loss_of_orthogonality());
      case Measure::merged_orthogonality:
        // Eigenvectors merged by divide and conquer are mostly near zero, so a dropped element
        // shows only under a tight threshold. The host computes each merge's roots, weights and
        // norms in double precision. Those three steps add rounding errors comparable to the
        // product's only when the matrix is in double precision too, hence the factor of 4.
        return judge_largest_error(
            ErrorBounds::kDeviations *
            bounds_.deviation((is_double(left_.precision) ? 4 : 1) * kUnitaryPasses));
    }
    return Verdict::wrong;
  }

 private:
  Index right_row_of(Index row) const {
    return equation_.row_sources.empty() ? row : equation_.row_sources[row];
  }

  // The absolute difference between the two sides in one row, for one of the probe vectors.
  double error_at(Index row, Index vector) const {
    const Scalar wanted = equation_.right_on_host
                              ? equation_.right_on_host->at(right_row_of(row), vector)
                              : element_or_zero(right_, right_row_of(row), vector);
    return size_of(element_or_zero(left_, row, vector) - wanted);
  }

  // Judges each row against the larger of two error estimates. Where the terms of the left side
  // cancel, the error is proportional to those terms, of which no kernel adds more than
  // kMaxBlockDepth in a row. Otherwise the error is proportional to the sums, which the right
  // side's terms represent, and which both sides have accumulated (two passes).
  Verdict componentwise() const {
    const long double per_term = bounds_.usual(1, kMaxBlockDepth), per_sum = bounds_.usual(2),
                      worst_case = bounds_.worst_case();
    Verdict worst = Verdict::right;
    for (Index row = 0; row < left_.rows; ++row) {
      const long double terms = size_of_terms(left_, row),
                        sums = size_of_terms(right_, right_row_of(row));
      for (Index vector = 0; vector < kProbeVectors; ++vector) {
        const Verdict verdict = verdict_on(error_at(row, vector),
                                           std::max(per_term * terms, per_sum * sums) + underflow_,
                                           worst_case * (terms + sums) + underflow_);
        if (verdict == Verdict::unusual) return verdict;
        worst = std::max(worst, verdict);
      }
    }
    return worst;
  }

  // Judges the 2-norm of all errors, for factorisations by Householder reflections. The routine and
  // the check each apply the reflectors and multiply by the probe vectors, which makes four
  // summation passes for each probe vector. A reflection is two products in a row, each of up to
  // kMaxBlockDepth terms.
  Verdict normwise() const {
    constexpr double kPasses = 4 * kProbeVectors, kChain = 2 * kMaxBlockDepth;
    const auto square = [](long double value) { return value * value; };
    long double errors = 0, terms = 0;
    for (Index row = 0; row < right_.rows; ++row) {
      terms += square(size_of_terms(left_, row));
      for (Index vector = 0; vector < kProbeVectors; ++vector)
        errors += square(error_at(row, vector));
    }
    const double usual = tolerance_.errors_add_up ? bounds_.usual_if_errors_add_up(kPasses, kChain)
                                                  : bounds_.usual(kPasses, kChain);
    return verdict_on(std::sqrt(errors), usual * std::sqrt(terms) + underflow_,
                      bounds_.worst_case() * std::sqrt(terms) + underflow_);
  }

  // The error in every row for the given probe vectors, divided by the matrix's norm. The matrix
  // was scaled so that nothing can overflow, so an error that is NaN or Inf counts as huge.
  std::vector<double> relative_errors(Range vectors = {0, kProbeVectors}) const {
    std::vector<double> errors;
    for (Index vector = vectors.begin; vector < vectors.end; ++vector) {
      for (Index row = 0; row < left_.rows; ++row) {
        const double error = error_at(row, vector);
        errors.push_back(error == 0 ? 0 : std::fmin(error / tolerance_.norm, DBL_MAX));
      }
    }
    return errors;
  }

  Verdict judge_largest_error(double usual) const {
    return verdict_on(std::ranges::max(relative_errors()), usual, bounds_.worst_case());
  }

  // Judges the largest error and also the median error. One wrong element during a reduction
  // becomes an error of rank one that is spread over all rows, and both probe vectors may happen to
  // be almost orthogonal to it. The median over the rows still reveals it. By Chebyshev's
  // inequality, the median error of a right result is at most sqrt(2) standard deviations.
  // `sampling` allows for the uncertainty of a sample's median, whose rank has a standard error of
  // 1 / (2 sqrt(rows)).
  Verdict unitary_residual() const {
    const double sampling =
        1 + ErrorBounds::kDeviations / (2 * std::sqrt(static_cast<double>(left_.rows)));
    const double usual_median =
        std::sqrt(2.0) * sampling * bounds_.deviation(kUnitaryPasses + tolerance_.further_passes);
    Verdict verdict = judge_largest_error(bounds_.lapack_threshold());
    for (Index vector = 0; verdict == Verdict::right && vector < kProbeVectors; ++vector)
      verdict = verdict_on(median_of(relative_errors({vector, vector + 1})), usual_median,
                           bounds_.worst_case());
    return verdict;
  }

  // The threshold for the error in V' * (V * x) = x. In single precision, many elements of the
  // vectors are about as small as LAPACK's test threshold, so a wrong element could pass that. All
  // rows have similar rounding errors, so their median estimates this device's standard deviation,
  // which gives a tighter threshold.
  double usual_loss_of_orthogonality() const {
    if (tolerance_.errors_add_up || is_double(left_.precision)) return bounds_.lapack_threshold();
    // The median absolute value of a normal random variable, in standard deviations.
    constexpr double kMedianOfNormalSizes = 0.6745;
    const double deviation = std::max(bounds_.deviation(kUnitaryPasses),
                                      median_of(relative_errors()) / kMedianOfNormalSizes);
    return std::min(ErrorBounds::kDeviations * deviation, bounds_.lapack_threshold());
  }

  const Equation& equation_;
  const Tolerance& tolerance_;
  const MatrixView &left_, &right_;

  // The length of the longest sum on either side, in elements.
  Index order_;
  ErrorBounds bounds_;
  long double underflow_;
};

}  // namespace

Verdict judge(std::span<const Equation> equations, double largest_input) {
  for (const Equation& equation : equations) {
    if (const Verdict verdict = Comparison(equation, largest_input).verdict();
        verdict != Verdict::right)
      return verdict;
  }
  return Verdict::right;
}

std::vector<double> sizes_of_terms(const MatrixView& product) {
  std::vector<double> sizes(product.rows);
  for (Index row = 0; row < product.rows; ++row) sizes[row] = size_of_terms(product, row);
  return sizes;
}

long double norm_of_vectors(const MatrixView& product) {
  long double squares = 0;
  for (Index i = 0; i < product.rows * kProbeVectors; ++i)
    squares += std::norm(
        std::complex<long double>(element_or_zero(product, i % product.rows, i / product.rows)));
  return std::sqrt(squares);
}

}  // namespace offblas
