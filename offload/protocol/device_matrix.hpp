#pragma once

#include "heuristics/tile_plan.hpp"

namespace offblas {

// Bytes of device memory.
struct Region {
  Pool pool = Pool::staging;
  Index offset = 0;
  Index bytes = 0;

  bool overlaps(const Region& other) const {
    return pool == other.pool && offset < other.offset + other.bytes &&
           other.offset < offset + bytes;
  }
};

// A strided matrix in device memory, as a MatrixView is in the host's.
struct DeviceMatrix {
  Pool pool = Pool::staging;
  Precision precision = Precision::f32;
  bool conjugated = false;
  Index offset = 0;  // In elements, like the strides.
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;
  Shape shape{};

  DeviceMatrix transposed() const {
    return {pool,       precision,  conjugated,        offset, cols, rows,
            col_stride, row_stride, shape.transposed()};
  }

  DeviceMatrix conjugate() const {
    DeviceMatrix view = *this;
    view.conjugated = is_complex(precision) && !conjugated;
    return view;
  }

  DeviceMatrix adjoint() const { return transposed().conjugate(); }

  DeviceMatrix as_triangle(Structure structure, bool lower) const {
    DeviceMatrix view = *this;
    view.shape = {structure, lower};
    return view;
  }

  // A block that keeps track of the diagonal.
  DeviceMatrix shaped_block(const Block& part) const {
    DeviceMatrix view = block(part);
    view.shape = shape.from(part.rows.begin, part.cols.begin);
    return view;
  }

  // These give general matrices.
  DeviceMatrix row_range(Range part) const { return block({part, {0, cols}}); }
  DeviceMatrix col_range(Range part) const { return block({{0, rows}, part}); }
  DeviceMatrix block(const Block& part) const {
    const Index start = offset + part.rows.begin * row_stride + part.cols.begin * col_stride;
    return {pool,       precision, conjugated, start, part.rows.size(), part.cols.size(),
            row_stride, col_stride};
  }
  DeviceMatrix rows_reversed() const {
    return {pool, precision, conjugated,  offset + (rows - 1) * row_stride,
            rows, cols,      -row_stride, col_stride};
  }
  DeviceMatrix cols_reversed() const { return transposed().rows_reversed().transposed(); }

  // The same elements of a matrix that lies densely by columns, in columns of another length.
  DeviceMatrix reshaped(Index new_rows, Index new_cols) const {
    return {pool, precision, conjugated, offset, new_rows, new_cols, 1, new_rows};
  }

  DeviceMatrix diagonal() const {
    return {pool,
            precision,
            conjugated,
            offset,
            std::min(rows, cols),
            1,
            row_stride + col_stride,
            row_stride + col_stride};
  }

  // Whether each column is one run of memory, and the columns do not overlap.
  bool lies_by_columns() const { return row_stride == 1 && col_stride >= rows; }

  // The bytes from the matrix's first element to its last, gaps included.
  Region extent() const {
    const Index down = (rows - 1) * row_stride;
    const Index across = (cols - 1) * col_stride;
    const Index first = offset + std::min<Index>(down, 0) + std::min<Index>(across, 0);
    const Index elements = std::abs(down) + std::abs(across) + 1;
    return {pool, first * element_bytes(precision), elements * element_bytes(precision)};
  }

  // As a transfer takes it.
  Region aligned_extent() const {
    return {pool, extent().offset, round_up(extent().bytes, kAlignment)};
  }

  bool operator==(const DeviceMatrix&) const = default;
};

// Some micro-panels of a packed operand, and some of their depth.
struct PackedView {
  PackedLayout layout;
  Pool pool = Pool::left;
  Index offset = 0;  // In bytes, like the stride.
  Index micro_panel_stride = 0;
  Index rows = 0, depth = 0;

  // The rows must begin with a micro-panel, and the depth with a step.
  PackedView block(Range part_rows, Range part_depth) const {
    const Index start = offset + layout.micro_panels(part_rows.begin) * micro_panel_stride +
                        layout.micro_panel_bytes(part_depth.begin);
    return {layout, pool, start, micro_panel_stride, part_rows.size(), part_depth.size()};
  }

  Region extent() const {
    return {pool, offset,
            (layout.micro_panels(rows) - 1) * micro_panel_stride + layout.micro_panel_bytes(depth)};
  }
};

// The matrix that fills a region column after column, without gaps.
inline DeviceMatrix dense_by_columns(const Region& region, Precision precision, Index rows,
                                     Index cols) {
  return {.pool = region.pool,
          .precision = precision,
          .offset = region.offset / element_bytes(precision),
          .rows = rows,
          .cols = cols,
          .row_stride = 1,
          .col_stride = rows};
}

}  // namespace offblas
