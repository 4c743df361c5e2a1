#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "offload/protocol/device_matrix.hpp"

namespace offblas {

// The two-dimensional size of a kernel launch: `items` is OpenCL's global size, and `group` its
// work-group size. The worker rounds `items` up to whole work-groups.
struct Grid {
  std::array<Index, 2> items, group;
};

// Describes one launch of an OpenCL kernel as plain data. The member functions append the kernel's
// arguments, in the order of its parameters, and can be chained.
struct KernelCall {
  // Placeholders for two arguments of a cooperative kernel, whose work-groups exchange messages
  // while they run. The worker substitutes the buffer for those messages and the first tag (message
  // identifier) of this command. See kernels/lapack/mailbox.cl.
  enum class Cooperation { mailbox, first_tag };

  // The value of one kernel argument. For a Pool, the worker passes the client's device buffer of
  // that name.
  using Argument = std::variant<std::int32_t, std::int64_t, float, double, std::complex<float>,
                                Scalar, Pool, Cooperation>;

  KernelCall& add(const Argument& value) {
    arguments.push_back(value);
    return *this;
  }

  // These append one scalar: an OpenCL `int`, a `long`, an `int` that is 0 or 1, and a `float` or
  // `double` according to `precision`.
  KernelCall& int32(Index value) { return add(static_cast<std::int32_t>(value)); }
  KernelCall& int64(Index value) { return add(value); }
  KernelCall& flag(bool value) { return int32(value ? 1 : 0); }
  KernelCall& real(double value, Precision precision) {
    return is_double(precision) ? add(value) : add(static_cast<float>(value));
  }

  // Appends three arguments: the matrix's structure, whether the lower triangle is the stored one,
  // and the position of the diagonal.
  KernelCall& shape(const Shape& value) {
    return int32(static_cast<Index>(value.structure)).flag(value.lower).int64(value.diagonal);
  }

  // These append a matrix in growing detail: `address` gives its buffer and element offset,
  // `strided` adds the row and column strides, and `matrix` also adds the numbers of rows and
  // columns.
  KernelCall& address(const DeviceMatrix& view) { return add(view.pool).int64(view.offset); }
  KernelCall& strided(const DeviceMatrix& view) {
    return address(view).int64(view.row_stride).int64(view.col_stride);
  }
  KernelCall& matrix(const DeviceMatrix& view) {
    return strided(view).int32(view.rows).int32(view.cols);
  }

  // Appends a matrix as `matrix` does, and then whether its elements are to be conjugated.
  KernelCall& conjugable(const DeviceMatrix& view) { return matrix(view).flag(view.conjugated); }

  // Appends a complex scalar, as two floats or two doubles.
  KernelCall& scalar(Scalar value, Precision precision) {
    return is_double(precision) ? add(value) : add(std::complex<float>(value));
  }

  // Appends a column-major matrix (buffer, offset, leading dimension, rows, columns), and then the
  // offset of `aux`, its pivots, tau or workspace, which must be in the same buffer.
  KernelCall& columns(const DeviceMatrix& view, const DeviceMatrix& aux) {
    return address(view).int64(view.col_stride).int32(view.rows).int32(view.cols).int64(aux.offset);
  }

  // Appends a packed operand: its buffer, its offset, and the stride between its micro-panels. The
  // last two are converted from bytes to cells, the scalars in which packed data is stored.
  KernelCall& micro_panels(const PackedView& view) {
    const Index cell_bytes = view.layout.cell_bytes();
    return add(view.pool)
        .int64(view.offset / cell_bytes)
        .int64(view.micro_panel_stride / cell_bytes);
  }

  const char* name;  // The name of the kernel function in the OpenCL source.
  Grid grid;
  std::vector<Argument> arguments{};
};

// The kernel launches that carry out one command, in order. The worker sets the first three
// members, and the command's `launch` function fills in the rest. Describing launches as data keeps
// OpenCL out of the commands' headers, which the client library also includes.
struct Launches {
  // The multiply variant (tile sizes and form) that the command's program was compiled for.
  const KernelParameters& variant;

  // The height of the tallest panel that all compute units can factorise together in one kernel.
  Index max_cooperative_rows;

  // Returns the largest power of two, up to 256, that the driver allows as the work-group size of
  // the named kernel.
  std::function<Index(const char* kernel)> max_group_size;

  std::vector<KernelCall> calls{};

  // Whether the work-groups of these launches wait for each other. If so, they must all be resident
  // at once, and no other cooperative command may run at the same time.
  bool is_cooperative = false;

  // For an Emulate command: the device memory in which the kernels leave, as an `int`, how many
  // moduli they used. Zero means that the data was unsuitable, and nothing was emulated.
  std::optional<Region> moduli_count{};

  // Adds a launch of the named kernel, and returns the launch so that arguments can be appended.
  KernelCall& add(const char* kernel, const Grid& grid) {
    return calls.emplace_back(KernelCall{kernel, grid});
  }

  // Adds a one-dimensional launch of `groups` work-groups, for a LAPACK kernel that is declared
  // with GROUP_KERNEL (see kernels/lapack/common.cl) and so has a fixed work-group size.
  KernelCall& add_groups(const char* kernel, Index groups) {
    return add(kernel, {.items = {groups * group_items(), 1}, .group = {group_items(), 1}});
  }

  // The number of work-items in each work-group of a GROUP_KERNEL.
  Index group_items() const { return lapack_group_items(variant); }
};

}  // namespace offblas
