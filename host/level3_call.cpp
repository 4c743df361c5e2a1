#include "host/level3_call.hpp"

#include <algorithm>

#include "host/fortran_call.hpp"
#include "problem/elements.hpp"

namespace offblas {
namespace {

// The three arguments by which Fortran BLAS takes a matrix operand.
struct FortranMatrix {
  char op;  // The `trans` letter: N, T or C.
  const void* data;
  Index ld;
};

// The leading dimension of a view as a column-major matrix, or nullopt if its strides do not
// describe one. The stride of a dimension of size 1 is irrelevant, and is ignored.
std::optional<Index> leading_dimension(const MatrixView& view) {
  const Index least = std::max<Index>(1, view.rows);
  const Index ld = view.cols > 1 ? view.col_stride : least;
  if ((view.rows > 1 && view.row_stride != 1) || ld < least) return std::nullopt;
  return ld;
}

// Expresses a view as op(M) of a column-major matrix M. Returns nullopt if BLAS has no way to say
// it: if neither stride is 1, or if the view is conjugated but not transposed.
std::optional<FortranMatrix> as_fortran(const MatrixView& view) {
  if (const auto ld = leading_dimension(view); ld && !view.conjugated) {
    return FortranMatrix{'N', view.data, *ld};
  }
  if (const auto ld = leading_dimension(view.transposed())) {
    return FortranMatrix{view.conjugated ? 'C' : 'T', view.data, *ld};
  }
  return std::nullopt;
}

// Tries to run a problem whose C is column-major as a single call of a Fortran level 3 routine.
// Each method returns false, without computing anything, if the routine cannot express the operands
// or the library lacks it.
class Level3Call {
 public:
  using Name = Level3Routines::Name;

  Level3Call(const Level3Routines& library, const Problem& problem, Index ldc)
      : library_(library), problem_(problem), ldc_(ldc) {}

  // Runs a product as gemm, symm, hemm or a rank-k update, according to the shapes of the operands.
  bool run_product() const {
    if (!problem_.c.shape.is_general()) return run_rank_update();
    if (!problem_.a.shape.is_general()) return run_symm_or_hemm('L', problem_.a, problem_.b);
    if (!problem_.b.shape.is_general()) return run_symm_or_hemm('R', problem_.b, problem_.a);
    const auto a = as_fortran(problem_.a);
    const auto b = as_fortran(problem_.b);
    const bool updates_a_vector = n_ == 1 && problem_.beta == 1.0;
    if (a && b && b->op == 'N' && updates_a_vector && run_gemv(*a)) return true;
    return a && b &&
           invoke(Name::gemm, std::max(a->ld, b->ld), a->op, b->op, m_, n_, k_, alpha_, a->data,
                  a->ld, b->data, b->ld, beta_, problem_.c.data, ldc_);
  }

  // Runs a triangular multiply or solve, with the triangle on the given `side` of C: L or R.
  bool run_trmm_or_trsm(char side, const MatrixView& triangle) const {
    const auto a = as_fortran(triangle);
    if (!a || !is_whole_square(triangle)) return false;
    // `uplo` describes the matrix in memory, whose triangle is the opposite one if it is
    // transposed.
    const char uplo = triangle.shape.lower == (a->op == 'N') ? 'L' : 'U';
    const char diag = triangle.shape.structure == Structure::unit_triangular ? 'U' : 'N';
    return invoke(problem_.operation == Operation::triangular_solve ? Name::trsm : Name::trmm,
                  a->ld, side, uplo, a->op, diag, m_, n_, alpha_, a->data, a->ld, problem_.c.data,
                  ldc_);
  }

 private:
  // Whether the view is square and has the matrix's diagonal as its own, as BLAS requires of a
  // symmetric or triangular operand.
  static bool is_whole_square(const MatrixView& view) {
    return view.rows == view.cols && view.shape.diagonal == 0;
  }
  static bool is_hermitian(const MatrixView& view) {
    return view.shape.structure == Structure::hermitian;
  }

  // Runs a product with one contiguous column as gemv. A gemm would first pack all of A, which
  // takes several times as long as the product itself.
  bool run_gemv(const FortranMatrix& a) const {
    constexpr Index kIncrement = 1;
    const auto [rows, cols] = a.op == 'N' ? std::pair(m_, k_) : std::pair(k_, m_);
    return invoke(Name::gemv, a.ld, a.op, rows, cols, alpha_, a.data, a.ld, problem_.b.data,
                  kIncrement, beta_, problem_.c.data, kIncrement);
  }

  // Runs a product of the symmetric or Hermitian operand `mirrored`, on the given `side`, with the
  // general operand `other`. Neither may be transposed, since symm and hemm have no `trans`.
  bool run_symm_or_hemm(char side, const MatrixView& mirrored, const MatrixView& other) const {
    const auto a = as_fortran(mirrored);
    const auto b = as_fortran(other);
    if (!mirrored.shape.is_mirrored() || !is_whole_square(mirrored) || !other.shape.is_general())
      return false;
    const char uplo = mirrored.shape.lower ? 'L' : 'U';
    return a && b && a->op == 'N' && b->op == 'N' &&
           invoke(is_hermitian(mirrored) ? Name::hemm : Name::symm, std::max(a->ld, b->ld), side,
                  uplo, m_, n_, alpha_, a->data, a->ld, b->data, b->ld, beta_, problem_.c.data,
                  ldc_);
  }

  // Runs a product with a symmetric or Hermitian C as syr2k or her2k, or as syrk or herk if B is
  // the (conjugate) transpose of A.
  bool run_rank_update() const {
    const MatrixView& c = problem_.c;
    if (!c.shape.is_mirrored() || !is_whole_square(c)) return false;
    const bool hermitian = is_hermitian(c);
    const MatrixView b_transposed = hermitian ? problem_.b.adjoint() : problem_.b.transposed();
    const auto a = as_fortran(problem_.a);
    const auto b = as_fortran(b_transposed);
    if (!a || !b || a->op != b->op || a->op == (hermitian ? 'T' : 'C')) return false;
    const char uplo = c.shape.lower ? 'L' : 'U';
    if (problem_.terms() == 2) {
      return invoke(hermitian ? Name::her2k : Name::syr2k, std::max(a->ld, b->ld), uplo, a->op, n_,
                    k_, alpha_, a->data, a->ld, b->data, b->ld, beta_, c.data, ldc_);
    }
    return b_transposed == problem_.a && (!hermitian || problem_.alpha.imag() == 0) &&
           invoke(hermitian ? Name::herk : Name::syrk, a->ld, uplo, a->op, n_, k_, alpha_, a->data,
                  a->ld, beta_, c.data, ldc_);
  }

  // Calls the library's routine `name` with `arguments`. Returns false if the library lacks it, or
  // if a size or leading dimension does not fit into the library's 32-bit integers.
  template <class... Arguments>
  bool invoke(Name name, Index largest_ld, const Arguments&... arguments) const {
    void* routine = library_.addresses[name][index_of(problem_.precision())];
    const bool fits =
        library_.wide_integers || std::max({m_, n_, k_, ldc_, largest_ld}) <= INT32_MAX;
    if (routine == nullptr || !fits) return false;
    call_fortran(routine, arguments...);
    return true;
  }

  const Level3Routines& library_;
  const Problem& problem_;
  Index ldc_;
  Index m_ = problem_.m(), n_ = problem_.n(), k_ = problem_.k();
  Scalar alpha_ = encode(problem_.alpha, problem_.precision());
  Scalar beta_ = encode(problem_.beta, problem_.precision());
};

}  // namespace

bool call_level3(const Level3Routines& library, const Problem& problem) {
  // Fortran needs a column-major C. Try the problem as it is, and then the equivalent problem for
  // the transpose of C, in which a triangular operand moves from the left side to the right.
  for (const bool is_transposed : {false, true}) {
    const Problem oriented = is_transposed ? problem.transposed() : problem;
    const auto c = as_fortran(oriented.c);
    if (!c || c->op != 'N') continue;
    const Level3Call call(library, oriented, c->ld);
    const char side = is_transposed ? 'R' : 'L';
    const MatrixView& triangle = is_transposed ? oriented.b : oriented.a;
    if (oriented.is_in_place() ? call.run_trmm_or_trsm(side, triangle) : call.run_product())
      return true;
  }
  return false;
}

}  // namespace offblas
