#include "host/level3_call.hpp"

#include <algorithm>

#include "host/fortran_call.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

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

// The ways to pass a problem whose result lies by columns.
class Call {
 public:
  using Name = Level3Routines::Name;

  Call(const Level3Routines& library, const Problem& problem, Index ldc)
      : library_(library),
        problem_(problem),
        m_(problem.m()),
        n_(problem.n()),
        k_(problem.k()),
        ldc_(ldc),
        alpha_(encode(problem.alpha, problem.precision())),
        beta_(encode(problem.beta, problem.precision())) {}

  bool product() const {
    if (!problem_.c.shape.is_general()) return rank_update();
    if (!problem_.a.shape.is_general()) return mirrored_operand('L', problem_.a, problem_.b);
    if (!problem_.b.shape.is_general()) return mirrored_operand('R', problem_.b, problem_.a);
    const auto a = as_fortran(problem_.a);
    const auto b = as_fortran(problem_.b);
    return a && b &&
           invoke(Name::gemm, std::max(a->ld, b->ld), &a->op, &b->op, &m_, &n_, &k_, &alpha_,
                  a->data, &a->ld, b->data, &b->ld, &beta_, problem_.c.data, &ldc_);
  }

  bool in_place(char side, const MatrixView& triangle) const {
    const auto a = as_fortran(triangle);
    if (!a || !is_whole_square(triangle)) return false;
    const char uplo = triangle.shape.lower == (a->op == 'N') ? 'L' : 'U';
    const char diag = triangle.shape.structure == Structure::unit_triangular ? 'U' : 'N';
    return invoke(problem_.operation == Operation::triangular_solve ? Name::trsm : Name::trmm,
                  a->ld, &side, &uplo, &a->op, &diag, &m_, &n_, &alpha_, a->data, &a->ld,
                  problem_.c.data, &ldc_);
  }

 private:
  static bool is_whole_square(const MatrixView& view) {
    return view.rows == view.cols && view.shape.diagonal == 0;
  }
  static bool is_hermitian(const MatrixView& view) {
    return view.shape.structure == Structure::hermitian;
  }

  bool mirrored_operand(char side, const MatrixView& mirrored, const MatrixView& other) const {
    const auto a = as_fortran(mirrored);
    const auto b = as_fortran(other);
    if (!mirrored.shape.is_mirrored() || !is_whole_square(mirrored) || !other.shape.is_general())
      return false;
    const char uplo = mirrored.shape.lower ? 'L' : 'U';
    return a && b && a->op == 'N' && b->op == 'N' &&
           invoke(is_hermitian(mirrored) ? Name::hemm : Name::symm, std::max(a->ld, b->ld), &side,
                  &uplo, &m_, &n_, &alpha_, a->data, &a->ld, b->data, &b->ld, &beta_,
                  problem_.c.data, &ldc_);
  }

  bool rank_update() const {
    const MatrixView& c = problem_.c;
    if (!c.shape.is_mirrored() || !is_whole_square(c)) return false;
    const bool hermitian = is_hermitian(c);
    const MatrixView second =
        hermitian ? problem_.b.transposed().conjugate() : problem_.b.transposed();
    const auto a = as_fortran(problem_.a);
    const auto b = as_fortran(second);
    if (!a || !b || a->op != b->op || a->op == (hermitian ? 'T' : 'C')) return false;
    const char uplo = c.shape.lower ? 'L' : 'U';
    if (problem_.terms() == 2) {
      return invoke(hermitian ? Name::her2k : Name::syr2k, std::max(a->ld, b->ld), &uplo, &a->op,
                    &n_, &k_, &alpha_, a->data, &a->ld, b->data, &b->ld, &beta_, c.data, &ldc_);
    }
    return second == problem_.a && (!hermitian || problem_.alpha.imag() == 0) &&
           invoke(hermitian ? Name::herk : Name::syrk, a->ld, &uplo, &a->op, &n_, &k_, &alpha_,
                  a->data, &a->ld, &beta_, c.data, &ldc_);
  }

  template <class... Pointers>
  bool invoke(Name name, Index largest_ld, const Pointers*... arguments) const {
    void* routine = library_.addresses[name][index_of(problem_.precision())];
    const bool fits =
        library_.wide_integers || std::max({m_, n_, k_, ldc_, largest_ld}) <= INT32_MAX;
    if (routine == nullptr || !fits) return false;
    call_fortran(routine, arguments...);
    return true;
  }

  const Level3Routines& library_;
  const Problem& problem_;
  Index m_, n_, k_, ldc_;
  Scalar alpha_, beta_;
};

}  // namespace

bool call_level3(const Level3Routines& library, const Problem& problem) {
  for (const bool is_turned : {false, true}) {
    const Problem seen = is_turned ? problem.transposed() : problem;
    const auto c = as_fortran(seen.c);
    if (!c || c->op != 'N') continue;
    const Call call(library, seen, c->ld);
    if (!seen.is_in_place() ? call.product()
        : is_turned         ? call.in_place('R', seen.b)
                            : call.in_place('L', seen.a))
      return true;
  }
  return false;
}

}  // namespace offblas
