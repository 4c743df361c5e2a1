#pragma once

#include "problem/problem.hpp"

namespace offblas {

// Slow, but right for any view. One plain product or one triangular operation.
void run_in_loops(const Problem& problem);

// to = from + beta * to, over what `to` stores.
void add_in_loops(const MatrixView& from, Scalar beta, const MatrixView& to);

}  // namespace offblas
