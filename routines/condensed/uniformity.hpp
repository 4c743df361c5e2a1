#pragma once

#include "routines/condensed/condensed.hpp"
#include "routines/condensed/host_driver.hpp"

namespace offblas {

// How alike the rows and the columns of a matrix are, which decides how accurate LAPACK is on it.
//
// The first reflectors of a reduction mix all rows of an ordinary matrix, and spread the rounding
// errors of its largest elements over all others. No method can then do better than a normwise
// bound. But the reduction preserves the small elements of a graded matrix, and the zeros of a
// banded, diagonal or block diagonal one, and the host's results for those are far more accurate.
struct Uniformity {
  // Measures a matrix on the device, in a few passes over it, and waits for the answer. `product`
  // is the matrix times probes, and `factor` brings its largest element near 1. A dry run is told
  // that the matrix is ordinary.
  static Uniformity of(Stream& stream, double factor, const DeviceMatrix& matrix,
                       const DeviceMatrix& product);

  // For the R of a QR factorisation, whose rows also shrink when an ordinary matrix is merely
  // ill-conditioned. `product` is the factorised matrix times probes.
  void discount_rows_by(const MatrixView& product);

  // The size of the smallest elements that count, relative to the largest element.
  double smallest_scale() const { return row_ratio * column_ratio; }

  bool is_ordinary() const;

  // Cuts the columns of a reduction into panels of up to this width.
  void for_each_panel(Stream& stream, Index columns, Index widest,
                      const std::function<void(Range)>& reduce) const;

  // Whether the host's driver would find more accurate vectors than divide and conquer can.
  bool needs_method_of(const HostDriver& driver) const {
    return driver.keeps_tiny_components() && !is_ordinary();
  }

  // The same, for the one case in which the host's divide and conquer keeps tiny components: a
  // small block that stands alone is left to the QR iteration.
  bool needs_qr_iteration_for(const Condensed& reduced) const {
    return !is_ordinary() && reduced.has_separate_block_of_up_to(HostDriver::kLargestLeaf);
  }

  // Whether the reduction has lost something that counts to underflow. The kernels take squares and
  // cubes of the elements without scaling each column, as the host does.
  bool has_underflowed(const Condensed& reduced) const;

  // The norm of the smallest row that is not zero, relative to that of the largest, and the same of
  // the columns.
  double row_ratio = 1, column_ratio = 1;

  // Whether a few steps along elements that are not tiny lead from one column to all others that
  // are not zero. In a banded matrix they do not.
  bool is_well_connected = true;

  double smallest_element = 1;  // Other than zero, after scaling.
  Precision precision = Precision::f64;
};

}  // namespace offblas
