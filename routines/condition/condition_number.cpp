#include "routines/condition/condition_number.hpp"

namespace offblas {
namespace {

// The largest sum of absolute values in a column of a triangle, or NaN if an element is not finite.
double one_norm_of_triangle(const HostBlas& host, const MatrixView& triangle) {
  std::vector<double> sums(triangle.cols,
                           triangle.shape.structure == Structure::unit_triangular ? 1 : 0);
  with_element_type(triangle.precision, [&]<class Element>(Element) {
    const auto add = [&](Index row, Index col) {
      sums[col] += std::abs(get<Element>(triangle, row, col));
    };
    // Each thread sums some columns, and reads them in the order of memory.
    const auto add_columns = [&](Range cols) {
      const bool by_columns = triangle.lies_by_columns();
      const Shape shape = by_columns ? triangle.shape : triangle.shape.transposed();
      const auto [along, lines] =
          by_columns ? Block{{0, triangle.rows}, cols} : Block{cols, {0, triangle.rows}};
      for (Index line = lines.begin; line < lines.end; ++line) {
        const Range stored = shape.stored_rows(along, line);
        for (Index at = stored.begin; at < stored.end; ++at)
          by_columns ? add(at, line) : add(line, at);
      }
    };
    for_each_range_in_parallel(host, triangle.cols, triangle.bytes(), std::cref(add_columns));
  });
  return std::ranges::all_of(sums, is_finite<double>) ? std::ranges::max(sums) : NAN;
}

}  // namespace

// The host's routines guard each step of a solve against overflow, on one thread. That costs little
// while the factors fit in the caches.
bool ConditionNumber::has_blocked_form(const HostBlas& host) const {
  return inverse.form == InverseNorm::Form::indefinite
             ? repays_conversion(host, a, /*sides=*/1)
             : a.rows >= InverseNorm::kSmallestBlockedOrder;
}

Composition ConditionNumber::compose(const Parts& parts) const {
  const HostBlas& host = parts.host;
  InverseNorm task = inverse;
  std::optional<IndefiniteFactors> indefinite;
  if (task.form == InverseNorm::Form::indefinite) {
    std::optional<BlockDiagonal> d = BlockDiagonal::of(a, ipiv);
    if (!d) return {.declined = Reason::unusual_matrix};
    task.indefinite = &indefinite.emplace(host, a, std::move(*d));
    task.a = indefinite->l();
  }
  const ScratchMatrix scratch(a.precision, a.rows, InverseNorm::kScratchColumns);
  double inverse_norm = NAN;
  task.lapack = &host.lapack;
  task.scratch = scratch;
  task.estimate = &inverse_norm;
  // A solve that overflows only sends the call to the host's routine, which avoids that by scaling.
  // So it must not raise a floating-point flag or trap in the program.
  const ThreadStateGuard guard;
  run_part(parts, task);
  const double own_norm =
      norm ? *norm : one_norm_of_triangle(host, task.is_infinity_norm ? a.transposed() : a);
  const double least = safe_minimum(a.precision), reciprocal = 1 / inverse_norm / own_norm;
  // Near the ends of the range, the host's scaling decides between a tiny value and zero.
  if (!(reciprocal > least && inverse_norm > least && inverse_norm < 1 / least))
    return {.declined = Reason::unusual_matrix};
  fill_matrix(rcond, [&](Index, Index) { return reciprocal; });
  return {};
}

}  // namespace offblas
