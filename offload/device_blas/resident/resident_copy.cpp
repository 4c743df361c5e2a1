#include "offload/device_blas/resident/resident_copy.hpp"

namespace offblas {

std::optional<Block> place_within(const MatrixView& lines, const MatrixView& view) {
  const MatrixView own = view.by_columns();
  const Index bytes = element_bytes(lines.precision);
  const Index distance = own.addresses().begin - lines.addresses().begin;
  if (own.precision != lines.precision || own.row_stride != 1 ||
      own.col_stride != lines.col_stride || distance < 0 || distance % bytes != 0)
    return std::nullopt;
  const Index row = distance / bytes % lines.col_stride, col = distance / bytes / lines.col_stride;
  const Block place{{row, row + own.rows}, {col, col + own.cols}};
  if (place.rows.end > lines.rows || place.cols.end > lines.cols) return std::nullopt;
  // The copy of a triangle holds a block that is clear of its diagonal, and a triangle of the same
  // kind on its diagonal. Of a unit triangle it does not hold the diagonal itself.
  const Shape& shape = lines.shape;
  const bool is_off_diagonal =
      std::min(shape.side(row, place.cols.end - 1), shape.side(place.rows.end - 1, col)) > 0;
  const bool is_on_diagonal =
      !own.shape.is_general() && own.shape.lower == shape.lower && row == col &&
      (shape.structure != Structure::unit_triangular || own.shape.structure == shape.structure);
  return is_off_diagonal || is_on_diagonal ? std::optional(place) : std::nullopt;
}

Range stored_addresses(const MatrixView& view) {
  if (view.shape.structure != Structure::unit_triangular) return view.addresses();
  const Block below_diagonal{{1, view.rows}, {0, view.rows - 1}};
  return view.block(view.shape.lower ? below_diagonal : below_diagonal.transposed()).addresses();
}

DeviceMatrix ResidentCopy::locate(const MatrixView& view) const {
  const DeviceMatrix block = on_device.block(place_within(lines, view).value());
  DeviceMatrix located = view.lies_by_columns() ? block : block.transposed();
  located.shape = view.shape;
  located.conjugated = view.conjugated;
  return located;
}

}  // namespace offblas
