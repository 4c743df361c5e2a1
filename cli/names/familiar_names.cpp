#include "cli/names/familiar_names.hpp"

#include <fmt/ranges.h>

#include <map>
#include <numeric>

#include "cblas_shim/routine_list.hpp"
#include "host/binding/symbol_name.hpp"

namespace offblas::cli {
namespace {

constexpr std::initializer_list<FamiliarFunction> kFunctions{
    {"matmul dot mtimes mul! @ %*% *", "dgemm", "mnk", "NumPy, R, Octave and Julia"},
    {"crossprod", "dsyrk", "nm", "R", "UT"},
    {"tcrossprod", "dsyrk", "mn", "R", "UN"},
    {"solve", "dgesv", "mr", "NumPy and R"},
    {"backslash mldivide \\", "dgetrf", "mm", "Octave and Julia (for a general square matrix)"},
    {"inv", "dgesv", "mm", "NumPy"},
    {"lu lu_factor", "dgetrf", "mn", "SciPy, Octave and Julia"},
    {"det slogdet logdet determinant", "dgetrf", "mm", "NumPy, R, Octave and Julia"},
    {"lu_solve", "dgetrs", "mr", "SciPy"},
    {"cholesky chol cho_factor", "dpotrf", "m", "NumPy, R, Octave and Julia"},
    {"cho_solve", "dpotrs", "mr", "SciPy"},
    {"chol2inv", "dpotri", "m", "R and Octave"},
    {"solve_triangular", "dtrtrs", "mr", "SciPy"},
    {"backsolve forwardsolve", "dtrsm", "mr", "R"},
    {"ldl bunchkaufman", "dsytrf", "m", "SciPy and Julia"},
    {"qr", "dgeqrf", "mn", "NumPy, SciPy and Octave"},
    {"lstsq", "dgelsd", "mn", "NumPy and SciPy"},
    {"lm lm.fit lsfit glm glm.fit", "dqrls", "mn1", "R"},
    {"eigh", "dsyevd", "m", "NumPy"},
    {"eigvalsh", "dsyevd", "m", "NumPy", "NL"},
    {"scipy.linalg.eigh", "dsyevr", "m", "SciPy"},
    {"eigen", "dsyevr", "m", "R and Julia (for a symmetric matrix)"},
    {"eig", "dgeev", "m", "NumPy and SciPy"},
    {"eigvals", "dgeev", "m", "NumPy and SciPy", "NN"},
    {"schur", "dgees", "m", "SciPy and Julia"},
    {"hessenberg hess", "dgehrd", "m", "SciPy, Octave and Julia"},
    {"qz", "dgges", "m", "SciPy"},
    {"svd", "dgesdd", "mn", "NumPy, SciPy, R and Julia"},
    {"pinv", "dgesdd", "mn", "NumPy, SciPy and Julia"},
    {"prcomp", "dgesdd", "mn", "R"},
    {"svdvals matrix_rank", "dgesdd", "mn", "NumPy", "N"}};

bool is_routine(const std::string& name) {
  return std::ranges::find(kRoutineNames, name) != kRoutineNames.end();
}

std::string without_module(const std::string& name) { return name.substr(name.rfind('.') + 1); }

// The number of letters to insert, delete, replace or swap with a neighbour to turn `a` into `b`.
std::size_t edit_distance(const std::string& a, const std::string& b) {
  // distance[i][j] is that between the first i letters of a and the first j letters of b.
  std::vector distance(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(distance[0].begin(), distance[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    distance[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      distance[i][j] = std::min({distance[i - 1][j] + 1, distance[i][j - 1] + 1,
                                 distance[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        distance[i][j] = std::min(distance[i][j], distance[i - 2][j - 2] + 1);
    }
  }
  return distance.back().back();
}

// The few known names that are nearest to `name`, or none if even those are too unlike it.
std::vector<std::string> nearest_names(const std::string& name) {
  constexpr std::size_t kMostSuggestions = 3, kLongestName = 32;
  if (name.size() > kLongestName) return {};
  std::vector<std::string> known;
  for (const FamiliarFunction& function : kFunctions)
    std::ranges::copy(split(function.names, ' '), std::back_inserter(known));
  for (const std::string routine : kRoutineNames) {
    known.push_back(routine);
    if (routine.starts_with('d')) known.push_back(routine.substr(1));
  }
  std::map<std::size_t, std::vector<std::string>> by_distance;
  for (const std::string& each : known) {
    std::vector<std::string>& names = by_distance[edit_distance(name, each)];
    if (names.size() < kMostSuggestions) names.push_back(each);
  }
  const auto& [distance, names] = *by_distance.begin();
  return distance <= (name.size() + 1) / 3 ? names : std::vector<std::string>{};
}

}  // namespace

NamedCall FamiliarFunction::call(const std::vector<Index>& given) const {
  const std::string_view letters = sizes;
  const std::size_t most = letters.find('k') != std::string_view::npos             ? 3
                           : letters.find_first_of("nr") != std::string_view::npos ? 2
                                                                                   : 1;
  // A square matrix may be given by both of its sizes.
  const bool is_square = given == std::vector(2, given[0]);
  if (!is_square && (given.size() > most || (most == 3 && given.size() == 2)))
    throw std::invalid_argument(
        fmt::format("expected {}", most == 1   ? "one size, since the matrix is square"
                                   : most == 2 ? "one or two sizes"
                                               : "one size, or m, n and k for m x k times k x n"));
  const auto given_or = [&](std::size_t i, Index usual) {
    return i < given.size() ? given[i] : usual;
  };
  const std::map<char, Index> values{{'m', given[0]},
                                     {'n', given_or(1, given[0])},
                                     {'k', given_or(2, given[0])},
                                     {'r', given_or(1, 1)},
                                     {'1', 1}};
  NamedCall call{routine, flags};
  for (const char letter : letters) call.sizes.push_back(values.at(letter));
  return call;
}

std::string FamiliarFunction::own_name(const std::string& given) const {
  return std::ranges::count(split(names, ' '), given) > 0 ? given : without_module(given);
}

std::optional<FamiliarFunction> familiar_function(const std::string& name) {
  for (const std::string& wanted : {name, without_module(name)}) {
    for (const FamiliarFunction& function : kFunctions) {
      const std::vector<std::string> names = split(function.names, ' ');
      if (std::ranges::find(names, wanted) != names.end()) return function;
    }
  }
  return std::nullopt;
}

std::string routine_named(const std::string& name) {
  constexpr std::string_view kLapacke = "lapacke_";
  const std::string plain =
      SymbolName(without_module(name.substr(name.starts_with(kLapacke) ? kLapacke.size() : 0)))
          .routine;
  // Without a precision, a routine is taken in double, and a Hermitian one in double complex.
  for (const char* precision : {"", "d", "z"}) {
    if (is_routine(precision + plain)) return precision + plain;
  }
  const std::vector<std::string> nearest = nearest_names(plain);
  throw std::invalid_argument(fmt::format(
      "no known function or routine is named \"{}\". {}", name,
      nearest.empty() ? "Try one such as matmul, solve, cholesky, qr, eigh, svd, lm or dgemm; "
                        "`offblas run` lists those that a program calls."
                      : fmt::format("Did you mean {}?", fmt::join(nearest, " or "))));
}

}  // namespace offblas::cli
