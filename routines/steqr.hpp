#pragma once

#include <span>

namespace offblas {

// Solves a small symmetric tridiagonal eigenproblem, whose norm is not far above 1, by implicit QL
// steps. The diagonal becomes the ascending eigenvalues, and `vectors` their columns. `beside` has
// a spare element at its end, and is spoilt. Returns whether it has converged.
bool steqr(std::span<double> diagonal, std::span<double> beside, std::span<double> vectors);

}  // namespace offblas
