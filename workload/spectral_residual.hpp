#pragma once

#include "workload/case_arguments.hpp"

namespace offblas {

// How far the result of a spectral Case's call is from right, in unit roundoffs.
double spectral_residual(const CaseArguments& call);

}  // namespace offblas
