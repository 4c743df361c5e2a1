#pragma once

#include <atomic>
#include <vector>

#include "offload/verify/future.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// Checks the download of a LAPACK result against column checksums that the device computed before
// the result passed its residual check. What is written to the caller's memory is thus bit for bit
// what was checked.
class ColumnCheck final : public DownloadCheck {
 public:
  // `checksums` has one element for each column of the whole matrix, computed with the random
  // `salt`. `layout` says which block of that matrix this download holds.
  ColumnCheck(HostMatrix checksums, std::uint32_t salt, const Shape& shape,
              const LineLayout& layout)
      : checksums_(std::move(checksums)),
        salt_(salt),
        shape_(shape),
        layout_(layout),
        sums_(layout.lines_are_rows ? layout.block.cols.size() : 0) {}

  // If the matrix is downloaded row by row, no column's checksum is complete before the last row,
  // so all rows are judged together as one window.
  Range window_from(Index line, Index wanted) const override {
    return {line, layout_.lines_are_rows ? layout_.block.rows.size() : line + wanted};
  }
  void add(const MatrixView& values, const Block& place, const Fetch& fetch) override;
  Verdict judge(const Window& window) override;

 private:
  HostMatrix checksums_;
  std::uint32_t salt_;
  Shape shape_;
  LineLayout layout_;

  // The running checksum of each column, if the matrix is downloaded row by row. Otherwise empty,
  // since `judge` then sums each column in one go.
  std::vector<std::atomic<std::uint32_t>> sums_;
};

}  // namespace offblas
