#include "routines/substitution.hpp"

namespace offblas {

Solution substitute(Stream& stream, const Triangles<DeviceMatrix>& triangles, const DeviceMatrix& x,
                    bool is_x_lower) {
  const Lines sampled = choose_lines(x.cols, kSampledSolveLines);
  const DeviceMatrix halfway = stream.allocate(x.rows, sampled.count);
  stream.trsm(triangles.lower, x, is_x_lower);
  stream.copy(columns_at(x, sampled), halfway);
  stream.trsm(triangles.upper, x);
  return {x, sampled, halfway};
}

Verdict check_solution(Verifier& verifier, const Triangles<Sample>& rows, const Solution& solution,
                       const Elements& right_sides, std::span<const Index> places) {
  const auto& [x, sampled, halfway_on_device] = solution;
  const auto place = [&](Index row) { return places.empty() ? row : places[row]; };
  const Elements halfway = elements_of(verifier.fetch(halfway_on_device));
  const Elements solved = elements_of(verifier.columns(x, sampled).values);
  // An overflow anywhere spreads to the row that is solved last.
  const MatrixView last = verifier.fetch(x.block({{place(0), place(0) + 1}, {0, x.cols}}));
  verifier.wait();
  if (!magnitudes_of(last).is_finite()) return Verdict::unusual;
  const Lines& cols = sampled;
  const bool is_right =
      solves(
          rows.lower, halfway, [&](Index row, Index j) { return right_sides(row, cols[j]); },
          cols.count) &&
      solves(
          rows.upper, [&](Index row, Index j) { return solved(place(row), j); }, halfway,
          cols.count);
  return is_right ? Verdict::right : Verdict::wrong;
}

Work substitution_work(const MatrixView& factors, const MatrixView& b) {
  Work work = work_of(in_place(Operation::triangular_solve, 1,
                               factors.as_triangle(Structure::triangular, true), b));
  work.flops *= 2;
  work.bytes = factors.stored_bytes() + 2 * b.stored_bytes();
  return work;
}

}  // namespace offblas
