#include "offload/verify/verifier.hpp"

#include <atomic>
#include <cfloat>

namespace offblas {

Lines choose_lines(Index size, Index count) {
  static std::atomic<Index> serial = 0;
  if (size <= count) return {0, 1, size};
  const Index widest = (size - 1) / std::max<Index>(1, count - 1);
  const Index step = widest - serial++ % (1 + widest / count);
  return {size - 1 - (count - 1) * step, step, count};
}

Index lines_to_sample(const MatrixView& matrix, Index most) {
  constexpr Index kMaxSampleBytes = Index{16} << 20;
  const Index line_bytes = (matrix.rows + matrix.cols) * element_bytes(matrix.precision);
  const Index wanted = std::clamp<Index>(std::min(matrix.rows, matrix.cols) / 64, 4, most);
  return std::clamp<Index>(kMaxSampleBytes / line_bytes, 1, wanted);
}

MatrixView Verifier::room_for(const DeviceMatrix& like) {
  auto& bytes = storage_.emplace_back(like.rows * like.cols * element_bytes(like.precision));
  return col_major(like.precision, bytes.data(), like.rows, like.cols, like.rows);
}

MatrixView Verifier::fetch(const DeviceMatrix& from) {
  const MatrixView to = room_for(from);
  source_->fetch_sample(from, to);
  return from.conjugated ? to.conjugate() : to;
}

MatrixView Verifier::fetch_bytes(const DeviceMatrix& from) {
  const MatrixView to = room_for(from);
  source_->fetch_bytes(from, to);
  return to;
}

Sample Verifier::columns(const DeviceMatrix& matrix, const Lines& lines) {
  return {lines, fetch(columns_at(matrix, lines)), matrix.shape};
}

Sample Verifier::rows(const DeviceMatrix& matrix, Index count) {
  const Lines lines = choose_lines(matrix.rows, count);
  return {lines, fetch(columns_at(matrix.transposed(), lines)).transposed(), matrix.shape};
}

Sample Verifier::rows(const MatrixView& matrix, Index count) {
  const Lines lines = choose_lines(matrix.rows, count);
  return {lines, columns_at(matrix.transposed(), lines).transposed(), matrix.shape};
}

Verdict judge_non_finite(const Magnitudes& sample, const Magnitudes& inputs, Precision precision) {
  const double harmless = std::pow(is_double(precision) ? DBL_MAX : FLT_MAX, 0.25);
  return std::max(sample.largest, inputs.largest) < harmless ? Verdict::wrong : Verdict::unusual;
}

}  // namespace offblas
