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
  geqrf,
  sytrd,
  gebrd
};
inline constexpr std::array kFamilyNames{"gemm",   "symm",  "syrk",  "syr2k", "trmm",  "trsm",
                                         "vector", "getrf", "potrf", "geqrf", "sytrd", "gebrd"};

// A shallow problem has a small k, a deep one a large k, and a narrow one a small m or n.
enum class Aspect : std::uint8_t { square, shallow, deep, narrow };
inline constexpr std::array kAspectNames{"square", "shallow", "deep", "narrow"};

constexpr std::size_t index_of(Family family) { return static_cast<std::size_t>(family); }
constexpr std::size_t index_of(Aspect aspect) { return static_cast<std::size_t>(aspect); }

// What one step of a call comes to, whichever routine it belongs to: all that the host's price, the
// online correction and the report need.
struct Work {
  Precision precision = Precision::f32;
  Family family = Family::gemm;
  Index m = 0, n = 0, k = 0;
  double flops = 0;  // These two are of all the items of a batch. Zero if there is nothing to do.
  double bytes = 0;
  Index count = 1;
  double panel_work = 0;  // On a good device; see heuristics/cost_model.hpp.

  Aspect aspect() const;
};

Work work_of(const Problem& problem);

}  // namespace offblas
