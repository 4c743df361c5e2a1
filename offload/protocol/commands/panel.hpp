#pragma once

#include "kernels/lapack/aux_layout.hpp"
#include "offload/protocol/commands/laswp.hpp"

namespace offblas::command {

// Factorises a panel of up to kWidestPanel columns in place, by LU, Cholesky or QR.
//
// LU and QR each have two implementations. In the plain one, a single work-group factorises a leaf,
// which is a block of kLeafColumns columns. In the cooperative one, several work-groups share the
// rows and exchange messages while they run.
struct Panel {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations,
      Activity::panel,
      {&opencl::lapack_mailbox, &opencl::lapack_laswp, &opencl::lapack_reflector,
       &opencl::lapack_geqrf, &opencl::lapack_geqrf_cooperative, &opencl::lapack_getrf,
       &opencl::lapack_getrf_cooperative, &opencl::lapack_potrf}};

  Factorisation kind;
  DeviceMatrix columns;
  DeviceMatrix aux;  // Receives LU's pivots or QR's tau; see kernels/lapack/aux_layout.hpp.
  Index base;        // The row and column of the whole matrix at which the panel begins.

  const DeviceMatrix& subject() const { return columns; }
  Footprint footprint() const { return {.written = {columns.extent(), aux.extent()}}; }
  StreamCost cost(const Blocking& blocking) const {
    return {.panel_work = panel_work(kind, columns.precision, columns.rows, columns.cols,
                                     max_cooperative_rows(blocking.kernel, blocking.units.count))};
  }

  void validate(const Validator& check) const {
    require_valid(kind <= Factorisation::qr, "there is no such factorisation");
    require_valid(columns.lies_by_columns() && is_within(base, 0, Validator::kMaxSize),
                  "a panel's columns are laid out wrongly");
    require_valid(columns.cols <= std::min(columns.rows, kWidestPanel), "a panel is too wide");
    check.matrix(aux);
    if (kind != Factorisation::cholesky)
      check.aux(aux, columns, aux_per_column(kind), columns.cols);
  }

  // The switch has no default case, so that the compiler warns if a new Factorisation is not
  // handled.
  void launch(Launches& launches) const {
    const bool fits_cooperation = columns.rows <= launches.max_cooperative_rows;
    switch (kind) {
      case Factorisation::lu: return launch_lu(launches, fits_cooperation);
      case Factorisation::qr:
        // For a panel with few rows, one work-group computes QR's sums faster than several
        // work-groups could exchange their partial sums, so cooperation is used only for taller
        // panels.
        return launch_qr(launches,
                         fits_cooperation && columns.rows > launches.max_cooperative_rows / 32);
      case Factorisation::cholesky:
        append_panel(fits_cooperation ? launches.add("cholesky_in_registers", one_item_per_row(1))
                                      : launches.add_groups("cholesky", 1))
            .int32(0);
    }
  }

 private:
  static Grid one_item_per_row(Index rows) {
    return {.items = {rows, 1}, .group = {kCooperativeItems, 1}};
  }

  // Appends the arguments with which every panel kernel begins.
  KernelCall& append_panel(KernelCall& call) const {
    return call.columns(columns, aux).int32(base);
  }

  // Without cooperation, one work-group factorises a leaf of a few columns, and then one work-group
  // for each other column applies the leaf to that column. The cooperative kernel factorises the
  // whole panel in one launch, and leaves only the row swaps to a second launch.
  void launch_lu(Launches& launches, bool cooperates) const {
    launches.is_cooperative = cooperates;
    if (cooperates) {
      append_panel(launches.add("lu_cooperative", one_item_per_row(columns.rows)))
          .add(KernelCall::Cooperation::first_tag)
          .add(KernelCall::Cooperation::mailbox);
      return Laswp{columns, aux, base}.launch(launches);
    }
    for_each_part({0, columns.cols}, kLeafColumns, [&](Range leaf) {
      append_panel(launches.add_groups("lu_leaf", 1)).int32(leaf.begin);
      if (const Index others = columns.cols - leaf.size(); others > 0)
        append_panel(launches.add_groups("lu_apply", others)).int32(leaf.begin);
    });
  }

  // Factorises one leaf of a few columns at a time, and applies the leaf's Householder reflectors
  // to the panel's columns on its right.
  void launch_qr(Launches& launches, bool cooperates) const {
    launches.is_cooperative = cooperates;
    for_each_part({0, columns.cols}, kLeafColumns, [&](Range leaf) {
      if (cooperates) {
        append_panel(launches.add("qr_cooperative", one_item_per_row(columns.rows - leaf.begin)))
            .int32(leaf.begin)
            .add(KernelCall::Cooperation::first_tag)
            .add(KernelCall::Cooperation::mailbox);
      } else {
        append_panel(launches.add_groups("qr_leaf", 1)).int32(leaf.begin);
      }
      if (const Index trailing = columns.cols - leaf.end; trailing > 0)
        append_panel(launches.add_groups("qr_apply", trailing)).int32(leaf.begin);
    });
  }
};

}  // namespace offblas::command
