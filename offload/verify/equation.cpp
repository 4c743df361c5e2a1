#include "offload/verify/equation.hpp"

#include <cfloat>

#include "heuristics/blocking.hpp"
#include "offload/verify/error_bounds.hpp"

namespace offblas {
namespace {

using command::kProbeVectors;
using Measure = Tolerance::Measure;

// The passes of sums between a matrix and its unitary factors: the reduction from both sides, the
// back-transformation and the check's three products, each of which projects and then updates.
constexpr double kUnitaryPasses = 12;

// The shorter side of an equation goes on with zeros.
Scalar element_of(const MatrixView& matrix, Index row, Index col) {
  return row < matrix.rows ? element_at(matrix, row, col) : 0;
}

double size_of_terms(const MatrixView& product, Index row) {
  return element_of(product, row, kProbeVectors).real();
}

// A result that is not finite may be the data's doing, and the host finds out.
Verdict verdict_on(long double error, long double usual, long double possible) {
  if (!std::isfinite(error + possible)) return Verdict::unusual;
  return error <= usual ? Verdict::right : error <= possible ? Verdict::doubtful : Verdict::wrong;
}

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// The two sides of one equation, once they have come down.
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
        // Each of the order squared terms may underflow in each pass, and meet the largest input.
        underflow_(64 * underflow_loss(left_.precision) * order_ * order_ *
                   (1.0L + largest_input)) {}

  Verdict verdict() const {
    switch (tolerance_.measure) {
      case Measure::componentwise: return componentwise();
      case Measure::normwise: return normwise();
      case Measure::unitary_residual: return unitary_residual();
      case Measure::orthogonality: return largest_within(usual_loss_of_orthogonality());
      case Measure::merged_orthogonality:
        // Merged vectors are mostly near zero, so a dropped element shows only under a tight
        // threshold. The host finds each merge's roots, weights and norms in double precision, so
        // only there do those three steps round beside the product.
        return largest_within(
            ErrorBounds::kDeviations *
            bounds_.deviation((is_double(left_.precision) ? 4 : 1) * kUnitaryPasses));
    }
    return Verdict::wrong;
  }

 private:
  Index source_of(Index row) const {
    return equation_.row_sources.empty() ? row : equation_.row_sources[row];
  }

  double error_at(Index row, Index vector) const {
    const Scalar wanted = equation_.right_on_host
                              ? equation_.right_on_host->at(source_of(row), vector)
                              : element_of(right_, source_of(row), vector);
    return size_of(element_of(left_, row, vector) - wanted);
  }

  // Errors grow with the left side's terms where those cancel, and no kernel adds up more than a
  // block of those in a row. Otherwise errors grow with the sums, for which the right side's terms
  // stand. Both sides have added those up.
  Verdict componentwise() const {
    const long double of_terms = bounds_.usual(1, kMaxBlockDepth), of_sums = bounds_.usual(2),
                      possible = bounds_.possible();
    Verdict worst = Verdict::right;
    for (Index row = 0; row < left_.rows; ++row) {
      const long double terms = size_of_terms(left_, row),
                        sums = size_of_terms(right_, source_of(row));
      for (Index vector = 0; vector < kProbeVectors; ++vector) {
        const Verdict verdict = verdict_on(error_at(row, vector),
                                           std::max(of_terms * terms, of_sums * sums) + underflow_,
                                           possible * (terms + sums) + underflow_);
        if (verdict == Verdict::unusual) return verdict;
        worst = std::max(worst, verdict);
      }
    }
    return worst;
  }

  // The routine and the check each apply the reflectors and multiply by probes, which makes four
  // passes for each probe vector. A reflection is two products in a row, each of up to a block.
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
                      bounds_.possible() * std::sqrt(terms) + underflow_);
  }

  // The errors of these probe vectors, relative to the norm. The matrix was scaled so that nothing
  // can overflow, and so an error that is not finite counts as huge.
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

  Verdict largest_within(double usual) const {
    return verdict_on(std::ranges::max(relative_errors()), usual, bounds_.possible());
  }

  // One wrong element in a reduction becomes an error of rank one, which every row shares, and
  // which both probes may happen to meet almost at a right angle. The median of the rows still
  // shows it. By Chebyshev's inequality, a median is at most sqrt(2) standard deviations. The rank
  // of a sample's median has a standard error of 1 / (2 sqrt(rows)).
  Verdict unitary_residual() const {
    const double sampling =
        1 + ErrorBounds::kDeviations / (2 * std::sqrt(static_cast<double>(left_.rows)));
    const double usual_median = std::sqrt(2.0) * sampling * bounds_.deviation(kUnitaryPasses);
    Verdict verdict = largest_within(bounds_.lapack_threshold());
    for (Index vector = 0; verdict == Verdict::right && vector < kProbeVectors; ++vector)
      verdict = verdict_on(median_of(relative_errors({vector, vector + 1})), usual_median,
                           bounds_.possible());
    return verdict;
  }

  // In single precision vectors have many elements near LAPACK's threshold, so a wrong one could
  // pass it. All rows round alike, and so their median measures this device's standard deviation.
  double usual_loss_of_orthogonality() const {
    if (tolerance_.errors_add_up || is_double(left_.precision)) return bounds_.lapack_threshold();
    constexpr double kMedianOfNormalSizes = 0.6745;  // In standard deviations.
    const double deviation = std::max(bounds_.deviation(kUnitaryPasses),
                                      median_of(relative_errors()) / kMedianOfNormalSizes);
    return std::min(ErrorBounds::kDeviations * deviation, bounds_.lapack_threshold());
  }

  const Equation& equation_;
  const Tolerance& tolerance_;
  const MatrixView &left_, &right_;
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
        std::complex<long double>(element_of(product, i % product.rows, i / product.rows)));
  return std::sqrt(squares);
}

}  // namespace offblas
