#pragma once

#include "kernels/lapack/aux_layout.hpp"
#include "offload/protocol/kernel_command.hpp"

namespace offblas::command {

// Computes the QR factorisation of a panel with very long columns in place, as Panel does for
// shorter ones. The rows are divided into slices, so that the whole device works on each column.
struct TallQrPanel {
  static constexpr KernelOrigin kOrigin{
      ProgramId::factorisations,
      Activity::panel,
      {&opencl::lapack_reflector, &opencl::lapack_geqrf, &opencl::lapack_geqrf_tall}};

  // Panels with more rows than this are tall. No cooperative kernel can take them, and one
  // work-group would need several times as long for a column as two launches do.
  static constexpr Index kLongestOtherPanel = kCooperativeItems * kMaxCooperativeGroups;
  // The usual width. Each column passes over the whole panel, which should stay in the cache.
  static constexpr Index kUsualWidth = 32;
  static constexpr Index kMostSlices = 256;

  // How many slices a panel should have: enough to fill the device, unless they become too short.
  static Index slices_for(Index rows, const ComputeUnits& units) {
    constexpr Index kShortestSlice = 512;
    return std::clamp<Index>(std::min(rows / kShortestSlice, units.count), 1, kMostSlices);
  }

  DeviceMatrix columns;
  DeviceMatrix aux;  // Receives tau; see kernels/lapack/aux_layout.hpp.
  DeviceMatrix
      work;  // The workspace: one row more than the slices, and a column more than `columns`.

  const DeviceMatrix& subject() const { return columns; }
  Index slices() const { return work.rows - 1; }
  Footprint footprint() const {
    return {.written = {columns.extent(), hull(aux.extent(), work.extent())}};
  }

  // On average, a column's step reads half of the panel twice and writes it once.
  StreamCost cost(const Blocking&) const {
    const auto width = static_cast<double>(columns.cols);
    return {.panel_work = kLatrdColumn * width,
            .memory_bytes = 1.5 * width * width *
                            static_cast<double>(columns.rows * element_bytes(columns.precision))};
  }

  void validate(const Validator& check) const {
    require_valid(columns.lies_by_columns() && columns.cols <= std::min(columns.rows, kWidestPanel),
                  "a panel is too wide, or its columns are laid out wrongly");
    require_valid(is_within(work.rows, 2, kMostSlices + 1), "a panel has too few or many slices");
    check.aux(aux, columns, aux_per_column(Factorisation::qr), columns.cols);
    check.aux(work, columns, work.rows, columns.cols + 1);
  }

  void launch(Launches& launches) const {
    for (Index col = 0; col < columns.cols; ++col) {
      for (const char* kernel : {"qr_tall_sums", "qr_tall_reflect"}) {
        launches.add_groups(kernel, slices())
            .columns(columns, aux)
            .int32(0)  // The panel's place in the matrix, which only LU needs.
            .int32(col)
            .int64(work.offset)
            .int32(slices());
      }
    }
  }
};

}  // namespace offblas::command
