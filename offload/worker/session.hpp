#pragma once

#include "offload/protocol/channel.hpp"
#include "offload/worker/device.hpp"
#include "offload/worker/memory_budget.hpp"

namespace offblas {

// The calls of other clients hold the device memory that this one needs.
struct MemoryInUse : std::runtime_error {
  MemoryInUse() : std::runtime_error("other programs are using the device's memory") {}
};

// One client's part of a device: its pools, and its kernels for each precision.
class Session {
 public:
  // In direct mode, the pools that copy threads reach lie in `memory`. A session that
  // `has_neighbours` zeroes device memory before it releases it, since the driver hands that to
  // other sessions as it is.
  Session(Device& device, MemoryBudget& budget, Board::Client& entry, Channel& channel,
          const PipelineParameters& pipeline, std::byte* memory, bool has_neighbours);

  Device& device() { return device_; }
  const Holdings& holdings() const { return holdings_; }
  const PoolBuffers& pools() const { return pools_; }
  KernelSet& kernels(Precision precision, ProgramId program) {
    return kernels_.at({precision, program});
  }
  void count_emulated_product() { ++channel_.emulated_products; }

  std::byte* shared_address(const Region& region) const {
    return memory_ + shared_offset(region.pool) + region.offset;
  }

  // OpenCL forbids a kernel to use a buffer of which any part is mapped, so the two take turns.
  bool may_map(Pool pool) const;
  bool may_launch(const Footprint& footprint) const;
  void count_mapping(Pool pool, int change) { mappings_[index_of(pool)] += change; }
  void count_launch(const Footprint& footprint, int change);

  // Only queues that are made afterwards can be traced.
  void set_tracing(bool is_on) { is_tracing_ = is_on; }
  cl::CommandQueue make_queue() const { return device_.make_queue(is_tracing_); }

  // For the timeline: just before a command is enqueued, and when it has finished.
  Span begin_span(Activity activity, int queue, Index bytes) const;
  void trace(Span span, const Events& events) const;

  // Throws if the variant does not build or fails qualification.
  void prepare(const command::Prepare& variant);

  // Throws MemoryInUse.
  void reserve(const command::Reserve& request);
  void free_pools();

  // Leaves none of the client's data on the device. No command may be running, and none may follow.
  void close();

 private:
  bool is_host_memory(Pool pool) const { return memory_ != nullptr && is_reached_by_host(pool); }
  void erase(const cl::Buffer& buffer) const;
  void resize_pools(const PoolBytes& wanted);
  cl::Buffer make_pool(Pool pool, Index bytes) const;

  Device& device_;
  MemoryBudget::Share share_;
  Channel& channel_;
  Holdings holdings_;
  std::byte* memory_;
  bool has_neighbours_;
  bool is_tracing_ = false;
  PoolBuffers pools_;
  std::array<int, kPoolCount> mappings_{}, launches_{};
  std::map<std::pair<Precision, ProgramId>, KernelSet> kernels_;
};

}  // namespace offblas
