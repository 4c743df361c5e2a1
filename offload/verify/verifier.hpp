#pragma once

#include <list>
#include <vector>

#include "offload/protocol/commands.hpp"
#include "offload/verify/verdict.hpp"
#include "problem/magnitudes.hpp"

namespace offblas {

// Evenly spaced rows or columns.
struct Lines {
  Index first = 0, step = 1, count = 0;

  Index operator[](Index i) const { return first + i * step; }
};

// Up to `count` of `size` lines, with the last among them. The others move from call to call.
Lines choose_lines(Index size, Index count);

// How many rows and columns of a factorisation are worth checking, up to `most`.
Index lines_to_sample(const MatrixView& matrix, Index most);

template <class Matrix>
Matrix columns_at(const Matrix& matrix, const Lines& lines) {
  Matrix view = matrix.block({{0, matrix.rows}, {lines.first, lines.first + lines.count}});
  view.col_stride *= lines.step;
  view.shape = {};
  return view;
}

// Some whole rows or columns of a matrix, on the host.
struct Sample {
  Lines lines;
  MatrixView values;
  Shape shape{};  // Of the matrix.
};

// Where a Verifier gets its samples.
class SampleSource {
 public:
  virtual ~SampleSource() = default;
  virtual void fetch_sample(const DeviceMatrix& from, const MatrixView& to) = 0;
  virtual void fetch_bytes(const DeviceMatrix& from, const MatrixView& to) = 0;
  virtual void wait() = 0;
  virtual Magnitudes inputs() = 0;
};

// Brings parts of a result to the host for a routine's check, and holds them. It must outlive the
// transfers, also those of a call that fails.
class Verifier {
 public:
  void begin(SampleSource& source) { source_ = &source; }

  // The values of these are there after `wait`.
  MatrixView fetch(const DeviceMatrix& from);
  MatrixView fetch_bytes(const DeviceMatrix& from);  // Of a dense matrix, through no kernel.
  Sample columns(const DeviceMatrix& matrix, const Lines& lines);
  Sample rows(const DeviceMatrix& matrix, Index count);

  // The caller's own, so that a faulty upload shows.
  static Sample rows(const MatrixView& matrix, Index count);

  void wait() { source_->wait(); }

  // Of all that the call has uploaded.
  Magnitudes inputs() { return source_->inputs(); }

 private:
  MatrixView room_for(const DeviceMatrix& like);

  SampleSource* source_ = nullptr;
  std::list<std::vector<std::byte>> storage_;
};

// For a sample that is not finite, of a routine that cannot grow its input by much.
Verdict judge_non_finite(const Magnitudes& sample, const Magnitudes& inputs, Precision precision);

}  // namespace offblas
