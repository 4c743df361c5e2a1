#include "offload/worker/kernel_set.hpp"

#include <bit>

namespace offblas {
namespace {

// As pack.cl has them.
constexpr Index kPackGroupWidth = 8;
constexpr Index kPackGroupRows = 32;

// Sets a kernel's arguments in order.
class Arguments {
 public:
  Arguments(cl::Kernel& kernel, const PoolBuffers& pools) : kernel_(kernel), pools_(pools) {}

  Arguments& count(Index value) { return add(static_cast<cl_int>(value)); }

  Arguments& matrix(const DeviceView& view) {
    add(pools_[index_of(view.pool)]).add<cl_long>(view.offset);
    add<cl_long>(view.row_stride).add<cl_long>(view.col_stride);
    return count(view.rows).count(view.cols);
  }

  Arguments& panels(const PackedView& view) {
    const Index real_bytes = view.layout.real_bytes();
    add(pools_[index_of(view.pool)]);
    return add<cl_long>(view.offset / real_bytes).add<cl_long>(view.panel_stride / real_bytes);
  }

  Arguments& scalar(Scalar value, Index real_bytes) {
    return real_bytes == sizeof(double) ? add(value) : add(std::complex<float>(value));
  }

 private:
  template <class T>
  Arguments& add(const T& value) {
    kernel_.setArg(next_++, value);
    return *this;
  }

  cl::Kernel& kernel_;
  const PoolBuffers& pools_;
  cl_uint next_ = 0;
};

std::size_t items(Index count) { return static_cast<std::size_t>(count); }

cl::Event enqueue(const cl::CommandQueue& queue, const cl::Kernel& kernel, const cl::NDRange& all,
                  const cl::NDRange& group) {
  cl::Event event;
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, all, group, nullptr, &event);
  queue.flush();
  return event;
}

}  // namespace

KernelSet::KernelSet(const cl::Program& program, const cl::Device& device)
    : pack_(program, "pack"), multiply_(program, "multiply") {
  const auto most =
      std::min<std::size_t>(256, pack_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device));
  pack_group_depth_ =
      std::max<Index>(1, static_cast<Index>(std::bit_floor(most)) / kPackGroupWidth);
}

cl::Event KernelSet::launch(const command::Pack& pack, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const PackedLayout& layout = pack.to.layout;
  const Index rows = layout.panels(pack.to.rows) * layout.panel_rows();
  const Index depth = layout.padded_depth(pack.to.depth);
  Arguments(pack_, pools)
      .matrix(pack.from)
      .count(pack.from.conjugated ? 1 : 0)
      .panels(pack.to)
      .count(rows)
      .count(depth)
      .count(layout.factor == Factor::left ? 1 : 0);
  return enqueue(queue, pack_,
                 {items(ceil_div(rows, kPackGroupRows) * kPackGroupWidth),
                  items(round_up(depth, pack_group_depth_))},
                 {items(kPackGroupWidth), items(pack_group_depth_)});
}

cl::Event KernelSet::launch(const command::Multiply& multiply, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const PackedLayout& layout = multiply.left.layout;
  Arguments(multiply_, pools)
      .panels(multiply.left)
      .panels(multiply.right)
      .count(layout.steps(multiply.left.depth))
      .matrix(multiply.result)
      .scalar(multiply.alpha, layout.real_bytes())
      .scalar(multiply.beta, layout.real_bytes());
  const Index tiles =
      layout.panels(multiply.result.rows) * multiply.right.layout.panels(multiply.result.cols);
  const Index group = layout.kernel.group_items();
  return enqueue(queue, multiply_, {items(tiles * group)}, {items(group)});
}

}  // namespace offblas
