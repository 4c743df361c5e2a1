#pragma once

#include "problem/problem.hpp"

namespace offblas {

// Computes one product, trmm or trsm with plain loops and no BLAS. It is slow, but handles any
// strides and shapes. A batch or a two-term problem (syr2k) must be split by the caller first.
void run_in_loops(const Problem& problem);

// Computes to = from + beta * to with plain loops, for the elements that `to` stores.
void add_in_loops(const MatrixView& from, Scalar beta, const MatrixView& to);

}  // namespace offblas
