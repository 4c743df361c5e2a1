#pragma once

#include <optional>

#include "offload/protocol/channel.hpp"
#include "offload/protocol/footprint.hpp"
#include "offload/worker/discovery.hpp"
#include "offload/worker/kernel_set.hpp"
#include "offload/worker/lapack_kernels.hpp"

namespace offblas {

// An open device: its context, its pools and the variant in use for each precision.
class Device {
 public:
  Device(const FoundDevice& found, std::string cache_folder, Timeline& timeline);

  const DeviceInfo& info() const { return info_; }
  cl::CommandQueue make_queue() const;
  const PoolBuffers& pools() const { return pools_; }
  KernelSet& kernels(Precision precision) { return kernels_[index_of(precision)].value(); }
  LapackKernels& lapack_kernels(Precision precision) {
    return lapack_kernels_[index_of(precision)].value();
  }

  // Lets the driver move this memory over the link directly.
  void pin(std::byte* memory, Index bytes);

  // Keeps the pools that copy threads reach in this memory, which begins at kRingsOffset.
  void share_pools(std::byte* memory) { shared_ = memory; }
  std::byte* shared_address(const Region& region) const {
    return shared_ + shared_offset(region.pool) + region.offset;
  }

  // OpenCL forbids a kernel to use a buffer of which any part is mapped, so the two take turns.
  bool may_map(Pool pool) const;
  bool may_launch(const Footprint& footprint) const;
  void count_mapping(Pool pool, int change) { mappings_[index_of(pool)] += change; }
  void count_launch(const Footprint& footprint, int change);

  // For the timeline: just before a command is enqueued, and when it has finished.
  Span begin_span(Activity activity, int queue, Index bytes) const;
  void trace(Span span, const Events& events) const;

  // Throws if the variant does not build or fails qualification.
  void prepare(const command::Prepare& variant);

  bool flushes_subnormals() const { return flushes_subnormals_; }  // The last one prepared.

  void reserve(const command::Reserve& request);

 private:
  // Builds a program, or loads it from the cache, and hands it to `test`.
  void build(const command::Prepare& variant, const std::string& source, std::string options,
             const std::function<void(const cl::Program&)>& test);

  cl::Buffer make_pool(Pool pool, Index bytes) const;

  Timeline& timeline_;
  std::byte* shared_ = nullptr;
  cl::Device device_;
  DeviceInfo info_;
  std::string cache_folder_;
  cl::Context context_;
  cl::CommandQueue setup_queue_;
  cl::Buffer pinned_;
  PoolBuffers pools_;
  PoolBytes pool_bytes_{};
  std::array<int, kPoolCount> mappings_{}, launches_{};
  bool flushes_subnormals_ = false;
  PerPrecision<std::optional<KernelSet>> kernels_;
  PerPrecision<std::optional<LapackKernels>> lapack_kernels_;
};

}  // namespace offblas
