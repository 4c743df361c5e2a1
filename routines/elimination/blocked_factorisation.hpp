#pragma once

#include "offload/device_blas/stream.hpp"

namespace offblas {

// Factorised columns, packed for the updates that they make.
struct BlockUpdate {
  Range source;
  PackedView triangle{}, below{}, adjoint{};
};

// LU, Cholesky and QR all alternate between factorising some columns and updating those behind
// them.
class BlockedFactorisation {
 public:
  BlockedFactorisation(Stream& stream, const MatrixView& from)
      : input(stream.begin_upload(from, stream.allocate(from.rows, from.cols))),
        stream_(stream),
        a_(as_stored(input.matrix)),
        from_(from) {}
  virtual ~BlockedFactorisation() = default;

  // Uploads the matrix, and factorises it in place.
  void emit(Index strip_columns);

  const Probed input;

 protected:
  DeviceMatrix from_row(Index row, Range cols) const { return a_.block({{row, a_.rows}, cols}); }

  // Takes left * right from the last rows of these columns.
  void subtract(const PackedView& left, const PackedView& right, Range cols);

  Stream& stream_;
  const DeviceMatrix a_;

 private:
  // The factors of a conjugate are the conjugates of the factors, so that flag can stay as it is.
  static DeviceMatrix as_stored(DeviceMatrix matrix) {
    matrix.conjugated = false;
    matrix.shape = {};
    return matrix;
  }

  virtual void factorise_panel(Range cols) = 0;
  virtual BlockUpdate prepare(Range source) = 0;
  virtual void apply(const BlockUpdate& update, Range cols) = 0;

  // What later columns do to those before them.
  virtual void apply_backward(Range /*source*/, Range /*cols*/) {}

  void factorise(Range cols);

  const MatrixView from_;
};

// A factorisation, cut where the host takes over after `done` columns.
struct Cut {
  Range before, below, behind, all_rows;
  Index length;

  Cut(const MatrixView& a, Index done)
      : before{0, std::min({done, a.rows, a.cols})},
        below{before.end, a.rows},
        behind{done, a.cols},
        all_rows{0, a.rows},
        length(std::min(a.rows, a.cols)) {}

  // For a matrix that does not fit on the device.
  static Cut in_half(const MatrixView& a) { return {a, std::min(a.rows, a.cols) / 2}; }

  Range later() const { return {before.end, length}; }
};

// `share` compares its arithmetic with that of an LU.
Work factorisation_work(Factorisation kind, Family family, const MatrixView& a, double share);

}  // namespace offblas
