#pragma once

#include <functional>

#include "offload/verify/verifier.hpp"

namespace offblas {

inline constexpr Index kSampledSolveLines = 3;

using Elements = std::function<Scalar(Index row, Index col)>;

// Any element of a matrix, stored or implied.
Elements elements_of(const MatrixView& matrix);

inline Scalar identity_element(Index row, Index col) { return row == col ? 1 : 0; }

// Whether triangle * solution = right_sides holds to rounding, in the triangle's sampled rows and
// in the first `cols` columns.
bool solves(const Sample& triangle_rows, const Elements& solution, const Elements& right_sides,
            Index cols);

}  // namespace offblas
