#pragma once

#include "problem/problem.hpp"

namespace offblas {

// A host BLAS runs problems of one family and aspect at about one share of its best speed.

enum class Family : std::uint8_t {
  gemm,
  symm,
  syrk,
  syr2k,
  trmm,
  trsm,
  vector,
  getrf,
  potrf,
  geqrf
};
inline constexpr std::array kFamilyNames{"gemm", "symm",   "syrk",  "syr2k", "trmm",
                                         "trsm", "vector", "getrf", "potrf", "geqrf"};

// A shallow problem has a small k, a deep one a large k, and a narrow one a small m or n.
enum class Aspect : std::uint8_t { square, shallow, deep, narrow };
inline constexpr std::array kAspectNames{"square", "shallow", "deep", "narrow"};

constexpr std::size_t index_of(Family family) { return static_cast<std::size_t>(family); }
constexpr std::size_t index_of(Aspect aspect) { return static_cast<std::size_t>(aspect); }

inline Family family_of(const Problem& problem) {
  if (problem.operation == Operation::lu) return Family::getrf;
  if (problem.operation == Operation::cholesky) return Family::potrf;
  if (problem.operation == Operation::qr) return Family::geqrf;
  if (std::min({problem.m(), problem.n(), problem.k()}) == 1) return Family::vector;
  if (problem.operation == Operation::triangular_solve) return Family::trsm;
  if (problem.operation == Operation::triangular_multiply) return Family::trmm;
  if (problem.operation == Operation::product_and_mirror) return Family::syr2k;
  if (!problem.c.shape.is_general()) return Family::syrk;
  return problem.a.shape.is_general() && problem.b.shape.is_general() ? Family::gemm : Family::symm;
}

inline Aspect aspect_of(const Problem& problem) {
  constexpr Index kLopsided = 6;
  const auto [least, most] = std::minmax({problem.m(), problem.n(), problem.k()});
  if (most / kLopsided < least) return Aspect::square;
  if (problem.k() == least) return Aspect::shallow;
  return std::max(problem.m(), problem.n()) <= most / kLopsided ? Aspect::deep : Aspect::narrow;
}

}  // namespace offblas
