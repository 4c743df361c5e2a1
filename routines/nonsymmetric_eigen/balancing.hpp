#pragma once

#include <vector>

#include "host/host_blas.hpp"

namespace offblas {

// What LAPACK's gebal has done to a matrix. It permutes rows and columns so that eigenvalues which
// are already isolated lie at the ends of the diagonal, and scales the rest by powers of two so
// that each row has about the norm of its column.
struct Balancing {
  static constexpr const char* kHostRoutines = "fortran_gebal";

  // Balances a column-major matrix in place. `job` is N for nothing, P to permute, S to scale or B
  // for both. Returns nothing, with the matrix unchanged, if it is not finite, or is so near to
  // overflow or underflow that LAPACK's drivers would scale it first.
  static std::optional<Balancing> of(const HostBlas& host, const MatrixView& matrix, char job);

  // Takes a vector of the balanced matrix back to one of the original, as gebak does. A left
  // eigenvector is divided by the factors by which a right one is multiplied.
  template <class Element>
  void undo(Element* vector, bool is_left = false) const {
    using Real = decltype(std::real(*vector));
    for (Index row = block.begin; row < block.end; ++row)
      vector[row] *= static_cast<Real>(is_left ? 1 / scale[row] : scale[row]);
    const auto swap_back = [&](Index row) {
      std::swap(vector[row], vector[static_cast<Index>(scale[row]) - 1]);
    };
    for (Index row = block.begin - 1; row >= 0; --row) swap_back(row);
    for (Index row = block.end; row < std::ssize(scale); ++row) swap_back(row);
  }

  // The rows and columns that are not yet triangular.
  Range block;
  // gebal's `scale`: inside the block the factors, and outside it the rows that were swapped in,
  // counted from 1.
  std::vector<double> scale;
};

}  // namespace offblas
