#include "routines/nonsymmetric_eigen/balancing.hpp"

#include "heuristics/value_limits.hpp"
#include "routines/nonsymmetric_eigen/quasi_triangle.hpp"

namespace offblas {
namespace {

// The squared 2-norms of the rows and the columns of a matrix, without its diagonal.
struct SquaredNorms {
  // Each thread adds up the rows of its own slabs of columns.
  SquaredNorms(const HostBlas& host, const MatrixView& matrix)
      : rows(matrix.rows), cols(matrix.cols) {
    const Index n = matrix.rows, slabs = threads_for_passes(host), width = ceil_div(n, slabs);
    std::vector<double> partial(slabs * n);
    with_element_type(matrix.precision, [&]<class Element>(Element) {
      const auto add_up = [&](Range some) {
        for (Index col = some.begin * width; col < std::min(n, some.end * width); ++col) {
          const Element* column = column_of<Element>(matrix, col);
          double* of_rows = &partial[col / width * n];
          double sum = 0;
          for (Index row = 0; row < n; ++row) {
            const double square = row == col ? 0 : square_of(column[row]);
            of_rows[row] += square;
            sum += square;
          }
          cols[col] = sum;
        }
      };
      for_each_range_in_parallel(host, slabs, matrix.bytes(), std::cref(add_up));
    });
    for (Index i = 0; i < slabs * n; ++i) rows[i % n] += partial[i];
  }

  template <class Element>
  static double square_of(Element value) {
    const double real = std::real(value), imaginary = std::imag(value);
    return std::is_floating_point_v<Element> ? real * real : real * real + imaginary * imaginary;
  }

  std::vector<double> rows, cols;
};

}  // namespace

// gebal reads the matrix by rows on one thread, which takes longer than a device needs for the
// Hessenberg form. So a parallel pass first finds out whether gebal would change anything. It
// scales a row only if the row's and the column's norms differ by a factor of two.
std::optional<Balancing> Balancing::of(const HostBlas& host, const MatrixView& matrix, char job) {
  constexpr double kSafeRatioOfSquares = 3.5;
  const Precision precision = matrix.precision;
  const Index n = matrix.rows;
  const SquaredNorms norms(host, matrix);
  bool would_permute = false, would_scale = false;
  double total = 0;
  for (Index i = 0; i < n; ++i) {
    const double on_diagonal = SquaredNorms::square_of(element_at(matrix, i, i));
    const double row = norms.rows[i] + on_diagonal, col = norms.cols[i] + on_diagonal;
    would_permute |= norms.rows[i] == 0 || norms.cols[i] == 0;
    would_scale |= !std::isless(std::fmax(row, col) / kSafeRatioOfSquares, std::fmin(row, col));
    total += col;
  }
  // The drivers leave a matrix unscaled if the square of its largest element is between this limit
  // and its reciprocal.
  const double limit = safe_minimum(precision) / (2 * unit_roundoff(precision));
  if (!std::isgreater(total, limit * static_cast<double>(n * n)) || total > 1 / limit)
    return std::nullopt;

  Balancing balancing{.block = {0, n}, .scale = std::vector<double>(n, 1)};
  const bool permutes = job == 'P' || job == 'B', scales = job == 'S' || job == 'B';
  if (!(permutes && would_permute) && !(scales && would_scale)) return balancing;
  const ScratchMatrix scale(real_precision(precision), n, 1);
  Index first = 0, last = 0;
  host.lapack.call("fortran_gebal", job, n, matrix, &first, &last, scale.data);
  balancing.block = {first - 1, last};
  for (Index i = 0; i < n; ++i) balancing.scale[i] = element_at(scale, i, 0).real();
  return balancing;
}

}  // namespace offblas
