#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// A block of factorised columns, packed into the multiply kernel's operand layout, ready to update
// the columns to its right. Each factorisation fills in only the operands that it needs.
struct BlockUpdate {
  // The factorised columns.
  Range source;

  // `triangle` is the block's small triangular matrix: the diagonal block of L in LU, or the
  // triangular factor of the block reflector in QR. `below` is the part of L under the diagonal
  // block, or the Householder vectors V in QR. `adjoint` is adjoint(V), for QR only.
  PackedView triangle{}, below{}, adjoint{};
};

// The schedule that LU, Cholesky and QR share on the device: factorise a block of columns, update
// the trailing columns with that block, and repeat. The schedule overlaps the upload with the first
// blocks, and looks ahead by one block. A subclass supplies the panel and update steps.
class BlockedFactorisation {
 public:
  BlockedFactorisation(Stream& stream, const MatrixView& from)
      : input(stream.begin_upload(from, stream.allocate(from.rows, from.cols))),
        stream_(stream),
        a_(as_stored(input.matrix)),
        from_(from) {}
  virtual ~BlockedFactorisation() = default;

  // Emits the steps that upload the matrix and factorise it in place. Uploads and trailing updates
  // are divided into strips of `strip_columns` columns.
  void emit(Index strip_columns);

  // The matrix on the device, which `emit` turns into its factors, and the product of the original
  // matrix with the random probe vectors that check the result.
  const Probed input;

 protected:
  // The columns `cols` of the matrix, from `row` down to the last row.
  DeviceMatrix rows_from(Index row, Range cols) const { return a_.block({{row, a_.rows}, cols}); }

  // Subtracts left * right from the bottom `left.rows` rows of the columns `cols`.
  void subtract_product(const PackedView& left, const PackedView& right, Range cols);

  // The widest panel that `factorise_panel` should get among the columns `cols`.
  virtual Index panel_width(Range /*cols*/) const { return stream_.blocking().panel; }

  Stream& stream_;
  // The matrix as it lies in device memory, without its shape or its conjugation flag.
  const DeviceMatrix a_;

 private:
  // Drops a view's shape and its conjugation flag. The kernels can ignore that flag, because the
  // factors of a conjugated matrix are the conjugates of the factors of the stored elements.
  static DeviceMatrix as_stored(DeviceMatrix matrix) {
    matrix.conjugated = false;
    matrix.shape = {};
    return matrix;
  }

  // Factorises a panel: a range of columns that is narrow enough for one panel kernel.
  virtual void factorise_panel(Range cols) = 0;
  // Packs the factorised columns `source` for `apply`.
  virtual BlockUpdate prepare(Range source) = 0;
  // Updates the columns `cols`, which lie to the right of the factorised columns in `update`.
  virtual void apply(const BlockUpdate& update, Range cols) = 0;

  // Applies the effect of the factorised columns `source` on the earlier columns `cols`. Only LU
  // has such an effect: its row swaps.
  virtual void apply_backward(Range /*source*/, Range /*cols*/) {}

  void factorise(Range cols);

  const MatrixView from_;
};

// Divides a partly factorised matrix, whose first `done` columns are finished, into the ranges that
// are needed to complete it: on the host after a device fault, or as a second, smaller call.
struct Cut {
  // `finished` are the rows and columns of the finished diagonal block. `below` are the rows
  // below that block, and `behind` the columns that are not yet factorised.
  Range finished, below, behind;
  // The length of the matrix's diagonal, which is the number of pivots or reflectors.
  Index length;

  Cut(const MatrixView& a, Index done)
      : finished{0, std::min({done, a.rows, a.cols})},
        below{finished.end, a.rows},
        behind{done, a.cols},
        length(std::min(a.rows, a.cols)) {}

  // Cuts at the middle of the diagonal, to factorise a matrix that does not fit in device memory.
  static Cut in_half(const MatrixView& a) { return {a, std::min(a.rows, a.cols) / 2}; }

  // The positions on the diagonal whose pivots or reflectors are still to be found.
  Range unfinished() const { return {finished.end, length}; }
};

// The flops and bytes of factorising `a`, from which the host's time is predicted. `share` is the
// flop count relative to an LU of the same shape: 0.5 for Cholesky, 1 for LU and 2 for QR.
Work factorisation_work(Factorisation kind, Family family, const MatrixView& a, double share);

}  // namespace offblas
