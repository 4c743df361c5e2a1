#include "offload/worker/lapack_kernels.hpp"

#include <utility>

#include "kernels/lapack/labrd_layout.hpp"
#include "kernels/lapack/latrd_layout.hpp"

namespace offblas {
namespace {

// It changes from launch to launch: a leaf's first column, or a reduction's step.
constexpr cl_uint kLastArgument = 7;

// The boxes of mailbox.cl.
constexpr std::size_t kMailBytes = 4 * sizeof(cl_ulong) *
                                   (2 * kMaxCooperativeGroups * (1 + kCooperativeLeafColumns) +
                                    kCooperativeLeafColumns * kWidestPanel);

template <class Command>
Arguments set_columns(cl::Kernel& kernel, const PoolBuffers& pools, const Command& command) {
  const DeviceMatrix& columns = command.columns;
  return Arguments(kernel, pools)
      .start(columns)
      .offset(columns.col_stride)
      .count(columns.rows)
      .count(columns.cols)
      .offset(command.aux.offset)
      .count(command.base);
}

}  // namespace

LapackKernels::LapackKernels(const cl::Context& context, const cl::Program& program,
                             const KernelParameters& variant, Index compute_units,
                             LaunchOrder& cooperative_order)
    : copy_(program, "copy"),
      laswp_(program, "laswp"),
      orient_(program, "orient"),
      gemv_(program, "gemv"),
      checksum_(program, "checksum"),
      lu_leaf_(program, "lu_leaf"),
      lu_apply_(program, "lu_apply"),
      cholesky_(program, "cholesky"),
      qr_leaf_(program, "qr_leaf"),
      qr_apply_(program, "qr_apply"),
      latrd_symv_(program, "latrd_symv"),
      latrd_column_(program, "latrd_column"),
      labrd_gemv_(program, "labrd_gemv"),
      labrd_line_(program, "labrd_line"),
      group_items_(lapack_group_items(variant)),
      max_cooperative_rows_(max_cooperative_rows(variant, compute_units)),
      cooperative_order_(&cooperative_order) {
  if (!has_cooperative_kernel(variant)) return;
  lu_cooperative_ = cl::Kernel(program, "lu_cooperative");
  qr_cooperative_ = cl::Kernel(program, "qr_cooperative");
  cholesky_in_registers_ = cl::Kernel(program, "cholesky_in_registers");
  mail_ = cl::Buffer(context, CL_MEM_READ_WRITE, kMailBytes);
}

cl::Event LapackKernels::enqueue(const cl::CommandQueue& queue, const cl::Kernel& kernel,
                                 Index groups) const {
  return offblas::enqueue(queue, kernel, {items(groups * group_items_)}, {items(group_items_)});
}

cl::Event LapackKernels::launch(const command::Copy& copy, const PoolBuffers& pools,
                                const cl::CommandQueue& queue) {
  // Neighbouring work-items write neighbouring elements.
  const bool is_turned = copy.to.row_stride > copy.to.col_stride;
  const DeviceMatrix from = is_turned ? copy.from.transposed() : copy.from;
  Arguments(copy_, pools)
      .matrix(from)
      .strided(is_turned ? copy.to.transposed() : copy.to)
      .shape(from.shape)
      .flag(copy.conjugates)
      .real(copy.factor, copy.to.precision)
      .flag(copy.adds);
  return enqueue(queue, copy_, ceil_div(copy.to.rows * copy.to.cols, group_items_));
}

cl::Event LapackKernels::launch(const command::Laswp& swap, const PoolBuffers& pools,
                                const cl::CommandQueue& queue) {
  set_columns(laswp_, pools, swap)
      .count(swap.aux.cols)
      .offset(swap.columns.row_stride)
      .flag(swap.undoes);
  return enqueue(queue, laswp_, ceil_div(swap.columns.cols, kSwappedColumns));
}

cl::Event LapackKernels::launch(const command::Orient& orient, const PoolBuffers& pools,
                                const cl::CommandQueue& queue) {
  const DeviceMatrix& columns = orient.columns;
  Arguments(orient_, pools).start(columns).offset(columns.col_stride).count(columns.rows);
  return enqueue(queue, orient_, columns.cols);
}

cl::Event LapackKernels::launch(const command::Gemv& gemv, const PoolBuffers& pools,
                                const cl::CommandQueue& queue) {
  const DeviceMatrix& matrix = gemv.matrix;
  Arguments(gemv_, pools)
      .matrix(matrix)
      .shape(matrix.shape)
      .flag(matrix.conjugated)
      .start(gemv.from)
      .offset(gemv.from.col_stride)
      .start(gemv.to)
      .offset(gemv.to.col_stride)
      .flag(gemv.adds);
  return enqueue(queue, gemv_, ceil_div(matrix.rows, gemv_group_rows(group_items_)));
}

cl::Event LapackKernels::launch(const command::Checksum& sum, const PoolBuffers& pools,
                                const cl::CommandQueue& queue) {
  Arguments(checksum_, pools)
      .matrix(sum.columns)
      .shape(sum.columns.shape)
      .count(sum.salt)
      .start(sum.to);
  return enqueue(queue, checksum_, ceil_div(sum.columns.cols, kLeafColumns));
}

Events LapackKernels::launch(const command::Panel& panel, const PoolBuffers& pools,
                             const cl::CommandQueue& queue) {
  // Over so few rows, a QR's sums take less time in one work-group than their exchange would.
  const Index fewest_rows = panel.kind == Factorisation::qr ? max_cooperative_rows_ / 32 : 0;
  if (panel.columns.rows > max_cooperative_rows_ || panel.columns.rows <= fewest_rows)
    return launch_by_leaves(panel, pools, queue);
  if (panel.kind == Factorisation::cholesky) {
    set_columns(cholesky_in_registers_, pools, panel).count(0);
    return {enqueue_cooperative(queue, cholesky_in_registers_, 1)};
  }
  // Its groups wait for each other. Two launches could each hold a part of the device for ever.
  Events events;
  cooperative_order_->after_others(this, queue, [&] {
    events = launch_cooperative(panel, pools, queue);
    return events.last;
  });
  return events;
}

Events LapackKernels::launch(const command::Latrd& latrd, const PoolBuffers& pools,
                             const cl::CommandQueue& queue) {
  const DeviceMatrix& square = latrd.square;
  for (cl::Kernel* kernel : {&latrd_symv_, &latrd_column_}) {
    Arguments(*kernel, pools)
        .start(square)
        .offset(square.col_stride)
        .count(square.rows)
        .count(square.cols)
        .offset(latrd.work.offset)
        .count(latrd.width);
  }
  const Index blocks = LatrdLayout{square.precision, square.rows, latrd.width}.blocks();
  const Index groups = ceil_div(square.rows - 2, latrd_group_rows(group_items_) - 1);
  return enqueue_steps(queue, latrd.width, latrd_symv_, {blocks, blocks + 1}, latrd_column_,
                       std::max<Index>(1, groups));
}

Events LapackKernels::launch(const command::Labrd& labrd, const PoolBuffers& pools,
                             const cl::CommandQueue& queue) {
  const DeviceMatrix& matrix = labrd.matrix;
  for (cl::Kernel* kernel : {&labrd_gemv_, &labrd_line_}) {
    Arguments(*kernel, pools)
        .start(matrix)
        .offset(matrix.col_stride)
        .count(matrix.rows)
        .count(matrix.cols)
        .offset(labrd.work.offset)
        .count(labrd.width);
  }
  const LabrdLayout layout{matrix.precision, matrix.rows, matrix.cols, labrd.width};
  return enqueue_steps(queue, layout.steps(), labrd_gemv_,
                       {layout.blocks_down(), layout.blocks_across() + 1}, labrd_line_,
                       ceil_div(matrix.rows, latrd_group_rows(group_items_)));
}

// The launches are so short that an event and a flush for each would hold the device up.
Events LapackKernels::enqueue_steps(const cl::CommandQueue& queue, Index steps,
                                    cl::Kernel& by_tiles, std::array<Index, 2> tiles,
                                    cl::Kernel& by_rows, Index groups) const {
  const Index tile_items = symv_group_items(group_items_);
  Events events;
  for (Index step = 0; step < steps; ++step) {
    for (cl::Kernel* kernel : {&by_tiles, &by_rows})
      kernel->setArg(kLastArgument, static_cast<cl_int>(step));
    queue.enqueueNDRangeKernel(
        by_tiles, cl::NullRange, {items(tiles[0] * tile_items), items(tiles[1])},
        {items(tile_items), 1}, nullptr, step == 0 ? &events.first : nullptr);
    queue.enqueueNDRangeKernel(by_rows, cl::NullRange, {items(groups * group_items_)},
                               {items(group_items_)}, nullptr,
                               step + 1 == steps ? &events.last : nullptr);
  }
  queue.flush();
  return events;
}

cl::Event LapackKernels::enqueue_cooperative(const cl::CommandQueue& queue,
                                             const cl::Kernel& kernel, Index rows) const {
  return offblas::enqueue(queue, kernel, {items(round_up(rows, kCooperativeItems))},
                          {items(kCooperativeItems)});
}

// Returns the first. Each panel waits for the one before, so one set of boxes serves all.
cl_uint LapackKernels::take_tags(const cl::CommandQueue& queue) {
  if (last_tag_ == 0)  // At first, and when the tags have come round.
    queue.enqueueWriteBuffer(mail_, CL_TRUE, 0, kMailBytes,
                             std::vector<std::byte>(kMailBytes).data());
  // So that no tag is ever zero.
  return std::exchange(last_tag_, last_tag_ + 2 * kWidestPanel) + 1;
}

Events LapackKernels::launch_cooperative(const command::Panel& panel, const PoolBuffers& pools,
                                         const cl::CommandQueue& queue) {
  const auto [rows, cols] = std::pair(panel.columns.rows, panel.columns.cols);
  const cl_uint first_tag = take_tags(queue);
  Events events;
  if (panel.kind == Factorisation::lu) {
    set_columns(lu_cooperative_, pools, panel).add(first_tag).add(mail_);
    events.first = enqueue_cooperative(queue, lu_cooperative_, rows);
    events.last = launch(command::Laswp{panel.columns, panel.aux, panel.base}, pools, queue);
    return events;
  }
  set_columns(qr_cooperative_, pools, panel).count(0).add(first_tag).add(mail_);
  set_columns(qr_apply_, pools, panel);
  for (Index first = 0; first < cols; first += kLeafColumns) {
    qr_cooperative_.setArg(kLastArgument, static_cast<cl_int>(first));
    qr_apply_.setArg(kLastArgument, static_cast<cl_int>(first));
    events.last = enqueue_cooperative(queue, qr_cooperative_, rows - first);
    if (first == 0) events.first = events.last;
    if (const Index others = cols - first - kLeafColumns; others > 0)
      events.last = enqueue(queue, qr_apply_, others);
  }
  return events;
}

Events LapackKernels::launch_by_leaves(const command::Panel& panel, const PoolBuffers& pools,
                                       const cl::CommandQueue& queue) {
  Events events;
  const auto enqueue_for = [&](cl::Kernel& kernel, Index first, Index groups) {
    if (first == 0) set_columns(kernel, pools, panel);
    kernel.setArg(kLastArgument, static_cast<cl_int>(first));
    events.last = enqueue(queue, kernel, groups);
    if (events.first() == nullptr) events.first = events.last;
  };
  if (panel.kind == Factorisation::cholesky) {
    enqueue_for(cholesky_, 0, 1);
    return events;
  }
  const bool is_lu = panel.kind == Factorisation::lu;
  for_each_part({0, panel.columns.cols}, kLeafColumns, [&](Range leaf) {
    enqueue_for(is_lu ? lu_leaf_ : qr_leaf_, leaf.begin, 1);
    const Index others = panel.columns.cols - (is_lu ? leaf.size() : leaf.end);
    if (others > 0) enqueue_for(is_lu ? lu_apply_ : qr_apply_, leaf.begin, others);
  });
  return events;
}

}  // namespace offblas
