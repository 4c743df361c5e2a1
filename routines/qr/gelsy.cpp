#include "routines/qr/gelsy.hpp"

namespace offblas {
namespace {

// Estimates the largest or the smallest singular value of a triangle that grows by one column at a
// time, with the host's laic1.
template <class Element>
class IncrementalSingularValue {
 public:
  enum Job : Index { kLargest = 1, kSmallest = 2 };

  IncrementalSingularValue(Job job, Element corner) : value(std::abs(corner)), job_(job) {}

  // Takes in the next column of `r`.
  void extend(const MatrixView& r, const Lapack& lapack) {
    const Index col = std::ssize(vector_);
    const RealOf<Element> before = value;
    Element sine{}, cosine{};
    lapack.call("fortran_laic1", job_, col, vector_.data(), before, r.at(0, col), r.at(col, col),
                &value, &sine, &cosine);
    for (Element& each : vector_) each *= sine;
    vector_.push_back(cosine);
  }

  RealOf<Element> value;

 private:
  Job job_;
  std::vector<Element> vector_{1};  // The approximate singular vector.
};

// The rank as gelsy defines it. Returns nothing if rounding errors would decide it, which the
// host's routine makes in its own way.
template <class Element>
std::optional<Index> rank_of_triangle(const MatrixView& r, double rcond, const Lapack& lapack) {
  using Estimate = IncrementalSingularValue<Element>;
  Estimate largest(Estimate::kLargest, get<Element>(r, 0, 0)),
      smallest(Estimate::kSmallest, get<Element>(r, 0, 0));
  const double noise = 4 * unit_roundoff(r.precision) * std::sqrt(static_cast<double>(r.rows));
  const Index length = std::min(r.rows, r.cols);
  for (Index rank = 1; rank < length; ++rank) {
    largest.extend(r, lapack);
    smallest.extend(r, lapack);
    if (smallest.value < noise * largest.value && rcond < 2 * noise) return std::nullopt;
    if (largest.value * rcond > smallest.value) return rank;
  }
  return length;
}

// Whether gelsy would take the matrix as it is. It scales one that is near overflow or underflow.
bool needs_no_scaling(const MatrixView& matrix) {
  const Magnitudes elements = magnitudes_of(matrix);
  const double least = 4 * safe_minimum(matrix.precision);
  return elements.is_finite() && elements.largest > least && elements.largest < 1 / least;
}

}  // namespace

Composition Gelsy::compose(const Parts& parts) const {
  const HostBlas& host = parts.host;
  const MatrixView sides = b.row_range({0, a.rows});
  if (!needs_no_scaling(sides)) return {.declined = Reason::extreme_values};
  const ScratchQr qr(parts, a, b.cols);
  const ScratchMatrix x(b), right_tau(a.precision, qr.tau.rows, 1);
  const std::optional<std::vector<Index>> sources = factorisation.factorise(qr, parts);
  if (!sources) return {.declined = Reason::doubtful_result};
  // The first row of R has the size of the matrix's largest elements, within a modest factor.
  if (!needs_no_scaling(qr.matrix.row_range({0, 1}))) return {.declined = Reason::extreme_values};
  const std::optional<Index> found = with_element_type(a.precision, [&]<class Element>(Element) {
    return rank_of_triangle<Element>(qr.matrix, rcond, host.lapack);
  });
  if (!found) return {.declined = Reason::doubtful_rank};

  copy_stored(host, sides, x.row_range({0, a.rows}));
  qr.reflect(qr.tau.rows, /*is_adjoint=*/true, x.row_range({0, a.rows}));
  const MatrixView trapezoid = qr.matrix.row_range({0, *found}),
                   solutions = x.row_range({0, a.cols});
  const bool is_deficient = *found < a.cols;
  if (is_deficient) {
    host.lapack.call("tzrzf", *found, a.cols, trapezoid, right_tau.data, qr.workspace.data,
                     qr.workspace.rows);
  }
  qr.substitute(*found, x);
  if (is_deficient) {
    host.run(scaling(0, x.row_range({*found, a.cols})));
    host.lapack.call("ormrz", 'L', adjoint_flag(a.precision), a.cols, b.cols, *found,
                     a.cols - *found, trapezoid, right_tau.data, solutions, qr.workspace.data,
                     qr.workspace.rows);
  }

  factorisation.write(qr, *sources, host);
  rank.set(0, *found);
  for_each_column_in_parallel(host, b, [&](Index col) {
    for (Index row = 0; row < b.rows; ++row) {
      std::memcpy(b.at(row < a.cols ? (*sources)[row] : row, col), x.at(row, col),
                  element_bytes(b.precision));
    }
  });
  return {};
}

}  // namespace offblas
