#pragma once

#include "host/host_blas.hpp"

namespace offblas {

// Runs a product of general matrices in the library. False if its GEMM cannot express the views.
bool call_gemm(const GemmRoutines& library, const Problem& problem);

}  // namespace offblas
