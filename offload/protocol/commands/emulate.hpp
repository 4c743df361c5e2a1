#pragma once

#include "offload/protocol/commands/multiply.hpp"

namespace offblas::command {

// Computes a Multiply in double precision on the int8 units, with `partials` as its workspace. See
// docs/emulation.md.
//
// If the data needs too many moduli, the emulation declines, and leaves the result to a Multiply
// that follows with the same workspace and kUnlessEmulated. A device without fp64 has no such
// Multiply, so there every element becomes kDeclined, which is a NaN that the host recognises.
struct Emulate {
  static constexpr KernelOrigin kOrigin{ProgramId::emulation, Activity::emulate};
  static constexpr std::int64_t kDeclined = 0x7ff8'0ffb'1a50'0001;

  Multiply operands;
  Int8Kernel int8;

  const DeviceMatrix& subject() const { return operands.result; }
  Footprint footprint() const { return operands.footprint(); }

  // A price counts native flops, so these are as many as the native kernel would do in this time.
  StreamCost cost(const Blocking& blocking) const {
    const DeviceMatrix& result = operands.result;
    const double rate =
        blocking.emulation->rate(result.precision, {result.rows, result.cols, operands.left.depth});
    const double native_rate =
        static_cast<double>(blocking.units.count) * blocking.units.flops_rate;
    return {.flops = operands.flops() * native_rate / rate, .launches = 1};
  }

  EmulationLayout layout() const {
    const DeviceMatrix& result = operands.result;
    return {int8, result.precision, result.rows, result.cols, operands.left.depth};
  }

  // The kernels index tables by what they have left in the workspace, so nothing else may lie
  // there.
  void validate(const Validator& check) const {
    operands.validate_operands(check);
    const Precision precision = operands.result.precision;
    require_valid(int8 == check.holdings.int8_kernels[index_of(precision)],
                  "that emulation is not prepared");
    require_valid(operands.left.depth * parts(precision) <= kMaxEmulatedDepth &&
                      operands.left.depth <= operands.right.depth &&
                      std::max(operands.result.rows, operands.result.cols) <= kMaxEmulatedSide &&
                      layout().bytes() <= operands.partials.bytes &&
                      !operands.partials.overlaps(operands.result.extent()),
                  "an emulation does not fit its workspace");
  }

  void launch(Launches& launches) const {
    const DeviceMatrix& result = operands.result;
    const EmulationLayout sizes = layout();
    const Index reals = parts(result.precision);
    const auto add = [&](const char* kernel, const Grid& grid) -> KernelCall& {
      return launches.add(kernel, grid)
          .add(operands.partials.pool)
          .offset(operands.partials.offset)
          .count(sizes.rows)
          .count(sizes.cols)
          .count(sizes.depth);
    };
    const auto in_squares = [](Index across, Index down) {
      return Grid{.items = {across, down}, .group = {kEmulationGroupSide, kEmulationGroupSide}};
    };
    const auto add_for_both_operands = [&](const char* kernel, Index items_per_line) {
      for (const bool is_left : {true, false}) {
        add(kernel, in_squares(is_left ? sizes.rows : sizes.cols, items_per_line))
            .micro_panels(is_left ? operands.left : operands.right)
            .count(is_left ? result.rows * reals : result.cols)
            .count(operands.left.depth * reals)
            .flag(is_left);
      }
    };
    const auto add_multiply = [&](bool is_bound) {
      const Index tiles = sizes.rows / int8.tile_m * (sizes.cols / int8.tile_n);
      add("multiply_int8", {.items = {tiles * int8.group_items(), is_bound ? 1 : kMaxModuli},
                            .group = {int8.group_items(), 1}})
          .flag(is_bound);
    };

    constexpr Index kRun = 16, kGuardColumns = 16, kRowsPerItem = 4;  // As in kernels/emulation/.
    add_for_both_operands("measure", 1);
    add("quick_guard", in_squares(kEmulationGroupSide, 1)).count(operands.left.depth * reals);
    add_for_both_operands("bound", sizes.depth / kRun);
    add_multiply(/*is_bound=*/true);
    add("guard", in_squares(sizes.rows / kRowsPerItem, sizes.cols / kGuardColumns));
    add_for_both_operands("convert", sizes.depth / kRun);
    add_multiply(/*is_bound=*/false);
    add("reconstruct", in_squares(sizes.rows / kRowsPerItem, result.cols))
        .matrix(result)
        .add(operands.alpha)
        .add(operands.beta)
        .add(launches.variant.computes() ? 0 : kDeclined);
    launches.moduli_count = operands.partials;
  }
};

}  // namespace offblas::command
