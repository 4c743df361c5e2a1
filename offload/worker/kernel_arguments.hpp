#pragma once

#include "offload/protocol/commands.hpp"
#include "offload/worker/opencl.hpp"

namespace offblas {

using PoolBuffers = std::array<cl::Buffer, kPoolCount>;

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
    const Index real_bytes = operands.left.layout.computed_bytes();
    micro_panels(operands.left).micro_panels(operands.right).count(depth).matrix(operands.result);
    return scalar(operands.alpha, real_bytes).scalar(operands.beta, real_bytes);
  }

  // Returns the number of work-groups.
  Index split_product(const command::Multiply& operands) {
    const PackedLayout& layout = operands.left.layout;
    const DeviceMatrix& result = operands.result;
    const auto [split_tiles, parts] = operands.split;
    const Index whole =
        tile_count(layout.kernel, layout.precision, result.rows, result.cols) - split_tiles;
    product(operands, layout.steps(operands.left.depth)).count(whole).count(parts);
    add(pools_[index_of(split_tiles > 0 || parts == 0 ? operands.partials.pool : result.pool)]);
    offset(operands.partials.offset / element_bytes(layout.precision));
    return whole + split_tiles * parts;
  }

  Arguments& start(const DeviceMatrix& view) {
    return add(pools_[index_of(view.pool)]).offset(view.offset);
  }
  Arguments& strided(const DeviceMatrix& view) {
    return start(view).offset(view.row_stride).offset(view.col_stride);
  }
  Arguments& matrix(const DeviceMatrix& view) {
    return strided(view).count(view.rows).count(view.cols);
  }

  Arguments& micro_panels(const PackedView& view) {
    const Index cell_bytes = view.layout.cell_bytes();
    add(pools_[index_of(view.pool)]);
    return add<cl_long>(view.offset / cell_bytes)
        .add<cl_long>(view.micro_panel_stride / cell_bytes);
  }

  Arguments& scalar(Scalar value, Index real_bytes) {
    return real_bytes == sizeof(double) ? add(value) : add(std::complex<float>(value));
  }

  Arguments& real(double value, Precision precision) {
    return is_double(precision) ? add(value) : add(static_cast<float>(value));
  }

  template <class T>
  Arguments& add(const T& value) {
    kernel_.setArg(next_++, value);
    return *this;
  }

 private:
  cl::Kernel& kernel_;
  const PoolBuffers& pools_;
  cl_uint next_ = 0;
};

inline std::size_t items(Index count) { return static_cast<std::size_t>(count); }

inline cl::Event enqueue(const cl::CommandQueue& queue, const cl::Kernel& kernel,
                         const cl::NDRange& all, const cl::NDRange& group) {
  cl::Event event;
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, all, group, nullptr, &event);
  queue.flush();
  return event;
}

}  // namespace offblas
