#include "offload/worker/emulation_kernels.hpp"

namespace offblas {

EmulationKernels::EmulationKernels(const cl::Program& program)
    : measure_(program, "measure"),
      quick_guard_(program, "quick_guard"),
      bound_(program, "bound"),
      multiply_(program, "multiply_int8"),
      guard_(program, "guard"),
      convert_(program, "convert"),
      reconstruct_(program, "reconstruct") {}

Events EmulationKernels::launch(const command::Emulate& emulate, const PoolBuffers& pools,
                                const cl::CommandQueue& queue, Header& header) {
  const command::Multiply& product = emulate.operands;
  const Int8Kernel& int8 = emulate.int8;
  const DeviceMatrix& result = product.result;
  const EmulationLayout layout = emulate.layout();
  const cl::Buffer& room = pools[index_of(product.partials.pool)];
  Events events;

  const auto arguments_of = [&](cl::Kernel& kernel) {
    return Arguments(kernel, pools)
        .add(room)
        .offset(product.partials.offset)
        .count(layout.rows)
        .count(layout.cols)
        .count(layout.depth);
  };
  const auto in_squares = [&](const cl::Kernel& kernel, Index across, Index down) {
    constexpr Index kSide = kEmulationGroupSide;
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, {items(across), items(round_up(down, kSide))},
                               {items(kSide), items(kSide)}, nullptr,
                               events.first() == nullptr ? &events.first : nullptr);
  };
  const auto on_operands = [&](cl::Kernel& kernel, Index items_per_line) {
    const Index reals = parts(result.precision);
    for (const bool is_left : {true, false}) {
      arguments_of(kernel)
          .micro_panels(is_left ? product.left : product.right)
          .count(is_left ? result.rows * reals : result.cols)
          .count(product.left.depth * reals)
          .flag(is_left);
      in_squares(kernel, is_left ? layout.rows : layout.cols, items_per_line);
    }
  };
  const auto multiply = [&](bool is_bound) {
    const Index tiles = layout.rows / int8.tile_m * (layout.cols / int8.tile_n);
    arguments_of(multiply_).flag(is_bound);
    queue.enqueueNDRangeKernel(
        multiply_, cl::NullRange,
        {items(tiles * int8.group_items()), items(is_bound ? 1 : kMaxModuli)},
        {items(int8.group_items()), 1});
  };

  // As the kernels have them.
  constexpr Index kRun = 16, kGuardColumns = 16, kRowsPerItem = 4;
  on_operands(measure_, 1);
  arguments_of(quick_guard_).count(product.left.depth * parts(result.precision));
  in_squares(quick_guard_, kEmulationGroupSide, 1);
  on_operands(bound_, layout.depth / kRun);
  multiply(/*is_bound=*/true);
  arguments_of(guard_);
  in_squares(guard_, layout.rows / kRowsPerItem, layout.cols / kGuardColumns);
  on_operands(convert_, layout.depth / kRun);
  multiply(/*is_bound=*/false);
  arguments_of(reconstruct_)
      .matrix(result)
      .add(product.alpha)
      .add(product.beta)
      .add<cl_ulong>(product.left.layout.kernel.computes() ? 0 : command::Emulate::kDeclined);
  in_squares(reconstruct_, layout.rows / kRowsPerItem, result.cols);
  queue.enqueueReadBuffer(room, CL_FALSE, items(product.partials.offset), sizeof header,
                          header.data(), nullptr, &events.last);
  queue.flush();
  return events;
}

}  // namespace offblas
