#pragma once

#include <vector>

#include "problem/matrix_view.hpp"

namespace offblas {

// Random operands, and the matrix-vector products by which results are checked without a BLAS.

using Vector = std::vector<Scalar>;

// A pseudo-random number from -0.5 to 0.5. It is a hash of `counter`, with no state, so threads can
// fill parts of a matrix independently.
double uniform(std::uint64_t counter);

// The first counter for `uniform` that belongs to a seed. No matrix is large enough to reach the
// counters of the next seed.
inline std::uint64_t first_counter(std::uint64_t seed) { return seed << 40; }

// Fills a matrix with `uniform` values. Its elements must be contiguous in memory.
void randomize(const MatrixView& matrix, std::uint64_t seed);

// Makes a random square matrix well conditioned as a triangle, and positive definite as a Hermitian
// matrix. Without this, the solutions of a random triangular system overflow.
void strengthen_diagonal(const MatrixView& matrix);

// matrix * vector, summed in double precision on all cores. It honours the matrix's structure.
Vector times(const MatrixView& matrix, const Vector& vector);

}  // namespace offblas
