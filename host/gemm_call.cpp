#include "host/gemm_call.hpp"

#include <algorithm>
#include <bit>

#include "problem/elements.hpp"

namespace offblas {
namespace {

// A pointer to a 64-bit integer then serves a 32-bit library too.
static_assert(std::endian::native == std::endian::little);

// A view as Fortran takes it.
struct FortranMatrix {
  char op;
  const void* data;
  Index ld;
};

std::optional<Index> leading_dimension(const MatrixView& view) {
  const Index least = std::max<Index>(1, view.rows);
  const Index ld = view.cols > 1 ? view.col_stride : least;
  if ((view.rows > 1 && view.row_stride != 1) || ld < least) return std::nullopt;
  return ld;
}

std::optional<FortranMatrix> as_fortran(const MatrixView& view) {
  if (const auto ld = leading_dimension(view); ld && !view.conjugated) {
    return FortranMatrix{'N', view.data, *ld};
  }
  if (const auto ld = leading_dimension(view.transposed())) {
    return FortranMatrix{view.conjugated ? 'C' : 'T', view.data, *ld};
  }
  return std::nullopt;
}

bool call_as_it_lies(const GemmRoutines& library, const Problem& problem) {
  void* gemm = library.gemm[index_of(problem.precision())];
  const auto a = as_fortran(problem.a);
  const auto b = as_fortran(problem.b);
  const auto c = as_fortran(problem.c);
  if (gemm == nullptr || !a || !b || !c || c->op != 'N') return false;
  const Index m = problem.m();
  const Index n = problem.n();
  const Index k = problem.k();
  if (!library.wide_integers && std::max({m, n, k, a->ld, b->ld, c->ld}) > INT32_MAX) return false;
  const Scalar alpha = encode(problem.alpha, problem.precision());
  const Scalar beta = encode(problem.beta, problem.precision());
  using In = const void*;
  reinterpret_cast<void (*)(In, In, In, In, In, In, In, In, In, In, In, In, In, std::size_t,
                            std::size_t)>(gemm)(&a->op, &b->op, &m, &n, &k, &alpha, a->data, &a->ld,
                                                b->data, &b->ld, &beta, c->data, &c->ld, 1, 1);
  return true;
}

}  // namespace

bool call_gemm(const GemmRoutines& library, const Problem& problem) {
  return call_as_it_lies(library, problem) || call_as_it_lies(library, problem.transposed());
}

}  // namespace offblas
