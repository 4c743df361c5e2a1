#include "cli/names/glossary.hpp"

#include <algorithm>

#include "cli/output.hpp"

namespace offblas::cli {
namespace {

// What a routine's size arguments mean.
enum class SizeForm {
  square,     // n: the order of its matrix.
  rectangle,  // m, n: the rows and columns of its main matrix.
  equations,  // n, nrhs: the order of its matrix, and the number of right-hand sides.
  product,    // m, n, k: an m x k matrix times a k x n one.
};
using enum SizeForm;

struct Term {
  // The routines' names without their first letter, separated by spaces.
  const char* stems;
  const char* plain_name;
  SizeForm form = square;
  const char* alternative = "";
};

constexpr const char* kUsePlainSolver =
    "If you need no error bounds, the plain solvers (gesv, posv and sysv) run on the device.";

constexpr std::initializer_list<Term> kTerms{
    {"gemm gemm3m", "matrix product", product},
    {"gemm_batch gemm_batch_strided", "batch of products", product},
    {"symm hemm", "symmetric matrix product", rectangle},
    {"syrk herk", "matrix times its transpose", rectangle},
    {"syr2k her2k gemmt gemmtr", "symmetric update", rectangle},
    {"trmm", "triangular product", rectangle},
    {"trsm", "triangular solve", rectangle},
    {"gemv", "matrix times vector", rectangle},
    {"symv hemv trmv", "matrix times vector"},
    {"ger geru gerc", "outer product", rectangle},
    {"syr her syr2 her2 spr hpr spr2 hpr2", "outer product"},
    {"trsv trsl", "triangular solve"},
    {"axpy axpby", "vector sum"},
    {"dot dotu dotc sdot dsdot", "dot product"},
    {"scal sscal dscal", "vector scaling"},
    {"swap", "vector swap"},
    {"asum casum zasum nrm2 cnrm2 znrm2", "vector norm"},
    {"rot rotm srot drot", "plane rotation"},
    {"samax camax zamax", "largest element"},
    {"gbmv sbmv hbmv tbmv", "banded matrix times vector"},
    {"spmv hpmv tpmv", "packed matrix times vector"},
    {"tbsv", "banded triangular solve"},
    {"tpsv", "packed triangular solve"},

    {"getrf", "LU factorisation", rectangle},
    {"getrs", "solve with LU factors", equations},
    {"gesv", "linear system", equations},
    {"getri", "inverse from LU"},
    {"potrf pofa", "Cholesky factorisation"},
    {"potrs", "solve with Cholesky", equations},
    {"posv", "positive definite system", equations},
    {"potri", "inverse from Cholesky"},
    {"trtri", "triangular inverse"},
    {"trtrs", "triangular solve", equations},
    {"lauum", "triangle times its transpose"},
    {"sytrf hetrf", "LDL factorisation"},
    {"sytrs hetrs", "solve with LDL factors", equations},
    {"sysv hesv", "symmetric system", equations},
    {"sytri hetri", "inverse from LDL"},
    {"gecon pocon trcon sycon hecon", "condition estimate"},
    {"geqrf geqrt", "QR factorisation", rectangle},
    {"geqp3 qrdc2", "pivoted QR", rectangle},
    {"gelqf", "LQ factorisation", rectangle},
    {"orgqr ungqr orglq unglq orgrq ungrq", "forming Q", rectangle},
    {"orghr unghr", "forming Q"},
    {"ormqr unmqr ormlq unmlq gemqrt ormtr unmtr ormbr unmbr qrqty qrqy", "product with Q",
     rectangle},
    {"gels gelsy gelsd qrls", "least squares", rectangle},
    {"qrcf", "coefficients from QR", rectangle},
    {"qrrsd", "residuals from QR", rectangle},
    {"qrxb", "fitted values from QR", rectangle},
    {"syev heev syevd heevd syevx heevx syevr heevr", "symmetric eigenproblem"},
    {"sygv hegv sygvd hegvd sygvx hegvx", "generalised symmetric eigenproblem"},
    {"sytrd hetrd", "tridiagonal reduction"},
    {"geev geevx", "nonsymmetric eigenproblem"},
    {"gees geesx hseqr", "Schur form"},
    {"gehrd", "Hessenberg reduction"},
    {"trevc trevc3", "eigenvectors of a Schur form"},
    {"trsyl trsyl3", "Sylvester equation", rectangle},
    {"gesdd gesvd", "SVD", rectangle},
    {"gebrd", "bidiagonal reduction", rectangle},

    {"ggev ggev3 ggevx", "generalised eigenproblem", square,
     "If A is symmetric and B positive definite, sygvd (SciPy's eigh(A, B)) runs on the device. If "
     "B is well conditioned, so does the eigenproblem of solve(B, A)."},
    {"gges gges3 hgeqz", "generalised Schur form"},
    {"gghrd", "generalised Hessenberg reduction"},
    {"trsen tgsen", "reordering a Schur form"},
    {"sytrf_rook hetrf_rook", "LDL with rook pivoting", square,
     "With the usual pivoting (sytrf), it runs on the device."},
    {"gesvx posvx sysvx hesvx", "linear system with error bounds", equations, kUsePlainSolver},
    {"gelss", "least squares", rectangle, "gelsd gives the same solution, and runs on the device."},
    {"gerqf", "RQ factorisation", rectangle},
    {"gglse ggglm", "constrained least squares", rectangle},
    {"ggsvd3", "generalised SVD", rectangle},
    {"gejsv", "Jacobi SVD", rectangle,
     "If tiny singular values need no relative accuracy, gesdd runs on the device."},
    {"gesvdx", "partial SVD", rectangle, "The whole SVD (gesdd) runs on the device."},
    {"pstrf", "pivoted Cholesky", square,
     "If the matrix is positive definite, Cholesky without pivoting (potrf) runs on the device."},
    {"gbsv pbsv", "banded system"},
    {"gbtrf pbtrf", "banded factorisation"},
    {"sbevd hbevd", "banded eigenproblem"},
    {"stemr stevd", "tridiagonal eigenproblem"}};

// Returns a term without words for a routine that is not in the glossary.
Term term_for(const std::string& routine) {
  const std::string stem = routine.empty() ? "" : routine.substr(1);
  for (const Term& term : kTerms) {
    const std::vector<std::string> stems = split(term.stems, ' ');
    if (std::ranges::find(stems, stem) != stems.end()) return term;
  }
  return {"", ""};
}

}  // namespace

std::string plain_name(const std::string& routine) {
  std::string name = term_for(routine).plain_name;
  // The complex routines whose names go on with "he" are the Hermitian forms of symmetric ones.
  constexpr std::string_view kSymmetric = "symmetric";
  if (const std::size_t at = name.find(kSymmetric); at != std::string::npos && routine[1] == 'h')
    name.replace(at, kSymmetric.size(), "Hermitian");
  return name;
}

std::string with_plain_name(const std::string& routine) {
  const std::string name = plain_name(routine);
  return name.empty() ? routine : routine + ", " + name;
}

std::string describe_sizes(const std::string& routine, std::span<const Index> sizes) {
  if (sizes.empty()) return "";
  const auto size = [&](std::size_t i) { return sizes[i < sizes.size() ? i : 0]; };
  switch (term_for(routine).form) {
    case square: break;
    case rectangle: return fmt::format("{} x {}", size(0), size(1));
    case equations:
      return fmt::format("{0} x {0}, {1}", size(0), counted(size(1), "right-hand side"));
    case product: return fmt::format("{0} x {2} times {2} x {1}", size(0), size(1), size(2));
  }
  return fmt::format("{0} x {0}", size(0));
}

std::string alternative_to(const std::string& routine) { return term_for(routine).alternative; }

std::string way_to_enlarge(const std::string& routine) {
  const Term term = term_for(routine);
  const std::string_view name = term.plain_name;
  if (term.form == product || name == "matrix times vector")
    return "If these products share a matrix, join them into one large product.";
  if (term.form == equations || name == "triangular solve")
    return "If these systems share a matrix, solve for all their right-hand sides at once.";
  return "";
}

}  // namespace offblas::cli
