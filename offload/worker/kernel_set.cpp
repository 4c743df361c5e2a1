#include "offload/worker/kernel_set.hpp"

#include <bit>

namespace offblas {
namespace {

// As pack.cl and triangle.cl have them.
constexpr Index kPackGroupWidth = 8;
constexpr Index kPackGroupRows = 32;
constexpr Index kTriangleLanes = 16;
constexpr Index kMostTriangleItems = 128;

// Sets a kernel's arguments in order.
class Arguments {
 public:
  Arguments(cl::Kernel& kernel, const PoolBuffers& pools) : kernel_(kernel), pools_(pools) {}

  Arguments& count(Index value) { return add(static_cast<cl_int>(value)); }

  Arguments& offset(Index value) { return add<cl_long>(value); }
  Arguments& flag(bool value) { return count(value ? 1 : 0); }

  Arguments& shape(const Shape& value) {
    return count(static_cast<Index>(value.structure))
        .flag(value.lower)
        .add<cl_long>(value.diagonal);
  }

  Arguments& product(const command::Multiply& operands, Index depth) {
    const Index real_bytes = operands.left.layout.real_bytes();
    panels(operands.left).panels(operands.right).count(depth).matrix(operands.result);
    return scalar(operands.alpha, real_bytes).scalar(operands.beta, real_bytes);
  }

  // Returns the number of work-groups.
  Index split_product(const command::Multiply& operands) {
    const PackedLayout& layout = operands.left.layout;
    const DeviceView& result = operands.result;
    const auto [split_tiles, parts] = operands.split;
    const Index whole =
        tile_count(layout.kernel, layout.precision, result.rows, result.cols) - split_tiles;
    product(operands, layout.steps(operands.left.depth)).count(whole).count(parts);
    add(pools_[index_of(split_tiles > 0 ? operands.partials.pool : result.pool)]);
    offset(operands.partials.offset / element_bytes(layout.precision));
    return whole + split_tiles * parts;
  }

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

Index group_items(const cl::Kernel& kernel, const cl::Device& device, std::size_t wanted) {
  const std::size_t most = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device);
  return static_cast<Index>(std::bit_floor(std::min(wanted, most)));
}

}  // namespace

KernelSet::KernelSet(const cl::Program& program, const cl::Device& device)
    : pack_(program, "pack"),
      multiply_(program, "multiply"),
      combine_(program, "combine"),
      triangle_(program, "triangle"),
      solve_(program, "solve"),
      gather_(program, "gather"),
      pack_group_depth_(ceil_div(group_items(pack_, device, 256), kPackGroupWidth)),
      combine_group_items_(group_items(combine_, device, 256)),
      triangle_group_columns_(ceil_div(std::min(group_items(triangle_, device, kMostTriangleItems),
                                                group_items(solve_, device, kMostTriangleItems)),
                                       kTriangleLanes)),
      gather_group_items_(group_items(gather_, device, 32)) {}

cl::Event KernelSet::launch(const command::Pack& pack, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const PackedLayout& layout = pack.to.layout;
  const Index rows = layout.panels(pack.to.rows) * layout.panel_rows();
  const bool ends_depth = pack.first_depth + pack.from.cols == pack.to.depth;
  const Index depth =
      ends_depth ? layout.padded_depth(pack.to.depth) - pack.first_depth : pack.from.cols;
  Arguments(pack_, pools)
      .matrix(pack.from)
      .flag(pack.from.conjugated)
      .shape(pack.from.shape)
      .flag(pack.merges)
      .panels(pack.to)
      .count(pack.first_depth)
      .count(rows)
      .count(depth)
      .flag(layout.factor == Factor::left);
  return enqueue(queue, pack_,
                 {items(ceil_div(rows, kPackGroupRows) * kPackGroupWidth),
                  items(round_up(depth, pack_group_depth_))},
                 {items(kPackGroupWidth), items(pack_group_depth_)});
}

cl::Event KernelSet::launch(const command::Multiply& multiply, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const Index groups = Arguments(multiply_, pools).split_product(multiply);
  const Index group = multiply.left.layout.kernel.group_items();
  return enqueue(queue, multiply_, {items(groups * group)}, {items(group)});
}

cl::Event KernelSet::launch(const command::Combine& combine, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  Arguments(combine_, pools).split_product(combine.operands);
  const KernelParameters& kernel = combine.operands.left.layout.kernel;
  const Index pairs = Index{kernel.tile_m} / 2 * kernel.tile_n;
  return enqueue(queue, combine_, {items(pairs), items(combine.operands.split.tiles)},
                 {items(std::min(pairs, combine_group_items_)), 1});
}

cl::Event KernelSet::launch(const command::Triangle& triangle, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const command::Multiply& operands = triangle.operands;
  const DeviceView& result = operands.result;
  cl::Kernel& kernel = triangle.solves ? solve_ : triangle_;
  Arguments(kernel, pools)
      .product(operands, operands.right.layout.padded_depth(result.rows))
      .flag(triangle.lower);
  return enqueue(queue, kernel,
                 {items(kTriangleLanes), items(round_up(result.cols, triangle_group_columns_))},
                 {items(kTriangleLanes), items(triangle_group_columns_)});
}

cl::Event KernelSet::launch(const command::Gather& gather, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const DeviceView& from = gather.from;
  Arguments(gather_, pools).matrix(from).offset(gather.to.offset / element_bytes(from.precision));
  return enqueue(queue, gather_, {items(round_up(from.rows * from.cols, gather_group_items_))},
                 {items(gather_group_items_)});
}

}  // namespace offblas
