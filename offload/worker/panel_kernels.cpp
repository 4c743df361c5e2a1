#include "offload/worker/panel_kernels.hpp"

namespace offblas {
namespace {

// It follows the columns: a leaf's first column, or the number of swaps.
constexpr cl_uint kLastArgument = 7;

template <class Command>
void set_columns(cl::Kernel& kernel, const PoolBuffers& pools, const Command& command) {
  const DeviceView& columns = command.columns;
  Arguments(kernel, pools)
      .start(columns)
      .offset(columns.col_stride)
      .count(columns.rows)
      .count(columns.cols)
      .offset(command.notes.offset)
      .count(command.base);
}

}  // namespace

PanelKernels::PanelKernels(const cl::Program& program, const KernelParameters& variant)
    : copy_(program, "copy"),
      swap_rows_(program, "swap_rows"),
      lu_leaf_(program, "lu_leaf"),
      lu_apply_(program, "lu_apply"),
      cholesky_(program, "cholesky"),
      qr_leaf_(program, "qr_leaf"),
      qr_apply_(program, "qr_apply"),
      group_items_(panel_group_items(variant)) {}

cl::Event PanelKernels::enqueue(const cl::CommandQueue& queue, const cl::Kernel& kernel,
                                Index groups) const {
  return offblas::enqueue(queue, kernel, {items(groups * group_items_)}, {items(group_items_)});
}

cl::Event PanelKernels::launch(const command::Copy& copy, const PoolBuffers& pools,
                               const cl::CommandQueue& queue) {
  // Neighbouring work-items write neighbouring elements.
  const bool is_turned = copy.to.row_stride > copy.to.col_stride;
  Arguments(copy_, pools)
      .matrix(is_turned ? copy.from.transposed() : copy.from)
      .strided(is_turned ? copy.to.transposed() : copy.to);
  return enqueue(queue, copy_, ceil_div(copy.to.rows * copy.to.cols, group_items_));
}

cl::Event PanelKernels::launch(const command::SwapRows& swap, const PoolBuffers& pools,
                               const cl::CommandQueue& queue) {
  set_columns(swap_rows_, pools, swap);
  swap_rows_.setArg(kLastArgument, static_cast<cl_int>(swap.notes.cols));
  return enqueue(queue, swap_rows_, ceil_div(swap.columns.cols, kSwappedColumns));
}

cl::Event PanelKernels::launch(const command::Panel& panel, const PoolBuffers& pools,
                               const cl::CommandQueue& queue) {
  const auto enqueue_for = [&](cl::Kernel& kernel, Index first, Index groups) {
    if (first == 0) set_columns(kernel, pools, panel);
    kernel.setArg(kLastArgument, static_cast<cl_int>(first));
    return enqueue(queue, kernel, groups);
  };
  if (panel.operation == Operation::cholesky) return enqueue_for(cholesky_, 0, 1);
  const bool is_lu = panel.operation == Operation::lu;
  cl::Event last;
  for_each_part({0, panel.columns.cols}, kLeafColumns, [&](Range leaf) {
    last = enqueue_for(is_lu ? lu_leaf_ : qr_leaf_, leaf.begin, 1);
    const Index others = panel.columns.cols - (is_lu ? leaf.size() : leaf.end);
    if (others > 0) last = enqueue_for(is_lu ? lu_apply_ : qr_apply_, leaf.begin, others);
  });
  return last;
}

}  // namespace offblas
