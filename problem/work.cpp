#include "problem/work.hpp"

namespace offblas {
namespace {

// The BLAS routine whose speed a problem is expected to have on the host.
Family family_of(const Problem& problem) {
  if (std::min({problem.m(), problem.n(), problem.k()}) == 1) return Family::vector;
  if (problem.operation == Operation::triangular_solve) return Family::trsm;
  if (problem.operation == Operation::triangular_multiply) return Family::trmm;
  if (problem.operation == Operation::product_and_mirror) return Family::syr2k;
  if (!problem.c.shape.is_general()) return Family::syrk;
  return problem.a.shape.is_general() && problem.b.shape.is_general() ? Family::gemm : Family::symm;
}

}  // namespace

Aspect Work::aspect() const {
  // A problem counts as square while its largest size is less than this many times its smallest.
  constexpr Index kLopsided = 6;
  const auto [least, most] = std::minmax({m, n, k});
  if (most / kLopsided < least) return Aspect::square;
  if (k == least) return Aspect::shallow;
  return std::max(m, n) <= most / kLopsided ? Aspect::deep : Aspect::narrow;
}

Work work_of(const Problem& problem) {
  Work work{problem.precision(), family_of(problem), problem.m(), problem.n(), problem.k()};
  work.count = problem.count;
  if (problem.is_degenerate()) return work;
  work.flops = problem.flops();
  work.bytes = operand_bytes(problem);
  return work;
}

}  // namespace offblas
