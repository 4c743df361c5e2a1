#pragma once

#include <span>

#include "problem/problem.hpp"

namespace offblas {

// The cost model classifies work by Family and Aspect. It assumes that a host library runs all work
// of one family and aspect at about the same fraction of its peak speed.

// A group of routines of similar speed, named after its typical member. `vector` is any product
// with m, n or k equal to 1, as in level 2 BLAS.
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
  gebrd,
  sytrf,
  geqp3,
  gehrd,
  hseqr,
  stedc  // The vectors of a tridiagonal or bidiagonal matrix, and their transformation back.
};
inline constexpr std::array kFamilyNames{"gemm",   "symm",  "syrk",  "syr2k", "trmm",  "trsm",
                                         "vector", "getrf", "potrf", "geqrf", "sytrd", "gebrd",
                                         "sytrf",  "geqp3", "gehrd", "hseqr", "stedc"};

// The proportions of a product's sizes m, n and k, where k is the inner dimension. In a `square`
// problem all three are similar. A `shallow` one has a small k, a `deep` one has a k much larger
// than m and n, and a `narrow` one has a small m or n.
enum class Aspect : std::uint8_t { square, shallow, deep, narrow };
inline constexpr std::array kAspectNames{"square", "shallow", "deep", "narrow"};

constexpr std::size_t index_of(Family family) { return static_cast<std::size_t>(family); }
constexpr std::size_t index_of(Aspect aspect) { return static_cast<std::size_t>(aspect); }

// The amount of work in one step of a BLAS or LAPACK call, without its data. It holds all that is
// needed to predict the host's time, to correct that prediction from measured times, and to report
// the call.
struct Work {
  Precision precision = Precision::f32;
  Family family = Family::gemm;
  Index m = 0, n = 0, k = 0;
  // `flops` and `bytes` (the size of the operands) are totals over all items of a batch. Both are
  // zero if there is nothing to compute.
  double flops = 0;
  double bytes = 0;
  Index count = 1;  // The number of items in a batch.
  // The work of factorising panels on a good device, counted in short columns that one work-group
  // handles. See panel_work in heuristics/cost_model.hpp.
  double panel_work = 0;
  // Whether the host's routine has panels that it works through column by column, although the
  // device has none.
  bool has_host_panels = false;
  // The most threads that can share the host's reading of `bytes`, or zero if all can.
  int most_host_threads = 0;
  // Further flops that the host does in scalar code on one thread, however many it has.
  double serial_flops = 0;

  Aspect aspect() const;
};

Work work_of(const Problem& problem);

// The flops of a whole call: of all stages of a LAPACK routine, or of all groups of a batch.
inline double total_flops(std::span<const Work> work) {
  double flops = 0;
  for (const Work& step : work) flops += step.flops;
  return flops;
}

}  // namespace offblas
