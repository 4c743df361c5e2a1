#pragma once

#include "heuristics/tile_plan.hpp"

namespace offblas {

// A contiguous range of bytes in one pool. A pool is one of a client's few large device buffers.
struct Region {
  Pool pool = Pool::staging;
  Index offset = 0;
  Index bytes = 0;

  bool overlaps(const Region& other) const {
    return pool == other.pool && offset < other.offset + other.bytes &&
           other.offset < offset + bytes;
  }
};

// A view of a strided matrix in device memory: the counterpart of the host's MatrixView. The member
// functions return other views of the same memory, and move no data.
struct DeviceMatrix : ViewOperations<DeviceMatrix> {
  Pool pool = Pool::staging;  // The device buffer that holds the matrix.
  Precision precision = Precision::f32;
  bool conjugated = false;
  Index offset = 0;  // Where element (0, 0) is in the buffer. Offset and strides count elements.
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;
  Shape shape{};

  // Returns a submatrix that keeps the triangular, symmetric or Hermitian structure, with the
  // position of the diagonal adjusted to the submatrix.
  DeviceMatrix shaped_block(const Block& part) const {
    DeviceMatrix view = block(part);
    view.shape = shape.from(part.rows.begin, part.cols.begin);
    return view;
  }

  // The following submatrices and reversed views are general matrices: they drop any triangular,
  // symmetric or Hermitian structure. So do `row_range` and `col_range`, which call `block`.
  DeviceMatrix block(const Block& part) const {
    DeviceMatrix view = *this;
    view.shape = {};
    view.offset += part.rows.begin * row_stride + part.cols.begin * col_stride;
    view.rows = part.rows.size();
    view.cols = part.cols.size();
    return view;
  }
  DeviceMatrix rows_reversed() const {
    DeviceMatrix view = row_range({0, rows});
    view.offset += (rows - 1) * row_stride;
    view.row_stride = -row_stride;
    return view;
  }
  DeviceMatrix cols_reversed() const { return transposed().rows_reversed().transposed(); }

  // Views the same memory as a column-major matrix of other dimensions. The present matrix must be
  // column-major without gaps between its columns.
  DeviceMatrix reshaped(Index new_rows, Index new_cols) const {
    DeviceMatrix view = block({{0, new_rows}, {0, new_cols}});
    view.row_stride = 1;
    view.col_stride = new_rows;
    return view;
  }

  // Whether the matrix is column-major: each column is contiguous, and the leading dimension is at
  // least the number of rows.
  bool lies_by_columns() const { return row_stride == 1 && col_stride >= rows; }

  // The bytes from the matrix's lowest address to its highest, including any gaps between columns.
  Region extent() const {
    const Index down = (rows - 1) * row_stride;
    const Index across = (cols - 1) * col_stride;
    const Index first = offset + std::min<Index>(down, 0) + std::min<Index>(across, 0);
    const Index elements = std::abs(down) + std::abs(across) + 1;
    return {pool, first * element_bytes(precision), elements * element_bytes(precision)};
  }

  // The matrix's extent, with its length rounded up to the alignment that transfers use.
  Region aligned_extent() const {
    return {pool, extent().offset, round_up(extent().bytes, kAlignment)};
  }

  bool operator==(const DeviceMatrix&) const = default;
};

// A view of all or part of a multiply's packed operand in device memory. Packing cuts the operand
// into micro-panels: strips as high as one tile of the multiply kernel, each stored contiguously
// along the depth (the k dimension).
struct PackedView {
  PackedLayout layout;
  Pool pool = Pool::left;
  Index offset = 0;              // In bytes from the start of the pool.
  Index micro_panel_stride = 0;  // In bytes from one micro-panel to the next.
  Index rows = 0, depth = 0;

  // Returns the view of some rows and part of the depth. The rows must start at a micro-panel
  // boundary, and the depth at a multiple of the kernel's step along k.
  PackedView block(Range part_rows, Range part_depth) const {
    PackedView view = *this;
    view.offset += layout.micro_panels(part_rows.begin) * micro_panel_stride +
                   layout.micro_panel_bytes(part_depth.begin);
    view.rows = part_rows.size();
    view.depth = part_depth.size();
    return view;
  }

  // The bytes from the start of the first micro-panel to the end of the last, including any gaps.
  Region extent() const {
    return {pool, offset,
            (layout.micro_panels(rows) - 1) * micro_panel_stride + layout.micro_panel_bytes(depth)};
  }
};

// Returns the column-major matrix, without gaps between columns, that starts where `region` does.
inline DeviceMatrix dense_by_columns(const Region& region, Precision precision, Index rows,
                                     Index cols) {
  // Designated initialisers cannot name the base class, and GCC warns if it is left out.
  DeviceMatrix view{{}, region.pool, precision};
  view.offset = region.offset / element_bytes(precision);
  view.rows = rows;
  view.cols = cols;
  view.row_stride = 1;
  view.col_stride = rows;
  return view;
}

// A packed operand that fills a region.
inline PackedView packed_in(const Region& region, const PackedLayout& layout, Index rows,
                            Index depth) {
  return {.layout = layout,
          .pool = region.pool,
          .offset = region.offset,
          .micro_panel_stride = layout.micro_panel_bytes(depth),
          .rows = rows,
          .depth = depth};
}

// The device buffer that holds the packed form of a left or a right operand.
inline Pool pool_of(Operand operand) { return operand == Operand::left ? Pool::left : Pool::right; }

}  // namespace offblas
