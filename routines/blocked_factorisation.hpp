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
  BlockedFactorisation(Stream& stream, const DeviceMatrix& matrix)
      : stream_(stream), a_(matrix.block({{0, matrix.rows}, {0, matrix.cols}})) {}
  virtual ~BlockedFactorisation() = default;

  void emit(Index strip_columns);

 protected:
  DeviceMatrix from_row(Index row, Range cols) const { return a_.block({{row, a_.rows}, cols}); }

  // Takes left * right from the last rows of these columns.
  void subtract(const PackedView& left, const PackedView& right, Range cols, Index slot);

  Stream& stream_;
  const DeviceMatrix a_;

 private:
  virtual void factorise_panel(Range cols) = 0;
  virtual BlockUpdate prepare(Range source, Index slot) = 0;
  virtual void apply(const BlockUpdate& update, Range cols, Index slot) = 0;

  // What later columns do to those before them.
  virtual void apply_backward(Range /*source*/, Range /*cols*/) {}

  void factorise(Range cols);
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

  Range later() const { return {before.end, length}; }
};

// `share` compares its arithmetic with that of an LU.
Work factorisation_work(Factorisation kind, Family family, const MatrixView& a, double share);

}  // namespace offblas
