#pragma once

#include "offload/protocol/commands/multiply.hpp"

namespace offblas::command {

// Computes a double-precision Multiply on the device's int8 matrix units, as exact integer products
// modulo several small numbers (the moduli). `operands.partials` is the workspace. See
// docs/emulation.md.
//
// If the data spans so many powers of two that it needs too many moduli, the emulation declines.
// The result is then left to the next command: a Multiply with the same workspace, marked with
// kUnlessEmulated. A device without fp64 cannot run that Multiply, so there the emulation fills the
// result with kDeclined.
struct Emulate {
  static constexpr KernelOrigin kOrigin{ProgramId::emulation, Activity::emulate};

  // The bits of a particular NaN, which tells the host that the device did not compute the result.
  static constexpr std::int64_t kDeclined = 0x7ff8'0ffb'1a50'0001;

  Multiply operands;
  Int8Kernel int8;

  const DeviceMatrix& subject() const { return operands.result; }
  Footprint footprint() const { return operands.footprint(); }

  // The cost model converts flops to time at the native fp64 rate. The cost returned is therefore
  // the number of flops that the native kernel would do in the time that the emulation takes.
  StreamCost cost(const Blocking& blocking) const {
    const DeviceMatrix& result = operands.result;
    const double rate =
        blocking.emulation->rate(result.precision, {result.rows, result.cols, operands.left.depth});
    const double native_rate =
        static_cast<double>(blocking.units.count) * blocking.units.flops_rate;
    return {.flops = operands.flops() * native_rate / rate, .launches = 1};
  }

  // The padded dimensions of the product, and the size of the workspace that they need.
  EmulationLayout layout() const {
    const DeviceMatrix& result = operands.result;
    return {int8, result.precision, result.rows, result.cols, operands.left.depth};
  }

  // The kernels use values from the workspace as indices into tables. The result must not overlap
  // the workspace, since overwriting those values could cause out-of-bounds reads.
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
    // Adds a launch with the arguments that begin every emulation kernel: the workspace, and the
    // padded dimensions.
    const auto add = [&](const char* kernel, const Grid& grid) -> KernelCall& {
      return launches.add(kernel, grid)
          .add(operands.partials.pool)
          .int64(operands.partials.offset)
          .int32(sizes.rows)
          .int32(sizes.cols)
          .int32(sizes.depth);
    };
    const auto square_groups = [](Index across, Index down) {
      return Grid{.items = {across, down}, .group = {kEmulationGroupSide, kEmulationGroupSide}};
    };
    const auto add_for_both_operands = [&](const char* kernel, Index items_per_line) {
      for (const bool is_left : {true, false}) {
        add(kernel, square_groups(is_left ? sizes.rows : sizes.cols, items_per_line))
            .micro_panels(is_left ? operands.left : operands.right)
            .int32(is_left ? result.rows * reals : result.cols)
            .int32(operands.left.depth * reals)
            .flag(is_left);
      }
    };
    // With `is_bound`, a single int8 product of the elements' magnitudes gives the accuracy guard
    // its bound. Otherwise the launch computes one product for each modulus.
    const auto add_multiply = [&](bool is_bound) {
      const Index tiles = sizes.rows / int8.tile_m * (sizes.cols / int8.tile_n);
      add("multiply_int8", {.items = {tiles * int8.group_items(), is_bound ? 1 : kMaxModuli},
                            .group = {int8.group_items(), 1}})
          .flag(is_bound);
    };

    // The share of each work-item, which must agree with the kernels in kernels/emulation/.
    constexpr Index kDepthPerItem = 16, kGuardColumns = 16, kRowsPerItem = 4;
    add_for_both_operands("measure", 1);
    add("quick_guard", square_groups(kEmulationGroupSide, 1)).int32(operands.left.depth * reals);
    add_for_both_operands("bound", sizes.depth / kDepthPerItem);
    add_multiply(/*is_bound=*/true);
    add("guard", square_groups(sizes.rows / kRowsPerItem, sizes.cols / kGuardColumns));
    add_for_both_operands("convert", sizes.depth / kDepthPerItem);
    add_multiply(/*is_bound=*/false);
    add("reconstruct", square_groups(sizes.rows / kRowsPerItem, result.cols))
        .matrix(result)
        .add(operands.alpha)
        .add(operands.beta)
        .add(launches.variant.computes() ? 0 : kDeclined);
    launches.moduli_count = operands.partials;
  }
};

}  // namespace offblas::command
