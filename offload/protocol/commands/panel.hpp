#pragma once

#include "kernels/lapack/aux_layout.hpp"
#include "offload/protocol/commands/laswp.hpp"

namespace offblas::command {

// Factorises a panel of up to kWidestPanel columns in place, by LU, Cholesky or QR.
struct Panel {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations,
      Activity::panel,
      {&opencl::lapack_mailbox, &opencl::lapack_laswp, &opencl::lapack_reflector,
       &opencl::lapack_geqrf, &opencl::lapack_geqrf_cooperative, &opencl::lapack_getrf,
       &opencl::lapack_getrf_cooperative, &opencl::lapack_potrf}};

  Factorisation kind;
  DeviceMatrix columns;
  DeviceMatrix aux;  // Receives the pivots or tau; see kernels/lapack/aux_layout.hpp.
  Index base;        // The panel begins at this element of the whole matrix's diagonal.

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

  // This switch has no default, so the compiler asks for the launches of a new kind of panel.
  void launch(Launches& launches) const {
    const bool fits_cooperation = columns.rows <= launches.max_cooperative_rows;
    switch (kind) {
      case Factorisation::lu: return launch_lu(launches, fits_cooperation);
      case Factorisation::qr:
        // Over few rows, a QR's sums take less time in one work-group than their exchange would.
        return launch_qr(launches,
                         fits_cooperation && columns.rows > launches.max_cooperative_rows / 32);
      case Factorisation::cholesky:
        pass_panel(fits_cooperation ? launches.add("cholesky_in_registers", one_item_per_row(1))
                                    : launches.add_groups("cholesky", 1))
            .count(0);
    }
  }

 private:
  static Grid one_item_per_row(Index rows) {
    return {.items = {rows, 1}, .group = {kCooperativeItems, 1}};
  }

  KernelCall& pass_panel(KernelCall& call) const { return call.columns(columns, aux).count(base); }

  // One work-group factorises a leaf of a few columns, and then a work-group for each other column
  // applies the leaf to it. A cooperative kernel takes the whole panel, and leaves only the swaps.
  void launch_lu(Launches& launches, bool cooperates) const {
    launches.is_cooperative = cooperates;
    if (cooperates) {
      pass_panel(launches.add("lu_cooperative", one_item_per_row(columns.rows)))
          .add(KernelCall::Cooperation::first_tag)
          .add(KernelCall::Cooperation::mailbox);
      return Laswp{columns, aux, base}.launch(launches);
    }
    for_each_part({0, columns.cols}, kLeafColumns, [&](Range leaf) {
      pass_panel(launches.add_groups("lu_leaf", 1)).count(leaf.begin);
      if (const Index others = columns.cols - leaf.size(); others > 0)
        pass_panel(launches.add_groups("lu_apply", others)).count(leaf.begin);
    });
  }

  // A leaf's reflectors are applied only to the columns behind it.
  void launch_qr(Launches& launches, bool cooperates) const {
    launches.is_cooperative = cooperates;
    for_each_part({0, columns.cols}, kLeafColumns, [&](Range leaf) {
      if (cooperates) {
        pass_panel(launches.add("qr_cooperative", one_item_per_row(columns.rows - leaf.begin)))
            .count(leaf.begin)
            .add(KernelCall::Cooperation::first_tag)
            .add(KernelCall::Cooperation::mailbox);
      } else {
        pass_panel(launches.add_groups("qr_leaf", 1)).count(leaf.begin);
      }
      if (const Index behind = columns.cols - leaf.end; behind > 0)
        pass_panel(launches.add_groups("qr_apply", behind)).count(leaf.begin);
    });
  }
};

}  // namespace offblas::command
