#pragma once

#include <variant>

#include "heuristics/tile_plan.hpp"
#include "problem/factorisation.hpp"
#include "tuning_db/profile.hpp"

namespace offblas {

// What the client asks of the worker. The effect is that of running the commands one after another;
// the worker overlaps those whose memory does not.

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

namespace command {

// These four wait for everything before them.
struct Open {  // The first command, and only that.
  std::size_t device;
  PipelineParameters pipeline;
};
struct Prepare {  // Builds and tests a variant. Channel::refusal has the outcome.
  Precision precision;
  KernelParameters kernel;
  bool ignores_verdict = false;  // Tries again even if it failed in an earlier process.
  bool is_lapack = false;        // The kernels of the factorisations, which go with that variant.
  Int8Kernel int8{};             // If it has tiles: the program for emulation, which does so too.

  bool is_emulation() const { return int8.tile_m != 0; }
  bool operator==(const Prepare&) const = default;
};
struct Reserve {  // Pools lose their content.
  PoolBytes bytes;
  Index total_limit;
};
struct Trace {  // Whether the device times the later commands, for the Timeline.
  bool is_on;
};

// The later kernels are on a routine's critical path, or no longer. Nothing waits for this.
struct Priority {
  bool is_high;
};

struct Upload {  // The next bytes of the upload stream.
  Region to;
};
struct Download {
  Region from;
};
struct Pack {
  DeviceMatrix from;
  PackedView to;
  Index first_depth = 0;  // Where in the depth of `to` it goes.
  bool merges = false;    // Writes only the elements strictly inside its triangle.
};
struct Multiply {  // result = alpha * left * right + beta * result
  PackedView left, right;
  DeviceMatrix result;
  Scalar alpha, beta;
  SplitK split{};  // Those tiles are left in `partials`, for a Reduce to finish.
  Region partials{};
};
// The same on the int8 units, with `partials` as its workspace. If the data needs too many moduli,
// it leaves the result to a Multiply that follows with the same workspace and kUnlessEmulated.
// Without fp64 none can, and every element becomes kDeclined, which is a NaN.
struct Emulate {
  Multiply operands;
  Int8Kernel int8;

  static constexpr SplitK kUnlessEmulated{0, 0};
  static constexpr std::uint64_t kDeclined = 0x7ff8'0ffb'1a50'0001;

  EmulationLayout layout() const {
    const DeviceMatrix& result = operands.result;
    return {int8, result.precision, result.rows, result.cols, operands.left.depth};
  }
};
struct Reduce {
  Multiply operands;
};
struct Triangle {  // `left` is a block on a diagonal; kernels/gemm/triangle.cl has the formulas.
  Multiply operands;
  bool lower, solves;
};

// The rest need the kernels of the factorisations.
struct Copy {  // Fills `to`, also with what the structure of `from` only implies.
  DeviceMatrix from, to;
  bool conjugates = false;  // Their own flags do not count.
  double factor = 1;
  bool adds = false;  // To what `to` holds, instead of replacing that.
};
struct Panel {  // Factorises `columns`, which begin at element `base` of the diagonal.
  Factorisation kind;
  DeviceMatrix columns, aux;
  Index base;
};
struct Latrd {  // Reduces the first columns of a square. kernels/lapack/latrd_layout.hpp has
                // `work`.
  DeviceMatrix square, work;
  Index width;
};
struct Labrd {  // The same of a tall matrix, with its first rows. See labrd_layout.hpp.
  DeviceMatrix matrix, work;
  Index width;
};
struct Laswp {  // As the pivots in `aux` say. `columns` begin at row `base`.
  DeviceMatrix columns, aux;
  Index base;
  bool undoes = false;
};
struct Orient {  // Negates each column whose largest element has a negative real part.
  DeviceMatrix columns;
};
struct Gemv {  // to = matrix * from, for probes. kernels/lapack/checks.cl has their three columns.
  DeviceMatrix matrix, from, to;
  bool adds = false;  // To what is there.
};
struct Checksum {  // Of the stored part of each column, into one element of `to`.
  DeviceMatrix columns, to;
  std::uint32_t salt;
};

inline constexpr Index kProbeVectors = 2, kProbeColumns = kProbeVectors + 1;

}  // namespace command

inline std::string describe(const command::Prepare& variant) {
  if (variant.is_emulation()) return "the kernel " + describe(variant.int8);
  return variant.is_lapack ? "the program for factorisations"
                           : "the kernel " + describe(variant.kernel);
}

using Command = std::variant<command::Download, command::Upload, command::Pack, command::Multiply,
                             command::Emulate, command::Reduce, command::Triangle, command::Copy,
                             command::Panel, command::Latrd, command::Labrd, command::Laswp,
                             command::Orient, command::Gemv, command::Checksum, command::Open,
                             command::Prepare, command::Reserve, command::Trace, command::Priority>;

static_assert(std::is_trivially_copyable_v<Command>, "commands travel through shared memory");

}  // namespace offblas
