#pragma once

#include <atomic>
#include <vector>

#include "offload/verify/future.hpp"
#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// Compares the columns of a download with checksums that the device took before the matrix passed
// its check. So what is written is what was checked, bit for bit.
class ColumnCheck final : public DownloadCheck {
 public:
  // `checksums` has one element for each column of a matrix, and `layout` is the download's place
  // in that.
  ColumnCheck(HostMatrix checksums, std::uint32_t salt, const Shape& shape,
              const LineLayout& layout)
      : checksums_(std::move(checksums)),
        salt_(salt),
        shape_(shape),
        layout_(layout),
        sums_(layout.lines_are_rows ? layout.block.cols.size() : 0) {}

  // If the lines are rows, no column is whole before the last.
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
  std::vector<std::atomic<std::uint32_t>> sums_;  // By column, if the lines are rows.
};

}  // namespace offblas
