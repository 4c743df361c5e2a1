#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "offload/protocol/device_matrix.hpp"

namespace offblas {

// The work-items of a launch, in two dimensions. Their number is rounded up to whole work-groups.
struct Grid {
  std::array<Index, 2> items, group;
};

// One launch of an OpenCL kernel, as plain data. The member functions append its arguments in
// order.
struct KernelCall {
  // The worker fills in these two arguments of a cooperative kernel; see kernels/lapack/mailbox.cl.
  enum class Cooperation { mailbox, first_tag };

  // A Pool stands for the client's buffer of that name.
  using Argument = std::variant<std::int32_t, std::int64_t, float, double, std::complex<float>,
                                Scalar, Pool, Cooperation>;

  KernelCall& add(const Argument& value) {
    arguments.push_back(value);
    return *this;
  }

  // An OpenCL `int`, a `long`, an `int` that is 0 or 1, and a real number of this precision.
  KernelCall& count(Index value) { return add(static_cast<std::int32_t>(value)); }
  KernelCall& offset(Index value) { return add(value); }
  KernelCall& flag(bool value) { return count(value ? 1 : 0); }
  KernelCall& real(double value, Precision precision) {
    return is_double(precision) ? add(value) : add(static_cast<float>(value));
  }

  KernelCall& shape(const Shape& value) {
    return count(static_cast<Index>(value.structure)).flag(value.lower).offset(value.diagonal);
  }

  // A matrix in growing detail: its buffer and offset, then its strides too, then its sizes too.
  KernelCall& start(const DeviceMatrix& view) { return add(view.pool).offset(view.offset); }
  KernelCall& strided(const DeviceMatrix& view) {
    return start(view).offset(view.row_stride).offset(view.col_stride);
  }
  KernelCall& matrix(const DeviceMatrix& view) {
    return strided(view).count(view.rows).count(view.cols);
  }

  // A matrix that lies by columns, and the offset of its auxiliary values in the same buffer.
  KernelCall& columns(const DeviceMatrix& view, const DeviceMatrix& aux) {
    return start(view).offset(view.col_stride).count(view.rows).count(view.cols).offset(aux.offset);
  }

  KernelCall& micro_panels(const PackedView& view) {
    const Index cell_bytes = view.layout.cell_bytes();
    return add(view.pool)
        .offset(view.offset / cell_bytes)
        .offset(view.micro_panel_stride / cell_bytes);
  }

  const char* name;
  Grid grid;
  std::vector<Argument> arguments{};
};

// The launches that carry out one command, in order. The worker supplies the first three members,
// and the command fills in the rest. So a command's header needs no OpenCL.
struct Launches {
  const KernelParameters& variant;  // The one that the command's program was built for.
  Index max_cooperative_rows;       // Of a panel that all compute units can factorise together.

  // The largest power of two, up to 256, that the driver allows as this kernel's work-group.
  std::function<Index(const char* kernel)> largest_group;

  std::vector<KernelCall> calls{};

  // The work-groups wait for each other, so no other such command may run at the same time.
  bool is_cooperative = false;

  // Where an emulation leaves its number of moduli, as an `int`. Zero says that it has declined.
  std::optional<Region> moduli_count{};

  KernelCall& add(const char* kernel, const Grid& grid) {
    return calls.emplace_back(KernelCall{kernel, grid});
  }

  // Adds a launch of so many work-groups of a GROUP_KERNEL; see kernels/lapack/common.cl.
  KernelCall& add_groups(const char* kernel, Index groups) {
    return add(kernel, {.items = {groups * group_items(), 1}, .group = {group_items(), 1}});
  }
  Index group_items() const { return lapack_group_items(variant); }
};

}  // namespace offblas
