#include "offload/worker/kernel_set.hpp"

#include <bit>

namespace offblas {
namespace {

// As pack.cl and triangle.cl have them.
constexpr Index kPackGroupWidth = 8;
constexpr Index kPackGroupRows = 32;
constexpr Index kTriangleStage = 8;
constexpr Index kMaxTriangleItems = 256;

// A work-group of the triangle kernels is bound by its local memory. While there are compute units
// to spare, narrower ones are quicker.
constexpr Index kFewColumns = 2048, kNarrowGroupColumns = 16;

Index group_items(const cl::Kernel& kernel, const cl::Device& device, std::size_t wanted) {
  const std::size_t most = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device);
  return static_cast<Index>(std::bit_floor(std::min(wanted, most)));
}

}  // namespace

KernelSet::KernelSet(const cl::Program& program, const cl::Device& device,
                     const KernelParameters& variant)
    : pack_(program, "pack"),
      pack_group_depth_(ceil_div(group_items(pack_, device, 256), kPackGroupWidth)) {
  if (!variant.computes()) return;
  multiply_ = {program, "multiply"};
  reduce_ = {program, "reduce"};
  triangle_ = {program, "triangle"};
  solve_ = {program, "solve"};
  reduce_group_items_ = group_items(reduce_, device, 256);
  triangle_group_columns_ = ceil_div(std::min(group_items(triangle_, device, kMaxTriangleItems),
                                              group_items(solve_, device, kMaxTriangleItems)),
                                     kTriangleStage);
}

cl::Event KernelSet::launch(const command::Pack& pack, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const PackedLayout& layout = pack.to.layout;
  const Index rows = layout.micro_panels(pack.to.rows) * layout.micro_panel_rows();
  const bool ends_depth = pack.first_depth + pack.from.cols == pack.to.depth;
  const Index depth =
      ends_depth ? layout.padded_depth(pack.to.depth) - pack.first_depth : pack.from.cols;
  Arguments(pack_, pools)
      .matrix(pack.from)
      .flag(pack.from.conjugated)
      .shape(pack.from.shape)
      .flag(pack.merges)
      .micro_panels(pack.to)
      .count(pack.first_depth)
      .count(rows)
      .count(depth)
      .flag(layout.operand == Operand::left);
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

cl::Event KernelSet::launch(const command::Reduce& reduce, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  Arguments(reduce_, pools).split_product(reduce.operands);
  const KernelParameters& kernel = reduce.operands.left.layout.kernel;
  const Index pairs = Index{kernel.tile_m} / 2 * kernel.tile_n;
  return enqueue(queue, reduce_, {items(pairs), items(reduce.operands.split.tiles)},
                 {items(std::min(pairs, reduce_group_items_)), 1});
}

cl::Event KernelSet::launch(const command::Triangle& triangle, const PoolBuffers& pools,
                            const cl::CommandQueue& queue) {
  const command::Multiply& operands = triangle.operands;
  const DeviceMatrix& result = operands.result;
  cl::Kernel& kernel = triangle.solves ? solve_ : triangle_;
  Arguments(kernel, pools)
      .product(operands, operands.right.layout.padded_depth(result.rows))
      .flag(triangle.lower);
  const Index group_columns = result.cols <= kFewColumns
                                  ? std::min(kNarrowGroupColumns, triangle_group_columns_)
                                  : triangle_group_columns_;
  return enqueue(queue, kernel,
                 {items(round_up(result.cols, group_columns)), items(kTriangleStage)},
                 {items(group_columns), items(kTriangleStage)});
}

}  // namespace offblas
