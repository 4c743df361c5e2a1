#include "routines/substitution.hpp"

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
  const DeviceMatrix halfway = stream.gemv(b.matrix, b.probes);
  stream.trsm(triangles.upper, b.matrix);
  return {b, triangles, halfway};
}

SolutionCheck Solution::check(Stream& stream) const {
  const DeviceMatrix solved = stream.gemv(x.matrix, x.probes);
  return {solved, stream.equation(stream.gemv(triangles.lower, halfway), x.product),
          stream.equation(stream.gemv(triangles.upper, solved), {halfway})};
}

Work substitution_work(const MatrixView& factors, const MatrixView& b) {
  Work work = work_of(in_place(Operation::triangular_solve, 1,
                               factors.as_triangle(Structure::triangular, true), b));
  work.flops *= 2;
  work.bytes = factors.stored_bytes() + 2 * b.stored_bytes();
  return work;
}

}  // namespace offblas
