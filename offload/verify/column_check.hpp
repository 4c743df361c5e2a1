#pragma once

#include "offload/verify/transfer_hooks.hpp"

namespace offblas {

// Compares the columns of a download with checksums that the device took before the matrix passed
// its check. So what is written is what was checked, bit for bit.
class ColumnCheck final : public DownloadCheck {
 public:
  // `checksums` has one element for each column of a matrix, and `layout` is the download's place
  // in that.
  ColumnCheck(const MatrixView& checksums, std::uint32_t salt, const Shape& shape,
              const LineLayout& layout)
      : checksums_(checksums), salt_(salt), shape_(shape), layout_(layout) {}

  Range window_from(Index line, Index wanted) const override { return {line, line + wanted}; }
  void add(const MatrixView&, const Block&, const Fetch&) override {}
  Verdict judge(const Window& window) override;

 private:
  MatrixView checksums_;
  std::uint32_t salt_;
  Shape shape_;
  LineLayout layout_;
};

}  // namespace offblas
