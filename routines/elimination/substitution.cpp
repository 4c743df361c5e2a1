#include "routines/elimination/substitution.hpp"

namespace offblas {

Solution substitute(Stream& stream, const Triangles<DeviceMatrix>& triangles, const Probed& b,
                    bool is_b_lower) {
  stream.trsm(triangles.lower, b.matrix, is_b_lower);
  return substitute_backward(stream, triangles, b);
}

void substitute(const Parts& parts, const Triangles<MatrixView>& triangles, const MatrixView& b) {
  for (const MatrixView& triangle : {triangles.lower, triangles.upper})
    run_part(parts, in_place(Operation::triangular_solve, 1, triangle, b));
}

Solution substitute_backward(Stream& stream, const Triangles<DeviceMatrix>& triangles,
                             const Probed& b) {
  const DeviceMatrix after_forward = stream.probe_product(b.matrix, b.probes);
  stream.trsm(triangles.upper, b.matrix);
  return {b, triangles, after_forward};
}

std::vector<Equation> residuals_of(Stream& stream, const Solution& solution,
                                   std::vector<Equation> earlier,
                                   std::optional<DeviceMatrix> solved) {
  const auto& [x, triangles, after_forward] = solution;
  if (!solved) solved = stream.probe_product(x.matrix, x.probes);
  earlier.push_back(
      stream.equation(stream.probe_product(triangles.lower, after_forward), x.product));
  earlier.push_back(
      stream.equation(stream.probe_product(triangles.upper, *solved), {after_forward}));
  return earlier;
}

Work substitution_work(const MatrixView& factors, const MatrixView& b) {
  Work work = work_of(in_place(Operation::triangular_solve, 1,
                               factors.as_triangle(Structure::triangular, /*lower=*/true), b));
  work.flops *= 2;
  work.bytes = factors.stored_bytes() + 2 * b.stored_bytes();
  // Libraries solve for a single vector on one thread.
  if (b.cols == 1) work.most_host_threads = 1;
  return work;
}

}  // namespace offblas
