#pragma once

#include "routines/condensed/condensed.hpp"
#include "routines/condensed/host_driver.hpp"

namespace offblas {

// Measures how evenly a matrix is scaled and filled, which decides how accurate LAPACK's
// eigenvalues and singular values are on it, and so how accurate those of offblas must be.
//
// A matrix is called "ordinary" if it is dense, and its rows and columns have similar norms. The
// first Householder reflectors of a reduction mix all rows of such a matrix, and spread the
// rounding errors of its largest elements over all others, so no method can beat a normwise error
// bound. But the reduction preserves the small elements of a graded matrix, and the zeros of a
// banded, diagonal or block diagonal one, and the host's results for those are far more accurate.
struct Uniformity {
  // Measures a matrix on the device with a few matrix-vector products, and waits for the answer.
  // `product` is the matrix times the check's random probe vectors, and `factor` is the power of
  // two that brings its largest element near 1. A dry run gets the result for an ordinary matrix.
  static Uniformity of(Stream& stream, double factor, const DeviceMatrix& matrix,
                       const DeviceMatrix& product);

  // Corrects `row_ratio` when the measured matrix is the R of a QR factorisation. The rows of R
  // also shrink when an ordinary matrix is merely ill-conditioned, so the row ratio of the original
  // matrix is used if that is larger. `product` is the original matrix times the random probe
  // vectors.
  void discount_rows_by(const MatrixView& product);

  // An estimate of the size of the smallest elements that matter, relative to the largest element.
  double smallest_scale() const { return row_ratio * column_ratio; }

  // Whether the matrix is neither graded nor banded, so that only normwise accuracy can be
  // expected.
  bool is_ordinary() const;

  // Divides the `columns` of a tridiagonal or bidiagonal reduction into panels of at most `widest`
  // columns, and calls `reduce` on each in order. A matrix that is not ordinary gets narrower
  // panels.
  void for_each_panel(Stream& stream, Index columns, Index widest,
                      const std::function<void(Range)>& reduce) const;

  // Whether the called LAPACK driver would compute more accurate vectors for this matrix than
  // divide and conquer can, so that the call must go to the host.
  bool needs_method_of(const HostDriver& driver) const {
    return driver.keeps_tiny_components() && !is_ordinary();
  }

  // Whether the call must go to the host even though its driver uses divide and conquer too. LAPACK
  // solves a small independent block of the `reduced` matrix by the QR iteration, which computes
  // the tiny components of the vectors more accurately than offblas does.
  bool needs_qr_iteration_for(const Condensed& reduced) const {
    return !is_ordinary() && reduced.has_separate_block_of_up_to(HostDriver::kLargestLeaf);
  }

  // Whether the device's reduction may have lost significant digits to underflow. Its kernels form
  // squares and cubes of the elements, and unlike LAPACK they do not rescale each column first.
  // `column_lengths` are the norms of the columns that its reflectors were made from.
  bool has_underflowed(const std::vector<double>& column_lengths) const;

  // `row_ratio` is the norm of the smallest nonzero row divided by the norm of the largest row.
  // `column_ratio` is the same ratio for the columns.
  double row_ratio = 1, column_ratio = 1;

  // Whether, in the graph whose edges are the elements that are not tiny, a few steps lead from the
  // largest column to every other nonzero column. True for a dense matrix, and false for a banded
  // one.
  bool is_well_connected = true;

  // The smallest nonzero magnitude in the matrix, after the largest has been scaled to about 1.
  double smallest_element = 1;
  Precision precision = Precision::f64;
};

}  // namespace offblas
